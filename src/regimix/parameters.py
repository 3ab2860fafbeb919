"""What the layers tell each other about a parameter."""

import math
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .arrays import Floats

# An estimate can reach the ends of its range, unless it is positive. "unit" is from 0 to 1.
Support = Literal["real", "positive", "nonnegative", "probability", "unit"]
_RANGES = {"real": (-math.inf, math.inf), "probability": (0.0, 1.0), "unit": (0.0, 1.0)}


@dataclass(frozen=True)
class Parameter:
    """One number of a model, such as `transition[0,1]`.

    Probabilities that share a `kind` and a `state` sum to 1.
    """

    kind: str
    support: Support
    state: int | None = None
    key: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None  # in place of the support's own range
    period: float = math.inf  # an angle's

    @property
    def name(self) -> str:
        index = self.key if self.state is None else (str(self.state), *self.key)
        return f"{self.kind}[{','.join(index)}]" if index else self.kind

    @property
    def is_closed(self) -> bool:
        """Whether an estimate can reach a bound."""
        return self.support not in ("real", "positive")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.limits or _RANGES.get(self.support, (0.0, math.inf))


def bounds_of(parameters: Sequence[Parameter]) -> tuple[Floats, Floats]:
    low, high = np.array([parameter.bounds for parameter in parameters]).reshape(-1, 2).T
    return low, high


def checked(values: Any, kind: str, support: Support, ndim: int) -> Floats:
    """A user's values as a new array, or an error that names the first bad one."""
    try:
        array = np.array(values, dtype=float, ndmin=ndim)
    except (TypeError, ValueError):
        raise ValueError(f"{kind} must hold numbers, in rows of equal length.") from None
    if array.ndim != ndim or not array.size:
        raise ValueError(f"{kind} must have {ndim} dimension(s), but its shape is {array.shape}.")
    inside = {"real": True, "positive": array > 0}.get(support, array >= 0) & np.isfinite(array)
    inside &= (array <= 1) | (support != "unit")
    if not inside.all():
        index = np.argwhere(~inside)[0]
        rules = {"real": "finite", "positive": "above 0", "unit": "from 0 to 1"}
        rule = rules.get(support, "0 or more")
        place = ",".join(map(str, index))
        raise ValueError(f"{kind}[{place}] is {array[tuple(index)]}, but it must be {rule}.")
    if support == "probability":
        sums = array.sum(axis=-1, keepdims=True)
        error = abs(sums - 1)
        if error.max() > 1e-5:  # allows for probabilities printed to six places
            what = f"Row {error.argmax()} of {kind}" if ndim > 1 else kind
            raise ValueError(f"{what} sums to {sums.flat[error.argmax()]:.6g}. Make it sum to 1.")
        array /= np.where(error > 1e-12, sums, 1.0)  # exact values survive saving and loading
    return array


def checked_level(level: float) -> float:
    if not 0 < level < 1:
        raise ValueError(f"level is {level}, but it must lie between 0 and 1, such as 0.95.")
    return level


def whole_number(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        shown = f"a {type(value).__name__}" if getattr(value, "ndim", 0) else reprlib.repr(value)
        raise ValueError(f"{name} must be a whole number from 1 up, such as 2, not {shown}.")
    return int(value)
