"""Everything that a hidden Markov model says about data."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data import as_columns
from ..engines import Threads
from ..families import Family
from ..parameters import whole_number
from . import chain, checks, horizon, posterior, regimes, residuals, states
from .forecasts import Predictive
from .passes import Passes
from .series import Series
from .stream import Stream
from .sweep import Batch

Seed = int | np.random.Generator | None


class Options(TypedDict, total=False):
    """What every method takes beside the data."""

    sequences: Any  # each row's sequence id
    time: Any  # each row's time; by default an index of dates, which False ignores
    step: Any  # from one time to the next, such as "D" or "15min"; "row" for consecutive rows
    trials: Any
    exposure: Any
    threads: int | None


class HiddenChain:
    """The methods of `HMM` that take data. Results are for the user's rows, in their order."""

    emission: Family
    transition: Floats
    initial: Floats

    def loglik(self, y: Any, *, block: int | None = None, **options: Unpack[Options]) -> float:
        """The log-likelihood, with all constants.

        With `block`, Rydén's split-data likelihood (his equation 2): each sequence is cut into
        blocks of that many rows, and each block after the first starts from the stationary law.
        """
        block = None if block is None else whole_number(block, "block")
        passes = self._passes(y, options, block)
        return float(passes.loglik(self._batch(block)) + self._constant(passes))

    def filter(self, y: Any, **options: Unpack[Options]) -> Any:
        """(n, states): each row's state probabilities, from that row and earlier ones."""
        passes = self._passes(y, options)
        return passes.series.as_given(states.probabilities(passes, self._batch(), both_ways=False))

    def smooth(self, y: Any, **options: Unpack[Options]) -> Any:
        """(n, states): each row's state probabilities, from its whole sequence."""
        passes = self._passes(y, options)
        return passes.series.as_given(states.probabilities(passes, self._batch(), both_ways=True))

    def decode(self, y: Any, **options: Unpack[Options]) -> Any:
        """(n,): the most probable path of states, by Viterbi's algorithm."""
        passes = self._passes(y, options)
        return passes.series.as_given(states.best_path(passes, self._batch()))

    def regimes(self, y: Any, **options: Unpack[Options]) -> pd.DataFrame:
        """A row for each stay of the most probable path: its state, start, end and steps."""
        passes = self._passes(y, options)
        return regimes.stays(passes.series, states.best_path(passes, self._batch()))

    def sample_paths(
        self, y: Any, n_paths: int = 1, *, seed: Seed = 0, **options: Unpack[Options]
    ) -> Any:
        """(n, n_paths): whole paths of states, each drawn with its probability given the data."""
        passes, rng = self._passes(y, options), np.random.default_rng(seed)
        how = self.transition, whole_number(n_paths, "n_paths"), rng
        return passes.series.as_given(posterior.sample_paths(passes, self._batch(), *how))

    def residuals(self, y: Any, *, seed: Seed = 0, **options: Unpack[Options]) -> Any:
        """(n,) or (n, columns): how far each value lies from its forecast, on the normal scale.

        Under the true model a column's are independent and standard normal. `seed` spreads
        counts and labels across the jumps of their cdf.
        """
        passes = self._passes(y, options)
        return passes.series.by_column(self._residuals(passes, seed))

    def check(self, y: Any, *, seed: Seed = 0, **options: Unpack[Options]) -> checks.Check:
        """Test the `residuals`, and say in words what the model misses."""
        passes = self._passes(y, options)
        return checks.check(passes.series, self._residuals(passes, seed))

    def forecast(
        self, y: Any, steps: int = 1, *, level: float = 0.95, **options: Any
    ) -> pd.DataFrame:
        """A row per step: the mean, an interval and the states. Options are as in `predictive`."""
        return self.predictive(y, steps, **options).table(level)

    def predictive(
        self,
        y: Any,
        steps: int = 1,
        *,
        future_trials: Any = None,
        future_exposure: Any = None,
        models: Sequence["HiddenChain"] = (),
        **options: Unpack[Options],
    ) -> Predictive:
        """The full distribution of each of the `steps` after every sequence's last row.

        Given `models` of this one's form, such as a fit's draws, it is the mean of theirs.
        """
        passes, models = self._passes(y, options), models or [self]
        series, n_sequences = passes.series, len(passes.series.resumed)
        steps = horizon.checked_steps(steps, n_sequences * len(models) * len(self.transition))
        future = {"trials": future_trials, "exposure": future_exposure}
        sizes = horizon.future_sizes(
            horizon.usual_sizes(series), steps * n_sequences, steps, **future
        )
        following = [
            np.exp(states.last_filtered(passes, m._batch())[0]) @ m.transition for m in models
        ]
        index = horizon.future_index(series, steps)
        return Predictive.of(models, np.array(following), index, series.names, sizes)

    def stream(self, y: Any = None, **options: Unpack[Options]) -> Stream:
        """A filter that takes one observation at a time, from the start or from the end of `y`."""
        if y is None:
            return Stream(self, None, 0.0, {})
        passes = self._passes(y, options)
        if len(passes.series.resumed) > 1:
            raise ValueError("A stream carries on one sequence. Pass that sequence's rows alone.")
        (last,), loglik = states.last_filtered(passes, self._batch())
        loglik += self._constant(passes)
        return Stream(self, last, float(loglik), horizon.usual_sizes(passes.series))

    def _passes(self, y: Any, options: Options, block: int | None = None) -> Passes:
        """`y` may be a `Series` that has been read already."""
        if unknown := options.keys() - Options.__optional_keys__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"There is no option {min(unknown)!r}. The data's options are {known}.")
        if not isinstance(y, Series):
            y = self._read(y, options)
            for sentence in y.warnings:
                warnings.warn(sentence, stacklevel=3)
        return Passes(y, block, Threads(options.get("threads")))

    def _read(self, y: Any, options: Mapping[str, Any]) -> Series:
        columns = as_columns(y, options.get("trials"), options.get("exposure"))
        order = options.get("sequences"), options.get("time"), options.get("step")
        return Series.read(self.emission, columns, *order)

    def _batch(self, block: int | None = None) -> Batch:
        restart = chain.stationary(self.transition) if block else self.initial
        arrays = self.emission.table, self.transition, self.initial, restart
        return Batch.of(self.emission, *(array[None] for array in arrays))

    def _constant(self, passes: Passes) -> float:
        return self.emission.constant(passes.series.columns)

    def _residuals(self, passes: Passes, seed: Seed) -> Floats:
        filtered = states.probabilities(passes, self._batch(), both_ways=False)
        rng = np.random.default_rng(seed)
        return residuals.pseudo_residuals(self, passes.series, filtered, rng, passes.engine)
