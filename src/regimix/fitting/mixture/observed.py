"""The groups in which anything was observed, with their labels."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...models.mixture.data import Grouped
from ...models.mixture.groups import Groups
from ...models.mixture.normal import NormalGroups
from ...models.mixture.passes import Passes
from ...models.mixture.stored_data import StoredData
from ...models.mixture.stored_passes import StoredPasses
from .labels import read_labels, read_labels_of_stored_rows


class Observed(NamedTuple):
    passes: Passes
    named: list[Hashable]  # the labels
    labelled: pd.Series  # by id, each labelled group's position in the data
    everyone: Groups | None  # the empty groups too; None for stored rows without groups

    @classmethod
    def of(cls, data: Grouped, grouping: Callable[[Grouped], Groups], labels: Any) -> "Observed":
        if isinstance(data, StoredData) and not data.has_groups:
            labelled, classes, named = read_labels_of_stored_rows(labels, data, grouping)
            passes = StoredPasses.of(data, grouping, labelled.to_numpy(), classes)
            return cls(passes, named, labelled, None)
        everyone = grouping(data)
        known, named = (
            (None, []) if labels is None else read_labels(labels, data, everyone.rows > 0)
        )
        positions = np.flatnonzero(False if known is None else known >= 0)
        passes = Passes(everyone, data.engine, known if named else None).observed()
        return cls(passes, named, pd.Series(positions, data.ids[positions]), everyone)

    def at_hand(self, data: Grouped) -> Passes:
        """To cross-validate and fill gaps on. Of many single rows: the labelled, and a sample."""
        passes, size = self.passes, data.sample_size
        may_fill = isinstance(passes, StoredPasses) and isinstance(passes.groups, NormalGroups)
        if data.has_groups or len(passes) <= size or not (self.named or may_fill):
            return passes
        sample = np.random.default_rng(0).choice(len(passes), size, replace=False)
        return passes.take(np.union1d(sample, passes.labelled[0]))
