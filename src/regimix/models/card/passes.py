"""A pass on the card, once a small one has given the CPU's result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, cast

import cupy
import numpy as np

from ...engines import Threads
from ...families import Family
from ..blocks import Cut
from ..job import Result
from ..passes import Passes
from ..series_likelihood import add_up
from ..sweep import Batch, ConstantTransitions, Sweep
from ..totals import Totals
from .tiles import CardCut

_TRIAL_ROWS = 1 << 13
_REMEDY = 'Leave out device="cuda".'


@dataclass
class CardPasses(Passes):
    """For one model at a time. `finish` gets NumPy arrays, unless it is known to take `resident`
    ones and so spares the transfer."""

    most_models = 1  # one fills the card, so several take turns
    resident: bool = False
    _trusted: bool = False

    @classmethod
    def like(cls, passes: Passes, resident: bool = False) -> Self:
        series = passes.series.in_memory("A GPU")
        return cls(series, passes.block, Threads(1), resident=resident)

    def run(
        self,
        batch: Batch,
        finish: Callable[[Sweep], Result],
        combine: Callable[[Result, Result], Result] = lambda left, right: left,
        **how: Any,
    ) -> Result:
        def fetching(sweep: Sweep) -> Result:
            return finish(sweep if self.resident else cast(Sweep, _Fetched(sweep)))

        if not self._trusted:
            require_portable(batch.family, isinstance(batch.transitions, ConstantTransitions))
            self._try_out(batch)
            self._trusted = True
        with cupy.cuda.Stream.null:  # the one that the kernels run on
            return super().run(batch, fetching, combine, **how)

    def _cut(self, batch: Batch) -> Cut:
        assert batch.size == 1
        if not self._cuts:
            width = max(batch.n_states, len(self.series.columns))
            self._cuts[1] = CardCut.like(super()._cut(batch), width)
        return self._cuts[1]

    def _try_out(self, batch: Batch) -> None:
        """Compare the totals of the first rows. No card, driver or compiler is taken on trust."""
        n_rows = min(len(self.series), _TRIAL_ROWS)
        rows = self.series.excerpts(np.zeros(1, dtype=np.intp), np.array([n_rows]))
        how = rows, self.block, self.engine
        with np.errstate(all="ignore"):
            on_cpu, on_card = (
                passes.run(batch, Totals.of, add_up, both_ways=True)
                for passes in (Passes(*how), CardPasses(*how, resident=True, _trusted=True))
            )
        for name, ours, theirs in zip(Totals._fields, on_cpu, on_card, strict=True):
            size = abs(ours).max(where=np.isfinite(ours), initial=0.0)
            if not np.allclose(theirs, ours, rtol=0, atol=1e-8 * size, equal_nan=True):
                raise RuntimeError(
                    f"The GPU and the CPU disagree on the {name} total of the first {n_rows:,} "
                    f"rows, so no result from this GPU can be trusted. {_REMEDY} Please report "
                    "this, with the card's name and the output of `pip list`."
                )


def require_portable(family: Family, has_one_matrix: bool) -> None:
    if not has_one_matrix:
        raise ValueError(f"Transitions that vary by row do not run on a GPU. {_REMEDY}")
    for part in family.parts():
        if not part.portable:
            what = "A family with formulas" if "formulas" in part.describe() else f'"{part.name}"'
            raise ValueError(f"{what} does not run on a GPU. {_REMEDY}")


class _Fetched:
    """A finished sweep, whose arrays come from the card when they are first read."""

    def __init__(self, sweep: Any) -> None:
        self._sweep, self.tiles = sweep, sweep.tiles.host

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._sweep, name)
        vars(self)[name] = value = value.get() if isinstance(value, cupy.ndarray) else value
        return value
