"""Everything that a hidden Markov model says about data."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
import pandas as pd

from ..arrays import Array, Floats
from ..covariates import Covariates, Design
from ..covariates.window import Window
from ..engines import Threads, wants_card
from ..families import Family
from ..families.parts import designs_of
from ..parameters import whole_number
from . import chain, checks, horizon, posterior, regimes, residuals, states, terms
from .forecasts import Predictive
from .intake import Intake
from .outputs import delivered
from .passes import Passes
from .series import Series
from .stored_series import StoredSeries
from .stream import Stream
from .sweep import Batch

Drivers = Sequence[Array] | Floats
Seed = int | np.random.Generator | None


class Options(TypedDict, total=False):
    """What every method takes beside the data."""

    sequences: Any  # each row's sequence id
    time: Any  # each row's time; by default an index of dates, which False ignores
    step: Any  # from one time to the next, such as "D" or "15min"; "row" for consecutive rows
    trials: Any
    exposure: Any
    data: Any  # a frame with the formulas' covariates, if `y` does not hold them
    threads: int | None
    device: Literal["cpu", "cuda"]


class HiddenChain:
    """The methods of `HMM` that take data. Results are for the user's rows, in their order."""

    emission: Family
    transition: Floats
    initial: Floats

    @property
    def driving(self) -> Design | None:
        """The formula of the moves."""
        return None

    @cached_property
    def emitting(self) -> list[tuple[int, Design]]:
        return designs_of(self.emission)

    @property
    def designs(self) -> list[Design]:
        return [design for _, design in self.emitting] + ([self.driving] if self.driving else [])

    def matrices(self, drivers: Drivers) -> Floats:
        """(rows, r, r) for the moves out of rows with these terms, or (1, r, r) for all."""
        return self.transition[None]

    def first_laws(self, drivers: Drivers) -> Floats:
        """For sequences whose first rows have these terms: a law for each, or one for all."""
        return self.initial

    def loglik(self, y: Any, *, block: int | None = None, **options: Unpack[Options]) -> float:
        """The log-likelihood, with all constants.

        With `block`, Rydén's split-data likelihood (his equation 2): each sequence is cut into
        blocks of that many rows, and each block after the first starts from the stationary law.
        """
        block = None if block is None else whole_number(block, "block")
        passes = self._passes(y, options, block)
        return float(passes.loglik(self._batch(block)) + passes.series.constant(self.emission))

    def filter(self, y: Any, *, out: Any = None, **options: Unpack[Options]) -> Any:
        """(n, states): each row's state probabilities, from that row and earlier ones.

        `out` is a .npy, .zarr or .parquet path, or an array, to write them to.
        """
        return self._probabilities(self._passes(y, options), False, out)

    def smooth(self, y: Any, *, out: Any = None, **options: Unpack[Options]) -> Any:
        """(n, states): each row's state probabilities, from its whole sequence. See `filter`."""
        return self._probabilities(self._passes(y, options), True, out)

    def decode(self, y: Any, *, out: Any = None, **options: Unpack[Options]) -> Any:
        """(n,): the most probable path of states, by Viterbi's algorithm. See `filter`."""
        passes = self._passes(y, options)
        find = states.stored_path if isinstance(passes.series, StoredSeries) else states.best_path
        return delivered(passes.series, find(passes, self._batch()), out, len(self.initial))

    def regimes(self, y: Any, **options: Unpack[Options]) -> pd.DataFrame:
        """A row for each stay of the most probable path: its state, start, end and steps."""
        passes = self._passes(y, options, need="A table of regimes")
        return regimes.stays(passes.series, states.best_path(passes, self._batch()))

    def sample_paths(
        self, y: Any, n_paths: int = 1, *, seed: Seed = 0, **options: Unpack[Options]
    ) -> Any:
        """(n, n_paths): whole paths of states, each drawn with its probability given the data."""
        passes = self._passes(y, options, need="Drawing paths")
        rng = np.random.default_rng(seed)
        how = self.matrices(passes.series.drivers), whole_number(n_paths, "n_paths"), rng
        return passes.series.as_given(posterior.sample_paths(passes, self._batch(), *how))

    def residuals(self, y: Any, *, seed: Seed = 0, **options: Unpack[Options]) -> Any:
        """(n,) or (n, columns): how far each value lies from its forecast, on the normal scale.

        Under the true model a column's are independent and standard normal. `seed` spreads
        counts and labels across the jumps of their cdf.
        """
        passes = self._passes(y, options, need="A residual")
        return passes.series.by_column(self._residuals(passes, seed))

    def check(self, y: Any, *, seed: Seed = 0, **options: Unpack[Options]) -> checks.Check:
        """Test the `residuals`, and say in words what the model misses."""
        passes = self._passes(y, options, need="A check")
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
        future_data: Any = None,
        seed: Seed = 0,
        models: Sequence["HiddenChain"] = (),
        **options: Unpack[Options],
    ) -> Predictive:
        """The full distribution of each of the `steps` after every sequence's last row.

        Given `models` of this one's form, such as a fit's draws, it is the mean of theirs.
        `future_data` holds the steps' covariates. `seed` matters only if a formula reads earlier
        observations, whose paths are then simulated.
        """
        passes, models = self._passes(y, options), models or [self]
        series, n_sequences = passes.series, len(passes.series.resumed)
        steps = horizon.checked_steps(steps, n_sequences * len(models) * len(self.transition))
        future = {"trials": future_trials, "exposure": future_exposure}
        sizes = horizon.future_sizes(
            horizon.usual_sizes(series), steps * n_sequences, steps, **future
        )
        horizon.require_in_order(
            series,
            steps,
            future_data=future_data if self.designs else None,
            future_trials=future_trials,
            future_exposure=future_exposure,
        )
        filtered = np.exp([states.last_filtered(passes, m._batch())[0] for m in models])
        rows = horizon.future_index(series, steps), series.names, sizes
        if (window := self._window(series)) is None:
            return Predictive.of(models, filtered @ [m.transition for m in models], *rows)
        window = window.extended(future_data, steps, "future_data")
        return Predictive.driven(models, filtered, *rows, window, np.random.default_rng(seed))

    def stream(self, y: Any = None, **options: Unpack[Options]) -> Stream:
        """A filter that takes one observation at a time, from the start or from the end of `y`."""
        if y is None:
            return Stream(self, None, 0.0, {}, Window.blank(self.designs) if self.designs else None)
        passes = self._passes(y, options)
        if len(passes.series.resumed) > 1:
            raise ValueError("A stream carries on one sequence. Pass that sequence's rows alone.")
        (last,), loglik = states.last_filtered(passes, self._batch())
        loglik += passes.series.constant(self.emission)
        return Stream(
            self,
            last,
            float(loglik),
            horizon.usual_sizes(passes.series),
            self._window(passes.series),
        )

    def _passes(self, y: Any, options: Options, block: int | None = None, need: str = "") -> Passes:
        """`y` may be a `Series` that has been read already. A `need` brings it into memory."""
        if unknown := options.keys() - Options.__optional_keys__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"There is no option {min(unknown)!r}. The data's options are {known}.")
        uses_card = wants_card(options.get("device", "cpu"))
        if not isinstance(y, Series):
            y = self._read(y, options)
            for sentence in y.warnings:
                warnings.warn(sentence, stacklevel=3)
        passes = Passes(y.in_memory(need) if need else y, block, Threads(options.get("threads")))
        if uses_card:
            from .card import CardPasses

            return CardPasses.like(passes)
        return passes

    def _read(self, y: Any, options: Mapping[str, Any]) -> Series:
        return self._series(Intake.of(y, options, self.emission, bool(self.designs)))

    def _series(self, intake: Intake) -> Series:
        if not self.designs:
            return intake.series(self.emission)
        series, columns = intake.arranged(self.emission), intake.columns
        designs = {design.formula: design for design in self.designs}
        covariates = Covariates.read(
            intake.options.get("data"), designs, terms.renamed(columns, series, designs.values())
        )
        covariates = terms.timed(covariates, series)
        matrices = {formula: covariates.matrix(design) for formula, design in designs.items()}
        series = terms.with_terms(series, covariates, self.emitting, self.driving, matrices)
        return series.encoded(self.emission)

    def _window(self, series: Series) -> Window | None:
        covariates = series.covariates if self.designs else None
        return None if covariates is None else Window.after(covariates, self.designs)

    def _batch(self, block: int | None = None) -> Batch:
        return self._restarting(chain.stationary(self.transition)) if block else self._exact_batch

    @cached_property
    def _exact_batch(self) -> Batch:
        return self._restarting(self.initial)

    def _restarting(self, restart: Floats) -> Batch:
        arrays = self.emission.table, self.transition, self.initial, restart
        return Batch.of(self.emission, *(array[None] for array in arrays))

    def _probabilities(self, passes: Passes, both_ways: bool, out: Any) -> Any:
        is_stored = isinstance(passes.series, StoredSeries)
        find = states.stored_probabilities if is_stored else states.probabilities
        return delivered(
            passes.series, find(passes, self._batch(), both_ways), out, len(self.initial)
        )

    def _residuals(self, passes: Passes, seed: Seed) -> Floats:
        filtered = states.probabilities(passes, self._batch(), both_ways=False)
        rng = np.random.default_rng(seed)
        return residuals.pseudo_residuals(self, passes.series, filtered, rng, passes.engine)
