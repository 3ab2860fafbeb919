"""A pass over the groups: the paper's posterior weights w_jl, a chunk at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from ...arrays import Floats, Integers
from ...engines import Threads
from ...families import Family
from .groups import Conditional, Groups, added, normalise
from .normal import NormalGroups

Result = TypeVar("Result")
_ONE = np.ones(())  # for every group


class Visit(NamedTuple):
    """A chunk under a batch of models."""

    positions: Integers | slice
    rows: Floats  # (G,)
    under: Conditional
    loglik: Floats  # (models, G), less the groups' constants
    posterior: Floats  # (models, r, G)
    credit: Floats  # (G,): how much each group counts
    say: Floats  # (G,): the part of that which counts towards the classes' weights

    @property
    def weights(self) -> Floats:
        return self.posterior * self.credit if self.credit.ndim else self.posterior


@dataclass(frozen=True)
class Passes:
    groups: Groups
    engine: Threads
    labels: Integers | None = None  # (G,): each group's class, or -1 if it is not known
    credit: Floats | None = None  # (G,): how much each group counts, if not once
    say_of_labels: float = 1.0  # a labelled group's log α counts this much

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def constant(self) -> float:
        return float(self.groups.constants.sum())

    @property
    def labelled(self) -> tuple[Integers, Integers]:
        """The positions of the labelled groups, and their classes."""
        labels = np.zeros(0, np.intp) if self.labels is None else self.labels
        return np.flatnonzero(labels >= 0), labels[labels >= 0]

    @property
    def in_memory(self) -> "Passes":
        return self

    def observed(self) -> Self:
        return self if self.groups.rows.all() else self.take(np.flatnonzero(self.groups.rows))

    def take(self, positions: Integers) -> Self:
        labels = None if self.labels is None else self.labels[positions]
        credit = None if self.credit is None else self.credit[positions]
        return replace(self, groups=self.groups.take(positions), labels=labels, credit=credit)

    def seen_by(self, family: Family) -> Self:
        return replace(self, groups=self.groups.seen_by(family))

    def weighted(self, credit: Floats) -> Self:
        """Under a field effect a scatter says nothing of the class, so it counts in full."""
        assert isinstance(self.groups, NormalGroups)
        return replace(self, groups=self.groups.with_scatters_counted(1 / credit), credit=credit)

    def each(
        self, weights: Floats, tables: Floats, finish: Callable[[Visit], Result]
    ) -> Iterator[Result]:
        def visit(chunk: tuple[Integers | slice, Groups]) -> Result:
            positions, groups = chunk
            with np.errstate(all="ignore"):  # each thread has its own setting
                under = groups.under(tables)
                joint, credit, say = under.log_density, _ONE, _ONE
                if self.labels is not None:
                    known, classes = self.labels[positions], np.arange(weights.shape[1])[:, None]
                    np.copyto(joint, -np.inf, where=(known >= 0) & (known != classes))
                if self.credit is not None:
                    credit = self.credit[positions]
                loglik = normalise(joint, weights)
                if self.say_of_labels != 1:
                    say = np.where(known < 0, 1.0, self.say_of_labels)
                    loglik += (say - 1) * np.log(weights)[:, known]
                return finish(Visit(positions, groups.rows, under, loglik, joint, credit, say))

        return self.engine.map(visit, self.groups.chunks)

    def total(self, weights: Floats, tables: Floats, finish: Callable[[Visit], list[Any]]) -> Any:
        """The sum over chunks, in order, of each thing that `finish` lists."""
        return added(self.each(weights, tables, finish))

    def apart(
        self, function: Callable[["Passes", np.random.Generator], Any], rng: np.random.Generator
    ) -> Iterator[Any]:
        """The function's result for each part of the groups that is in memory somewhere."""
        yield function(self, rng)

    def worst(self, table: Floats, count: int) -> tuple[Integers, Floats]:
        """The groups that fit no class well, and their best log density for a row."""
        fit = (self.log_density(table).max(axis=0) + self.groups.constants) / self.groups.rows
        return (positions := fit.argsort()[:count]), fit[positions]

    def log_density(self, table: Floats) -> Floats:
        """(r, G): log q_jl, less the groups' constants."""
        out = np.empty((len(table), len(self.groups)))

        def store(chunk: tuple[Integers | slice, Groups]) -> None:
            with np.errstate(all="ignore"):
                out[:, chunk[0]] = chunk[1].under(table[None]).log_density[0]

        list(self.engine.map(store, self.groups.chunks))
        return out
