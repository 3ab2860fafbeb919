"""The mixture as a value."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...arrays import Floats, Integers
from ...covariates.window import Window
from ...data import is_not_count
from ...engines import Threads
from ...families import Family, family_from
from ...families.base import as_label
from ...families.field_effect import FieldEffect
from ...families.independent import as_family
from ...families.parts import designs_of
from ...kernels.group_means import LEAST_POSTERIOR
from ...parameters import Parameter, checked
from ..base import Model
from .data import Grouped
from .groups import Groups, normalise
from .layout import Layout
from .outliers import outlier_scores
from .passes import Passes
from .reading import read
from .statistics import GroupStatistics

Known = tuple[Integers, Integers]  # the positions of labelled groups, in order, and their classes
Verdicts = tuple[pd.DataFrame, pd.DataFrame]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Mixture(Model):
    """A complete, immutable model. A group is of class l with probability `weights[l]`.

    `emission` is a family, or a dict with a family for each column. `names` name the classes.
    Log posteriors are divided by the `temperature`, which calibrates them.

    Data is as for an HMM, with each row's id in `groups`, or else a `GroupStatistics`. Without
    groups, each row is a group.
    """

    kind = "mixture"
    emission: Family
    weights: Floats
    names: tuple[Hashable, ...]
    temperature: float
    _has_exposure = False  # set by a fit that had one, since its rates are for each unit of that

    def __init__(
        self,
        emission: Family | Mapping[Any, Family],
        weights: ArrayLike,
        names: Iterable[Any] | None = None,
        temperature: float = 1.0,
    ) -> None:
        emission = as_family(emission)
        r, weights = emission.n_states, checked(weights, "weights", "probability", 1)
        labels = tuple(map(as_label, range(r) if names is None else names))
        if not len(weights) == len(labels) == len(set(labels)) == r:
            raise ValueError(f"The emission has {r} classes. Give as many weights and names.")
        weights.flags.writeable = False
        heat = float(checked(temperature, "temperature", "positive", 1)[0])
        vars(self).update(emission=emission, weights=weights, names=labels, temperature=heat)

    def __repr__(self) -> str:
        names = "" if self.names == tuple(range(self.n_classes)) else f", names={list(self.names)}"
        heat = "" if self.temperature == 1 else f", temperature={self.temperature}"
        return f"Mixture({self.emission!r}, weights={self.weights.tolist()}{names}{heat})"

    @property
    def n_classes(self) -> int:
        return len(self.weights)

    def loglik(
        self, y: Any, *, groups: Any = None, threads: int | None = None, **sizes: Any
    ) -> float:
        """The log-likelihood, with all constants. `sizes` are `trials=`, `exposure=` or `data=`."""

        def of_part(data: Grouped) -> float:
            terms = data.groups(self.emission)
            density = Passes(terms, data.engine).log_density(self.emission.table)
            return float(normalise(density, self.weights).sum() + terms.constants.sum())

        return float(sum(self._read(y, groups, threads, **sizes).apart(of_part)))

    def posterior(
        self, y: Any, *, groups: Any = None, threads: int | None = None, **sizes: Any
    ) -> pd.DataFrame:
        """A row for each group, indexed by its id, and a column for each class."""
        return pd.concat(self._read(y, groups, threads, **sizes).apart(self.posterior_of))

    def classify(
        self, y: Any, *, groups: Any = None, threads: int | None = None, **sizes: Any
    ) -> pd.DataFrame:
        """For each group: its `rows`, likeliest `class`, that `probability`, and `outlier`.

        That is -log10 of the chance that a group of the class lies further from its mean.
        """
        return pd.concat(
            table for table, _ in self.verdicts(self._read(y, groups, threads, **sizes))
        )

    def simulate(
        self, sizes: ArrayLike, seed: int | np.random.Generator | None = 0, **row_sizes: Any
    ) -> tuple[Any, Integers, Integers]:
        """Draw groups of these `sizes`, or that many single rows. `row_sizes` are `trials=`,
        `exposure=` or `data=`. Returns the rows, each row's group, and each group's class."""
        rng, counts = np.random.default_rng(seed), checked(sizes, "sizes", "positive", 1)
        if is_not_count(counts).any():
            raise ValueError("Give `sizes` as whole numbers of rows, such as [10, 4, 25].")
        rows = counts.astype(int) if np.ndim(sizes) else np.ones(int(counts[0]), dtype=int)
        classes = rng.choice(self.n_classes, len(rows), p=self.weights)
        groups, family = np.arange(len(rows)).repeat(rows), self.emission
        designs, data = [design for _, design in designs_of(family)], row_sizes.pop("data", None)
        if designs:
            window = Window.blank(designs).extended(data, len(groups))
            row_sizes |= {d.formula: window.terms(d, 0, len(groups))[:, 0].T for d in designs}
        if isinstance(family, FieldEffect):
            return family.rows(classes, rows, rng, **row_sizes), groups, classes
        return family.sample(classes[groups], rng, **row_sizes), groups, classes

    def posterior_of(
        self, data: Grouped, terms: Groups | None = None, known: Known | None = None
    ) -> pd.DataFrame:
        terms = data.groups(self.emission) if terms is None else terms
        joint = Passes(terms, data.engine).log_density(self.emission.table)
        if self.temperature != 1:
            joint /= self.temperature
        loglik = normalise(joint, self.weights ** (1 / self.temperature))
        if (impossible := ~np.isfinite(loglik)).any():
            what = "Group" if data.has_groups else "The row with index"
            raise ValueError(
                f'{what} "{data.ids[impossible.argmax()]}" is impossible in every class of this '
                "model. Check its values, or fit the model again."
            )
        joint *= joint > LEAST_POSTERIOR
        joint[:, terms.rows == 0] = self.weights[:, None]
        if known is not None:
            own = slice(*known[0].searchsorted([data.first, data.first + len(terms)]))
            joint[:, known[0][own] - data.first] = np.eye(self.n_classes)[:, known[1][own]]
        return pd.DataFrame(joint.T, data.ids, self.class_index, copy=False)

    def verdicts(self, data: Grouped, known: Known | None = None) -> Iterator[Verdicts]:
        """The tables of `classify` and `posterior`; a share at a time, for stored single rows."""

        def of_part(part: Grouped) -> Verdicts:
            terms = part.groups(self.emission)
            posterior = self.posterior_of(part, terms, known)
            return self.classified(part, terms, posterior), posterior

        return data.apart(of_part)

    def classified(self, data: Grouped, terms: Groups, posterior: pd.DataFrame) -> pd.DataFrame:
        classes = posterior.to_numpy().argmax(axis=1)
        columns = {
            "rows": terms.rows.astype(int),
            "class": self.class_index[classes],
            "probability": posterior.to_numpy().max(axis=1),
            "outlier": outlier_scores(self.emission, data, classes),
        }
        return pd.DataFrame({name: np.asarray(x) for name, x in columns.items()}, data.ids)

    @cached_property
    def class_index(self) -> pd.Index:
        return pd.Index(self.names, name="class", tupleize_cols=False)

    @property
    def title(self) -> str:
        return f"Mixture: {self._contents('class', 'es')}"

    @property
    def point(self) -> Floats:
        return self._layout.join(self.weights, self.emission.table)

    def with_point(self, point: Floats) -> "Mixture":
        weights, table = self._layout.split(point)
        return Mixture(self.emission.with_table(table), weights, self.names, self.temperature)

    def parameters(self) -> list[Parameter]:
        """Those of a large normal model are its weights and means."""
        return self._layout.parameters()

    def derived_parameters(self) -> list[Parameter]:
        if not isinstance(self.emission, FieldEffect):
            return []
        means = self.emission.entries[: self.emission.n_columns]
        return [Parameter("between_share", "unit", key=mean.key) for mean in means]

    def derive(self, points: Floats) -> Floats:
        if not isinstance(self.emission, FieldEffect):
            return super().derive(points)
        if self._layout.means_only:  # errors from the weights alone would be far too small
            points = np.tile(self.point, (len(points), 1))
        weights, tables = self._layout.split(points)
        return self.emission.between_share(tables, weights)

    def describe(self) -> dict[str, Any]:
        return {
            "emission": self.emission.describe(),
            "weights": self.weights.tolist(),
            "names": list(self.names),
            "temperature": self.temperature,
        }

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "Mixture":
        family = family_from(description["emission"])
        return cls(family, *(description[key] for key in ("weights", "names", "temperature")))

    @cached_property
    def _layout(self) -> Layout:
        whole = Layout(self.emission, self.n_classes)
        return Layout(self.emission, self.n_classes, means_only=whole.is_large)

    def _read(
        self,
        y: Any,
        groups: Any,
        threads: int | None,
        trials: Any = None,
        exposure: Any = None,
        data: Any = None,
    ) -> Grouped:
        if self._has_exposure and exposure is None and not isinstance(y, GroupStatistics):
            raise ValueError(
                "This model was fitted with an exposure. Give `exposure=` for these rows too, or "
                "exposure=1 if each has one unit."
            )
        rows = read(y, groups, Threads(threads), trials=trials, exposure=exposure)
        return rows.for_family(self.emission, data)
