"""Filter one observation at a time, in constant memory."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..covariates.window import Window
from ..data import Column, as_columns
from ..kernels.memory import scratch
from ..kernels.vector_math import LANES
from . import horizon, terms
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
        window: Window | None,
    ) -> None:
        self.model, self.loglik, self._sizes, self._window = model, loglik, sizes, window
        self._log_filtered, self._log_transition = log_filtered, log(model.transition)
        self._prepared = model.emission.prepare(model.emission.table[None])

    @property
    def probabilities(self) -> Floats | None:
        return None if self._log_filtered is None else np.exp(self._log_filtered)

    def update(
        self, value: Any, *, trials: Any = None, exposure: Any = None, data: Any = None
    ) -> Floats:
        """Take the next step's value, or a list or dict of them, and give the states' chances.

        Pass NaN or None for a step at which nothing was seen. A refused value changes nothing.
        `data` is a dict of the step's covariates, unless `value` holds them.
        """
        family, window, log_transition = self.model.emission, self._window, self._log_transition
        source, first = family.pick(self._columns(value, trials, exposure)), self.model.initial
        if window is not None:
            given = value if data is None and hasattr(value, "items") else data
            window = window.extended(given if given is None else dict(given), 1)
            source = terms.at_one_step(self.model.emitting, window, source)
            if not np.isnan(drivers := self._drivers(window)).any():  # or else the last ones hold
                log_transition, first = (
                    log(self.model.matrices(drivers)[0]),
                    self.model.first_laws(drivers),
                )
        encoded = family.encode(source)
        values = scratch("values", len(encoded), 1, LANES)
        values.T[:, 0] = np.concatenate(encoded)
        density = scratch("density", family.n_states, 1, LANES)
        family.add_log_density(self._prepared, values, density, True)
        joint = self._log_predicted(log_transition, first) + density[:, 0, 0]
        evidence = np.logaddexp.reduce(joint)
        if evidence == -np.inf:
            raise ValueError(
                f"{value!r} has probability 0 in every state that can be reached now. "
                "Check it, and the model's exact zeros."
            )
        self.loglik += float(evidence + family.data_terms(encoded).sum())
        self._log_filtered, self._log_transition = joint - evidence, log_transition
        self._window = window and window.moved_on()
        return np.exp(self._log_filtered)

    def predictive(
        self,
        steps: int = 1,
        *,
        future_trials: Any = None,
        future_exposure: Any = None,
        future_data: Any = None,
        seed: int = 0,
    ) -> Predictive:
        """The full distribution of the next `steps` observations."""
        family, steps = self.model.emission, horizon.checked_steps(steps, len(self._log_transition))
        sizes = horizon.future_sizes(
            self._sizes, steps, steps, trials=future_trials, exposure=future_exposure
        )
        names: Sequence[Hashable] = family.columns or range(family.n_columns)
        rows = horizon.numbered(steps), names, sizes
        if self._window is None:
            following = np.exp(self._log_predicted(self._log_transition, self.model.initial))
            return Predictive.of([self.model], following[None, None], *rows)
        if self._log_filtered is None:
            raise ValueError("With formulas, a forecast follows a row. Give `update` one first.")
        window, rng = (
            self._window.extended(future_data, steps, "future_data"),
            np.random.default_rng(seed),
        )
        return Predictive.driven(
            [self.model], np.exp(self._log_filtered)[None, None], *rows, window, rng
        )

    def forecast(self, steps: int = 1, *, level: float = 0.95, **future: Any) -> pd.DataFrame:
        """As `HMM.forecast`, from the observations so far."""
        return self.predictive(steps, **future).table(level)

    def _log_predicted(self, log_transition: Floats, first: Floats) -> Floats:
        if self._log_filtered is None:
            return log(first.ravel())
        return np.logaddexp.reduce(self._log_filtered[:, None] + log_transition)

    def _drivers(self, window: Window) -> Floats:
        """Of the move into the new step, or at the start those of that step itself."""
        if (design := self.model.driving) is None:
            return np.empty((0, 1))
        step = -(self._log_filtered is not None)
        return window.terms(design, step, step + 1, strict=False)[:, 0]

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
