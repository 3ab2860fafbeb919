"""The result of fitting a mixture."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ...families.base import as_label
from ...models.mixture import Mixture
from ...models.mixture.data import Grouped
from ...models.mixture.groups import Groups
from ...models.mixture.likelihood import Likelihood
from ...models.mixture.model import Known, Verdicts
from .. import storage, summary
from ..effects import effects
from ..result import Fit
from . import conditions


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MixtureFit(Fit):
    model: Mixture
    data: Grouped | None = None
    n_groups: int  # those in which anything was observed
    group_column: Hashable | None  # the name of the ids, if they had one
    sizes: dict[str, Any]  # trials or exposure: one number, a column's name, or None
    shares: pd.DataFrame  # each class's share `of_groups` and `of_rows`
    doubt: float  # minus the sum of the log posteriors of the groups' likeliest classes
    # The labelled groups' posteriors, with the label hidden.
    cross_validated: pd.DataFrame | None = None
    _groups: Groups | None = None  # None, too, for stored rows without groups
    _known: Known | None = None

    def __post_init__(self) -> None:
        vars(self.model)["_has_exposure"] = "exposure" in self.sizes

    @property
    def labels(self) -> pd.Series | None:
        """Those that were given, by group."""
        if self._known is None or self.cross_validated is None:
            return None
        names = self.model.class_index[self._known[1]]
        return pd.Series(names, self.cross_validated.index, name="label")

    @property
    def icl(self) -> float:
        """BIC for the data together with each group's likeliest class. It favours clear classes."""
        return self.bic + 2 * self.doubt

    @cached_property
    def posterior(self) -> pd.DataFrame:
        """A row for each group, indexed by its id, and a column for each class."""
        of_part = partial(self.model.posterior_of, terms=self._groups, known=self._known)
        return pd.concat(self._own_data().apart(of_part))

    @cached_property
    def groups(self) -> pd.DataFrame:
        """For each group: its `rows`, likeliest `class`, that `probability`, and `outlier`."""
        return pd.concat(table for table, _ in self._classified())

    def effects(
        self,
        covariate: str | None = None,
        values: Any = None,
        *,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """As a hidden Markov model's `effects`."""
        return effects(self, covariate, values, at, level)

    def least_information(self, seed: int | np.random.Generator | None = 0) -> pd.Series:
        """By group size: the least share of its information that a group keeps when its class is
        hidden. The paper's condition (vii) asks that this stay above 0."""
        chart, rng = self._uncertainty.checked_chart("This"), np.random.default_rng(seed)
        assert isinstance(chart.objective, Likelihood)
        return conditions.least_information(
            chart.objective, chart.constraints, chart.top.point, rng
        )

    def without_data(self) -> Self:
        return replace(super().without_data(), cross_validated=None, _groups=None, _known=None)

    def _classified(self) -> Iterator[Verdicts]:
        """`groups` and `posterior`; a share at a time, for stored rows without groups."""
        if self._groups is None:
            return self.model.verdicts(self._own_data(), self._known)
        table = self.model.classified(self._own_data(), self._groups, self.posterior)
        return iter([(table, self.posterior)])

    def _own_data(self) -> Grouped:
        if self.data is None:
            raise ValueError(
                "This fit does not hold its data. Pass that to `fit.model.posterior` or "
                "`fit.model.classify`."
            )
        return self.data

    def _measures(self) -> str:
        icl = f"   ICL {self.icl:.2f}" if self.is_likelihood else ""
        return f"{super()._measures()}{icl}"

    def _sections(self) -> list[str]:
        grouped, named = self.n_groups < self.n, self.model.names != tuple(range(len(self.shares)))
        rows = [["class", f"of {self.n_groups:,} groups", f"of {self.n:,} rows", "label" * named]]
        for j, (name, of_groups, of_rows) in enumerate(self.shares.itertuples()):
            rows.append([str(j), f"{of_groups:.1%}", f"{of_rows:.1%}", str(name) * named])
        sections = [summary.aligned(rows)] if grouped or named else []
        if self.cross_validated is None or self._known is None:
            return sections
        known = self._known[1]
        tested = np.bincount(known)[known] > 1
        if tested.any():
            right = (self.cross_validated.to_numpy().argmax(axis=1) == known).sum()
            sections.append(
                f"With its label hidden, a labelled group was classed rightly in {right:,} of "
                f"{tested.sum():,} cases."
            )
        if not tested.all():
            sections.append(
                f"{(~tested).sum():,} class(es) have one labelled group, so they cannot be tested."
            )
        return sections

    def _saved(self) -> dict[str, Any]:
        shares = self.shares["of_groups"].tolist(), self.shares["of_rows"].tolist()
        about = {"group_column": as_label(self.group_column), "sizes": self.sizes}
        return about | {"n_groups": self.n_groups, "shares": shares, "doubt": self.doubt}

    @classmethod
    def _restored(cls, document: dict[str, Any]) -> dict[str, Any]:
        model = Mixture.from_description(document["mixture"])
        shares = np.array(document["shares"], dtype=float).T
        return {
            "model": model,
            "group_column": as_label(document["group_column"]),
            "sizes": {
                name: document["sizes"][name]
                for name in ("trials", "exposure")
                if name in document["sizes"]
            },
            "n_groups": storage.typed(document, "n_groups", int),
            "shares": pd.DataFrame(shares, model.class_index, ["of_groups", "of_rows"]),
            "doubt": storage.typed(document, "doubt", int | float),
        }
