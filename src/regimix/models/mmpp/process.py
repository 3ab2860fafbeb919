"""Everything that a Markov-modulated Poisson process says about events."""

import re
from dataclasses import replace
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...engines import Threads
from ...parameters import whole_number
from .. import checks, regimes, states
from ..hidden_chain import Seed
from ..passes import Passes
from ..sweep import Batch
from . import readings
from .events import Events, as_times, is_stamped

_ON_FAMILIES = r",? or (a wider|another) family| Try another family\."  # there is no such choice


class Options(TypedDict, total=False):
    """What every method takes beside the times."""

    sequences: Any  # each event's sequence id
    ties: str
    threads: int | None


class Process:
    """The methods of `MMPP` that take data. Results are for the user's events, in their order."""

    rate: Floats
    unit: str | None

    def loglik(self, times: Any, *, block: int | None = None, **options: Unpack[Options]) -> float:
        """The log density of the gaps: the clock runs from a sequence's first event to its last.

        With `block`, the split-data likelihood: the gaps are cut into blocks of that many, and
        each block after the first starts from the stationary law at events.
        """
        block = None if block is None else whole_number(block, "block")
        return float(self._passes(times, options, block).loglik(self._batch(block)))

    def filter(self, times: Any, **options: Unpack[Options]) -> Any:
        """(n, states): the state's probabilities at each event, from it and earlier ones."""
        passes = self._passes(times, options)
        return passes.series.as_given(readings.filtered(passes, self._batch()))

    def smooth(self, times: Any, **options: Unpack[Options]) -> Any:
        """(n, states): the state's probabilities at each event, from its whole sequence."""
        passes = self._passes(times, options)
        return passes.series.as_given(states.probabilities(passes, self._batch(), both_ways=True))

    def decode(self, times: Any, **options: Unpack[Options]) -> Any:
        """(n,): the most probable states at the events, by Viterbi's algorithm."""
        passes = self._passes(times, options)
        return passes.series.as_given(states.best_path(passes, self._batch()))

    def regimes(self, times: Any, **options: Unpack[Options]) -> pd.DataFrame:
        """A row for each run of events in one decoded state: its state, start, end and events."""
        passes = self._passes(times, options)
        stays = regimes.stays(passes.series, states.best_path(passes, self._batch()))
        return stays.rename(columns={"steps": "events"})

    def intensity(
        self, times: Any, at: Any = 1000, *, sequence: Any = None, **options: Unpack[Options]
    ) -> pd.DataFrame:
        """The expected rate and each state's probability, given all the events of one `sequence`.

        `at` holds times from its first event to its last, or says how many to space evenly.
        """
        events = self._events(times, options)
        rows = events.span(sequence)
        own = events.times_of(rows)
        first, last = own[0], own[-1]
        if np.ndim(at) == 0:
            at = first + np.linspace(0, 1, whole_number(at, "at")) * pd.Index([last - first] * at)
        elif (at := as_times(at)).dtype.kind.replace("i", "f") != own.dtype.kind.replace("i", "f"):
            raise ValueError(f"`at` must hold times of the events' kind, such as {first}.")
        elif bool(getattr(at, "tz", None)) != bool(getattr(own, "tz", None)):
            raise ValueError("Only one of `at` and the events has a time zone. Give both one.")
        elif at.min() < first or at.max() > last:
            raise ValueError(f"The events run from {first} to {last}. Keep `at` within that.")
        passes = self._passes(events, options)
        shares = readings.between(passes, self._batch(), rows, events.elapsed(at, first))
        table = pd.DataFrame(shares, at.rename(own.name)).add_prefix("p")
        table.insert(0, "intensity", shares @ self.rate)
        return table

    def residuals(self, times: Any, *, seed: Seed = 0, **options: Unpack[Options]) -> Any:
        """(n,): how long each event was in coming, on the normal scale; NaN for a first one.

        Under the true model they are independent and standard normal. `seed` places any ties.
        """
        passes = self._passes(times, options)
        return passes.series.by_column(self._residuals(passes, seed))

    def check(self, times: Any, *, seed: Seed = 0, **options: Unpack[Options]) -> checks.Check:
        """Test the `residuals`, and say in words what the model misses."""
        passes = self._passes(times, options)
        found = checks.check(passes.series, self._residuals(passes, seed))
        return replace(found, sentences=[re.sub(_ON_FAMILIES, "", s) for s in found.sentences])

    def _events(self, times: Any, options: Options) -> Events:
        """`times` may have been read already."""
        if unknown := options.keys() - Options.__optional_keys__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"There is no option {min(unknown)!r}. The data's options are {known}.")
        if isinstance(times, Events):
            return times
        events = Events.of(times, options.get("sequences"), self.unit, options.get("ties", "auto"))
        if self.unit is None and is_stamped(events.times):
            raise ValueError(
                "These times are dates or durations, but the model's rates have no unit. Pass "
                'numbers, or give the model a unit, such as unit="day".'
            )
        return events

    def _passes(self, times: Any, options: Options, block: int | None = None) -> Passes:
        return Passes(self._events(times, options), block, Threads(options.get("threads")))

    def _batch(self, block: int | None = None) -> Batch:
        raise NotImplementedError

    def _residuals(self, passes: Passes, seed: Seed) -> Floats:
        return readings.residuals(passes, self._batch(), np.random.default_rng(seed))[None]
