"""Filter one observation at a time, in constant memory."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data import Column, as_columns
from ..kernels.memory import scratch
from ..kernels.vector_math import LANES
from . import horizon
from .forecasts import Predictive
from .sweep import log

if TYPE_CHECKING:
    from .hidden_chain import HiddenChain


class Stream:
    """A model's belief about the present state. It works in logs, so no state is ever lost.

    `probabilities` are those of the latest observation's state, and None before the first.
    `loglik` is that of all the observations so far.
    """

    def __init__(
        self,
        model: "HiddenChain",
        log_filtered: Floats | None,
        loglik: float,
        sizes: dict[str, float],
    ) -> None:
        self.model, self.loglik, self._sizes = model, loglik, sizes
        self._log_filtered, self._log_transition = log_filtered, log(model.transition)
        self._prepared = model.emission.prepare(model.emission.table[None])

    @property
    def probabilities(self) -> Floats | None:
        return None if self._log_filtered is None else np.exp(self._log_filtered)

    def update(self, value: Any, *, trials: Any = None, exposure: Any = None) -> Floats:
        """Take the next step's value, or a list or dict of them, and give the states' chances.

        Pass NaN or None for a step at which nothing was seen. A refused value changes nothing.
        """
        family = self.model.emission
        encoded = family.encode(family.pick(self._columns(value, trials, exposure)))
        values = scratch("values", len(encoded), 1, LANES)
        values.T[:, 0] = np.concatenate(encoded)
        density = scratch("density", family.n_states, 1, LANES)
        family.add_log_density(self._prepared, values, density, True)
        joint = self._log_predicted() + density[:, 0, 0]
        evidence = np.logaddexp.reduce(joint)
        if evidence == -np.inf:
            raise ValueError(
                f"{value!r} has probability 0 in every state that can be reached now. "
                "Check it, and the model's exact zeros."
            )
        self.loglik += float(evidence + family.data_terms(encoded).sum())
        self._log_filtered = joint - evidence
        return np.exp(self._log_filtered)

    def predictive(
        self, steps: int = 1, *, future_trials: Any = None, future_exposure: Any = None
    ) -> Predictive:
        """The full distribution of the next `steps` observations."""
        family, steps = self.model.emission, horizon.checked_steps(steps, len(self._log_transition))
        sizes = horizon.future_sizes(
            self._sizes, steps, steps, trials=future_trials, exposure=future_exposure
        )
        following = np.exp(self._log_predicted())[None, None]
        names: Sequence[Hashable] = family.columns or range(family.n_columns)
        return Predictive.of([self.model], following, horizon.numbered(steps), names, sizes)

    def forecast(self, steps: int = 1, *, level: float = 0.95, **future: Any) -> pd.DataFrame:
        """As `HMM.forecast`, from the observations so far."""
        return self.predictive(steps, **future).table(level)

    def _log_predicted(self) -> Floats:
        if self._log_filtered is None:
            return log(self.model.initial)
        return np.logaddexp.reduce(self._log_filtered[:, None] + self._log_transition)

    def _columns(self, value: Any, trials: Any, exposure: Any) -> list[Column]:
        trials = self._sizes.get("trials") if trials is None else trials
        exposure = self._sizes.get("exposure") if exposure is None else exposure

        def column(cell: Any) -> Column:
            return as_columns([np.nan if cell is None else cell], trials, exposure)[0]

        if hasattr(value, "items"):
            return [replace(column(cell), name=name) for name, cell in value.items()]
        if isinstance(value, list | tuple | np.ndarray):
            return [column(cell) for cell in value]
        return [column(value)] * (self.model.emission.n_columns if pd.isna(value) else 1)
