"""The step from one time to the next: find it, measure times by it, and carry times on."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Integers
from . import clock

ROW = "row"  # in place of a step: each row follows the one before, whatever their times
_DAY = 86_400.0
_MONTH = 365.2425 / 12 * _DAY
_FIXED = {"D": _DAY, "h": 3600.0, "min": 60.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_MULTIPLES = {"W": (7, "D"), "Q": (3, "M"), "Y": (12, "M")}
_NOUNS = {"Y": "year", "Q": "quarter", "M": "month", "W": "week", "B": "business day", "D": "day"}
_NOUNS |= {"h": "hour", "min": "minute", "s": "second"}


@dataclass(frozen=True)
class Step:
    """`count` months ("M"), business days ("B"), units of fixed length, or plain numbers ("")."""

    count: int | float
    unit: str

    def __str__(self) -> str:
        count, unit = self._briefest()
        return unit if unit and count == 1 else f"{count}{unit}"

    @property
    def words(self) -> str:
        count, unit = self._briefest()
        noun = _NOUNS[unit] + "s" * (count != 1) if unit in _NOUNS else unit
        return f"{count} {noun}".rstrip()

    @classmethod
    def parse(cls, given: Any, times: pd.Index) -> "Step":
        text = str(given).strip()
        if times.dtype.kind in "if":
            if re.fullmatch(r"\d+\.?\d*(e[-+]\d\d)?", text) and float(text):
                return cls(int(text) if text.isdecimal() else float(text), "")
            units = "a number such as 1, as the times are numbers"
        else:
            known = [*"YQMWB"] * (times.dtype.kind != "m") + [*_FIXED]
            if found := re.fullmatch(rf"([1-9]\d{{0,11}})? ?({'|'.join(known)})", text):
                size, unit = _MULTIPLES.get(found[2], (1, found[2]))
                return cls(int(found[1] or 1) * size, unit)
            units = f"a unit ({', '.join(known)}) or a multiple such as 15min"
        raise ValueError(f'`step` cannot be "{text}". Give {units}, or step="row".')

    @classmethod
    def usual(cls, times: pd.Index, inside: Flags) -> "Step":
        """The shortest interval that is common, among those `inside` a sequence."""
        lengths = clock.intervals(clock.wall_clock(times))[inside]
        lengths = lengths[lengths > 0] if lengths.any() else clock.intervals(times)[inside]
        lengths = np.sort(lengths)
        short = lengths[(len(lengths) - 1) // 10]
        near = lengths[slice(*lengths.searchsorted([short, 1.4 * short]))]
        typical = float(near[(len(near) - 1) // 2])
        if times.dtype.kind == "i":
            return cls(int(typical), "")
        if times.dtype.kind == "f":
            return cls(float(f"{near.mean():.6g}"), "")
        months = round(typical / _MONTH)
        # Four months or years in a row never have one length, but four-week periods do.
        even = months not in (0, 48) and len(lengths) >= 4 and not (lengths % typical).any()
        if months and abs(typical - months * _MONTH) < 3.6 * _DAY and not even:
            return cls(months, "M") if times.dtype.kind != "m" else cls(round(typical / _DAY), "D")
        jitter = max(float(np.median(abs(near - typical))), typical * 1e-12)
        fitting = (u for u, size in _FIXED.items() if _rounding(typical, size) <= jitter)
        unit = next(fitting, "ns")
        step = cls(round(typical / _FIXED[unit]), unit)
        if step == cls(1, "D") and times.dtype.kind != "m" and clock.skips_weekends(times, inside):
            return cls(1, "B")
        return step

    def between(self, times: pd.Index) -> Floats:
        """(n - 1,): the steps from each time to the next, which are near whole if they suit."""
        if self.unit == "B":
            days = clock.dates(times)
            return np.busday_count(days[:-1], days[1:]) / self.count
        size = {"M": _MONTH, "": 1.0, **_FIXED}[self.unit]
        return clock.intervals(clock.wall_clock(times) if size >= _DAY else times) / (
            size * self.count
        )

    def after(self, last: pd.Index, ahead: Integers, examples: pd.Index) -> pd.Index:
        """The times `ahead` steps after `last`. `examples` show which day of a month is meant."""
        units = ahead * self.count
        if not self.unit:
            return last + units
        if self.unit not in ("M", "B", "D") or last.dtype.kind == "m":
            moved = clock.stamps(last) + units.astype(f"m8[{self.unit.replace('min', 'm')}]")
        else:
            days = clock.dates(last)
            if self.unit == "M":
                later = clock.in_months(days.astype("M8[M]") + units, clock.dates(examples))
            elif self.unit == "B":
                later = np.busday_offset(days, units, "backward")
            else:
                later = days + units
            moved = clock.wall_clock(last) + (later - days)
            if zone := getattr(last, "tz", None):
                moved = moved.tz_localize(zone, np.ones(len(moved), bool), "shift_forward")
        return moved.to_period(last.freq) if isinstance(last, pd.PeriodIndex) else moved

    def _briefest(self) -> tuple[int | float, str]:
        for name, (size, unit) in reversed(_MULTIPLES.items()):
            if unit == self.unit and not self.count % size:
                return self.count // size, name
        return self.count, self.unit


def _rounding(length: float, size: float) -> float:
    return abs(length - max(round(length / size), 1) * size)
