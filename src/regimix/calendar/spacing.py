"""How many steps lie between one row and the next, and what to tell the user about it."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Integers
from . import clock
from .steps import Step

SLACK = 0.25  # of a step: months differ in length, clocks drift, and holidays shift a weekly date
_BIAS = 0.05
_MOST_ODD = 0.1  # the share of intervals that may miss even that, in times that still have a step
_SKIPS_PER_ROW, _SKIPS_BESIDES = 20, 10_000  # more than this is a wrong date, or several series
# What may follow a year in one number: its place value, and how far it counts.
_CODES = {"quarter": (10, 4), "week": (100, 53), "day": (1000, 366), "month": (100, 12)}
_CONSECUTIVE = 'pass step="row" if each row simply follows the one before'


@dataclass
class Spacing:
    """Interval i leads from times[i] to times[i + 1], which are in order within a sequence."""

    times: pd.Index
    order: Integers | None  # the user's row at each time, if they differ
    inside: Flags  # whether each interval lies within one sequence
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def measure(self, given: Step | None) -> tuple[Step | None, Integers | None]:
        """The step, unless there is none, and each time's place, unless no step is skipped."""
        ticks = clock.ticks(self.times)
        if (repeats := (ticks[1:] == ticks[:-1]) & self.inside).any():
            raise ValueError(
                f"A time is repeated: {self._ends(repeats.argmax())}. Drop or combine such rows, "
                f"tell separate series apart with `sequences=`, or {_CONSECUTIVE}."
            )
        step = given or Step.usual(self.times, self.inside)
        lengths = np.where(self.inside, step.between(self.times), 1.0)
        if (lengths == 1).all():
            return step, None
        if not given and self.times.dtype.kind in "if":
            self._refuse_codes()
        whole = np.maximum(np.rint(lengths), 1)
        # Errors that add up, as from two weeks for half a month, are no accident of the clock.
        biased = abs((lengths - whole).sum()) > _BIAS * whole.sum() + self._n_sequences
        if (odd := abs(lengths - whole) > (_BIAS if biased and not given else SLACK)).any():
            problem = (
                f"The times are irregular: {odd.sum():,} of {self.inside.sum():,} intervals are "
                f"not whole steps of {step.words}, first between {self._ends(odd.argmax())}."
            )
            if odd.sum() <= _MOST_ODD * self.inside.sum():
                self.warnings.append(f"{problem} They were rounded to whole steps.")
            elif given:
                raise ValueError(f"{problem} Resample, change `step`, or {_CONSECUTIVE}.")
            else:
                self.warnings.append(
                    f"{problem} Each row was taken as one step, however long. Resample, give "
                    f"`step`, or {_CONSECUTIVE}."
                )
                return None, None
        return step, self._places(step, whole)

    @property
    def _n_sequences(self) -> int:
        return 1 + int(np.count_nonzero(~self.inside))

    def _refuse_codes(self) -> None:
        """From 201552 to 201601 is one week, and from 2015.12 to 2016.01 is one month."""
        values = self.times.to_numpy()
        for noun, (scale, most) in _CODES.items():
            year, part = np.divmod(np.round(values * (scale if noun == "month" else 1), 6), scale)
            is_code = (
                (year >= 1700) & (year < 2200) & (part >= 1) & (part <= most) & (part % 1 == 0)
            )
            if (
                is_code.all()
                and np.ptp(part)
                and (turns := (np.diff(year) > 0) & self.inside).any()
            ):
                raise ValueError(
                    f"The times look like a year and a {noun}, which do not count up evenly: see "
                    f"{self._ends(turns.argmax())}. Give dates, or {_CONSECUTIVE}. If they are "
                    "plain numbers, give `step`."
                )

    def _places(self, step: Step, lengths: Floats) -> Integers | None:
        skipped, longest = float(lengths.sum()) - len(lengths), lengths.argmax()
        if not skipped:
            return None
        gaps = f"The times skip {skipped:,.0f} step{'s' * (skipped > 1)} of {step.words}"
        where = f"The longest gap, of {lengths[longest] - 1:,.0f}, is between {self._ends(longest)}"
        if skipped > _SKIPS_PER_ROW * len(self.times) + _SKIPS_BESIDES:
            raise ValueError(
                f"{gaps}, too many for {len(self.times):,} rows. {where}. Correct a wrong time, "
                f"split the series with `sequences=`, or {_CONSECUTIVE}."
            )
        alone = not np.pad(self.inside, 1)[[longest, longest + 2]].all()
        usual_span = (lengths.sum() - lengths[longest]) / self._n_sequences
        if alone and lengths[longest] > max(usual_span, _SKIPS_PER_ROW):
            self.warnings.append(
                f"A time lies far from all the others: check {self._ends(longest)}."
            )
        self.notes.append(f"{gaps}, taken as missing. {where}.")
        return np.concatenate([[0], lengths.astype(np.intp).cumsum()])

    def _ends(self, interval: np.intp) -> str:
        pair = interval + np.arange(2)
        rows = pair if self.order is None else self.order[pair]
        times = self.times[pair].astype(str)
        return " and ".join(f"{t} (row {row + 1})" for t, row in zip(times, rows, strict=True))
