"""The result of fitting a Markov-modulated Poisson process."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...families.base import as_label
from ...models.checks import Check
from ...models.mmpp import MMPP
from ...models.mmpp.events import TIES, Events
from .. import options, storage
from ..result import Fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MMPPFit(Fit):
    """`n` counts the gaps between events. With a `block`, `loglik` is the split-data one.

    The methods that `MMPP` has too take the same options, and work on the fitted events unless
    they are given `times`.
    """

    model: MMPP
    data: Events | None = None
    block: int | None
    sequence_column: Hashable | None  # the name of the sequence ids, if they had one
    ties: str

    @property
    def time_column(self) -> Hashable | None:
        return self.columns[0]

    def filter(self, times: Any = None, **options: Any) -> Any:
        """The state's probabilities at each event, from it and earlier ones."""
        return self._ask(self.model.filter, times, options)

    def smooth(self, times: Any = None, **options: Any) -> Any:
        """The state's probabilities at each event, from its whole sequence."""
        return self._ask(self.model.smooth, times, options)

    def decode(self, times: Any = None, **options: Any) -> Any:
        """The most probable states at the events."""
        return self._ask(self.model.decode, times, options)

    def regimes(self, times: Any = None, **options: Any) -> pd.DataFrame:
        """A row for each run of events in one decoded state: its state, start, end and events."""
        return self._ask(self.model.regimes, times, options)

    def intensity(self, at: Any = 1000, times: Any = None, **options: Any) -> pd.DataFrame:
        """The expected rate and each state's probability, `at` these times or at so many."""
        return self._ask(self.model.intensity, times, options | {"at": at})

    def residuals(self, times: Any = None, **options: Any) -> Any:
        """How long each event was in coming, on the normal scale."""
        return self._ask(self.model.residuals, times, options)

    def check(self, times: Any = None, **options: Any) -> Check:
        """Test the residuals, and say in words what the model misses."""
        return self._ask(self.model.check, times, options)

    def _ask(self, method: Callable[..., Any], times: Any, options: dict[str, Any]) -> Any:
        if times is not None:
            return method(times, **{"ties": self.ties} | options)
        if self.data is None:
            raise ValueError("A loaded fit does not hold its events. Pass them as `times=`.")
        for name in options.keys() & {"sequences", "ties"}:
            raise ValueError(f"`{name}=` describes other events. Pass those as `times=`.")
        return method(self.data, **options)

    def _measures(self) -> str:
        if self.block is None:
            return super()._measures()
        return f"Split-data log-likelihood {self.loglik:.4f} in blocks of {self.block}"

    def _saved(self) -> dict[str, Any]:
        column = as_label(self.sequence_column)
        return {"block": self.block, "sequence_column": column, "ties": self.ties}

    @classmethod
    def _restored(cls, document: dict[str, Any]) -> dict[str, Any]:
        options.choice(document["ties"], "ties", TIES)
        return {
            "model": MMPP.from_description(document["mmpp"]),
            "block": storage.typed(document, "block", int | None),
            "sequence_column": as_label(document["sequence_column"]),
            "ties": document["ties"],
        }
