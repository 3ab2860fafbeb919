"""The result of fitting a hidden Markov model."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from ..families.base import as_label
from ..models import HMM
from ..models.series import Series
from . import storage
from .result import Fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HMMFit(Fit):
    """With a `block`, `loglik` is the split-data log-likelihood."""

    model: HMM
    data: Series | None = None
    block: int | None
    sequence_column: Hashable | None  # the name of the sequence ids, if they had one

    def _measures(self) -> str:
        if self.block is None:
            return super()._measures()
        return f"Split-data log-likelihood {self.loglik:.4f} in blocks of {self.block}"

    def _saved(self) -> dict[str, Any]:
        return {"block": self.block, "sequence_column": as_label(self.sequence_column)}

    @classmethod
    def _restored(cls, document: dict[str, Any]) -> dict[str, Any]:
        return {
            "model": HMM.from_description(document["hmm"]),
            "block": storage.typed(document, "block", int | None),
            "sequence_column": as_label(document["sequence_column"]),
        }
