"""The result of fitting a mixture."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...arrays import Integers
from ...models.mixture import Mixture
from ...models.mixture.data import Grouped
from ...models.mixture.groups import Groups
from .. import storage, summary
from ..result import Fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MixtureFit(Fit):
    model: Mixture
    data: Grouped | None = None
    n_groups: int  # those in which anything was observed
    shares: pd.DataFrame  # each class's share `of_groups` and `of_rows`
    doubt: float  # minus the sum of the log posteriors of the groups' likeliest classes
    cross_validated: pd.DataFrame | None = (
        None  # labelled groups' posteriors, with the label hidden
    )
    _groups: Groups | None = None
    _known: Integers | None = None  # each group's class by its label, or -1

    @property
    def labels(self) -> pd.Series | None:
        """Those that were given, by group."""
        if self._known is None or self.cross_validated is None:
            return None
        names = self.model.class_index[self._known[self._known >= 0]]
        return pd.Series(names, self.cross_validated.index, name="label")

    @property
    def icl(self) -> float:
        """BIC for the data together with each group's likeliest class. It favours clear classes."""
        return self.bic + 2 * self.doubt

    @cached_property
    def posterior(self) -> pd.DataFrame:
        """A row for each group, indexed by its id, and a column for each class."""
        data, groups = self._own_data()
        posterior = self.model.posterior_of(data, groups)
        if self._known is None:
            return posterior
        values = posterior.to_numpy(copy=True)
        values[self._known >= 0] = np.eye(self.model.n_classes)[self._known[self._known >= 0]]
        return pd.DataFrame(values, posterior.index, posterior.columns)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """For each group: its `rows`, likeliest `class`, that `probability`, and `outlier`."""
        return self.model.classified(*self._own_data(), self.posterior)

    def without_data(self) -> Self:
        return replace(super().without_data(), cross_validated=None, _groups=None, _known=None)

    def _own_data(self) -> tuple[Grouped, Groups]:
        if self.data is None or self._groups is None:
            raise ValueError(
                "This fit does not hold its data. Pass that to `fit.model.posterior` or "
                "`fit.model.classify`."
            )
        return self.data, self._groups

    def _measures(self) -> str:
        icl = f"   ICL {self.icl:.2f}" if self.is_likelihood else ""
        return f"{super()._measures()}{icl}"

    def _sections(self) -> list[str]:
        grouped, named = self.n_groups < self.n, self.model.names != tuple(range(len(self.shares)))
        rows = [["class", f"of {self.n_groups:,} groups", f"of {self.n:,} rows", "label" * named]]
        for j, (name, of_groups, of_rows) in enumerate(self.shares.itertuples()):
            rows.append([str(j), f"{of_groups:.1%}", f"{of_rows:.1%}", str(name) * named])
        sections = [summary.aligned(rows)] if grouped or named else []
        if self.cross_validated is not None:
            right = (self.cross_validated.idxmax(axis=1) == self.labels).sum()
            sections.append(
                f"With its label hidden, a labelled group was classed rightly in {right:,} of "
                f"{len(self.cross_validated):,} cases."
            )
        return sections

    def _saved(self) -> dict[str, Any]:
        shares = self.shares["of_groups"].tolist(), self.shares["of_rows"].tolist()
        return {"n_groups": self.n_groups, "shares": shares, "doubt": self.doubt}

    @classmethod
    def _restored(cls, document: dict[str, Any]) -> dict[str, Any]:
        model = Mixture.from_description(document["mixture"])
        shares = np.array(document["shares"], dtype=float).T
        return {
            "model": model,
            "n_groups": storage.typed(document, "n_groups", int),
            "shares": pd.DataFrame(shares, model.class_index, ["of_groups", "of_rows"]),
            "doubt": storage.typed(document, "doubt", int | float),
        }
