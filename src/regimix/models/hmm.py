"""The hidden Markov model as a value."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats, Integers
from ..data import as_sizes
from ..engines import Threads
from ..families import Family, family_from
from ..families.independent import as_family
from ..parameters import Parameter, checked, whole_number
from . import ahead, chain, split_covariance
from .base import Model
from .hidden_chain import HiddenChain, Seed
from .points import Layout


@dataclass(frozen=True, init=False, eq=False, repr=False)
class HMM(HiddenChain, Model):
    """A complete, immutable model. `transition[i][j]` leads from state i to state j.

    `emission` is a family, or a dict with a family for each column. `initial` is the
    distribution of each sequence's first state, and by default the stationary one.

    Data may be a list, an array, or a pandas or Polars series or frame, with NaN where a value is
    missing. pandas in gives pandas out. Methods that take data also take `sequences` (each row's
    id), `time` (by default a date index), `step`, `trials`, `exposure`, `data` (covariates) and
    `threads`.
    """

    kind: ClassVar[str] = "hmm"
    emission: Family
    transition: Floats
    initial: Floats
    starts_stationary: bool

    def __init__(
        self,
        emission: Family | Mapping[Any, Family],
        transition: ArrayLike,
        initial: ArrayLike | str | None = "stationary",
    ) -> None:
        emission = as_family(emission)
        r = emission.n_states
        transition = checked(transition, "transition", "probability", 2)
        if transition.shape != (r, r):
            raise ValueError(f"The emission has {r} states, so transition must be {r} by {r}.")
        by_chain = initial is None or (isinstance(initial, str) and initial == "stationary")
        initial = chain.stationary(transition) if by_chain else checked_initial(initial, r)
        transition.flags.writeable = initial.flags.writeable = False
        vars(self).update(
            emission=emission, transition=transition, initial=initial, starts_stationary=by_chain
        )

    def __repr__(self) -> str:
        initial = "" if self.starts_stationary else f", initial={self.initial.tolist()}"
        return f"HMM({self.emission!r}, transition={self.transition.tolist()}{initial})"

    @property
    def n_states(self) -> int:
        return len(self.transition)

    @property
    def stationary(self) -> Floats:
        """The long-run share of time in each state. Raises ValueError if it is not unique."""
        return chain.stationary(self.transition)

    def simulate(
        self, n: int, seed: Seed = 0, *, trials: Any = None, exposure: Any = None, data: Any = None
    ) -> tuple[Any, Integers]:
        """Draw `n` observations and their states. A dict of families gives a pandas frame.

        With formulas, `data` holds the covariates of the `n` rows.
        """
        rng, n = np.random.default_rng(seed), whole_number(n, "n")
        if self.designs:
            return ahead.simulate(
                self, n, data, self.emission._accepted(as_sizes(trials, exposure, n)), rng
            )
        path = chain.walk(self.transition, self.initial, np.array([0, n]), rng)
        return self.emission.sample(path, rng, trials, exposure), path

    def asymptotic_cov(
        self,
        block: int,
        *,
        cycles: int | None = None,
        trials: float | None = None,
        exposure: float | None = None,
        seed: Seed = 0,
        threads: int | None = None,
    ) -> pd.DataFrame:
        """C(m) of Rydén's Theorem 4: the covariance of sqrt(blocks) * a split fit's error.

        It is simulated from 20,000 `cycles`, or more if some move is rare and fewer if blocks are
        very long. `attrs["error"]` holds each standard deviation's relative Monte Carlo error.
        Values on a boundary count as known. `trials` or `exposure` is one number for all rows.
        """
        if self.designs:
            raise ValueError(
                "Theorem 4 needs blocks that are alike, with no covariates. Use `fit.cov`."
            )
        cycles = None if cycles is None else whole_number(cycles, "cycles")
        how = whole_number(block, "block"), cycles, np.random.default_rng(seed), Threads(threads)
        return split_covariance.table(
            self.layout, self.point, *how, trials=trials, exposure=exposure
        )

    @property
    def title(self) -> str:
        start = ", stationary start" if self.starts_stationary else ""
        return f"Hidden Markov model: {self._contents('state')}{start}"

    @cached_property
    def layout(self) -> Layout:
        irreducible = bool(chain.recurrent_states(self.transition).all())
        return Layout(self.emission, self.n_states, self.starts_stationary, irreducible)

    @property
    def point(self) -> Floats:
        return np.concatenate([self.transition, self.emission.table, self.initial], axis=None)

    @classmethod
    def at(cls, layout: Layout, point: Floats) -> "HMM":
        transition, table, initial = layout.split(point)
        unique = layout.stationary and chain.recurrent_states(transition).any()
        return cls(layout.family.with_table(table), transition, "stationary" if unique else initial)

    def with_emission(self, emission: Family | Mapping[Any, Family]) -> "HMM":
        return HMM(emission, self.transition, None if self.starts_stationary else self.initial)

    def with_point(self, point: Floats) -> "HMM":
        return self.at(self.layout, point)

    def parameters(self) -> list[Parameter]:
        return self.layout.parameters()

    def derived_parameters(self) -> list[Parameter]:
        """Each state's mean dwell time in rows, and its stationary probability."""
        dwell = [Parameter("dwell", "unit", j, limits=(1.0, np.inf)) for j in range(self.n_states)]
        return dwell + [Parameter("stationary", "unit", j) for j in range(self.n_states)]

    def derive(self, points: Floats) -> Floats:
        transitions, _, initial = self.layout.split(points)
        share = initial if self.starts_stationary else chain.shares(transitions)
        return np.hstack([chain.dwell_times(transitions), share])

    def describe(self) -> dict[str, Any]:
        return {
            "emission": self.emission.describe(),
            "transition": self.transition.tolist(),
            "initial": "stationary" if self.starts_stationary else self.initial.tolist(),
        }

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "HMM":
        family = family_from(description["emission"])
        return cls(family, description["transition"], description["initial"])


def checked_initial(initial: Any, n_states: int) -> Floats:
    distribution = checked(initial, "initial", "probability", 1)
    if len(distribution) != n_states:
        raise ValueError(
            f"initial has {len(distribution)} entries. Give one for each of {n_states} states."
        )
    return distribution
