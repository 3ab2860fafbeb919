"""The Markov-modulated Poisson process as a value."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Floats, Integers
from ...data import suggestion
from ...parameters import Parameter, checked, whole_number
from .. import chain
from ..base import Model
from ..hidden_chain import Seed
from ..hmm import checked_initial
from ..sweep import Batch
from . import simulation
from .events import checked_unit
from .layout import LAWS, Layout, Rates, at_events
from .process import Process

_STARTS = {"stationary": ", stationary start", "at_events": ", stationary at events", None: ""}


@dataclass(frozen=True, init=False, eq=False, repr=False)
class MMPP(Process, Model):
    """A complete, immutable model. Events come at `rate[i]` while a hidden chain is in state i,
    and the chain switches from i to j at the rate `generator[i][j]`.

    `initial` is the law of the state at a sequence's first event: "stationary" (each state's share
    of the time), "at_events" (its share of the events), or a vector. `unit`, such as "hour", is
    what the rates are per; timestamps need one.

    Times may be numbers, dates or durations, in any order. pandas in gives pandas out. Methods that
    take times also take `sequences` (each event's id), `ties` and `threads`.
    """

    kind: ClassVar[str] = "mmpp"
    emission: Rates
    rate: Floats
    generator: Floats
    initial: Floats
    unit: str | None
    _law: str | None

    def __init__(
        self,
        rate: ArrayLike,
        generator: ArrayLike,
        initial: ArrayLike | str = "stationary",
        unit: str | None = None,
    ) -> None:
        emission = Rates(rate)
        if not emission.rate.any():
            raise ValueError("Every rate is 0, so there would be no events. Raise one.")
        generator, law = _checked_generator(generator, emission.n_states), None
        vars(self).update(emission=emission, rate=emission.rate, generator=generator)
        if not isinstance(initial, str):
            start = checked_initial(initial, emission.n_states)
        elif (law := initial) in LAWS:
            start = self.stationary if law == "stationary" else self._at_events
        else:
            raise ValueError(
                f"initial cannot be {law!r}. {suggestion(law, LAWS)} Or give a vector."
            )
        generator.flags.writeable = start.flags.writeable = False
        vars(self).update(initial=start, unit=checked_unit(unit), _law=law)

    def __repr__(self) -> str:
        usual = (("initial", "stationary"), ("unit", None))
        given = (item for item in self.describe().items() if item not in usual)
        return f"MMPP({', '.join(f'{name}={value!r}' for name, value in given)})"

    @property
    def n_states(self) -> int:
        return len(self.rate)

    @property
    def stationary(self) -> Floats:
        """The long-run share of time in each state. Raises ValueError if it is not unique."""
        return chain.stationary(self._switches)

    def simulate(self, n: int, seed: Seed = 0) -> tuple[Floats, Integers]:
        """Draw the times of `n` events, of which the first is at 0, and the state at each."""
        how = np.array([0, whole_number(n, "n")]), np.random.default_rng(seed)
        gaps, path = simulation.draw(self._switches, self.rate, self.initial, *how)
        return np.concatenate([[0.0], gaps[:-1].cumsum()]), path

    @property
    def title(self) -> str:
        states = f"{self.n_states} state{'s' * (self.n_states > 1)}"
        unit = f", rates per {self.unit}" if self.unit else ""
        return f"Markov-modulated Poisson process: {states}{_STARTS[self._law]}{unit}"

    @cached_property
    def layout(self) -> Layout:
        irreducible = bool(chain.recurrent_states(self._switches).all())
        return Layout(self.n_states, self._law, irreducible)

    @property
    def point(self) -> Floats:
        return self.layout.join(self.generator, self.rate, self.initial)

    @classmethod
    def at(cls, layout: Layout, point: Floats, unit: str | None) -> "MMPP":
        switches, rate, initial = layout.split(point)
        has_law = layout.law is not None and rate[chain.recurrent_states(switches)].any()
        return cls(rate, switches, str(layout.law) if has_law else initial, unit)

    def with_point(self, point: Floats) -> "MMPP":
        return self.at(self.layout, point, self.unit)

    def parameters(self) -> list[Parameter]:
        return self.layout.parameters()

    def derived_parameters(self) -> list[Parameter]:
        """Each state's mean dwell time and share of the time, and the long-run rate of events."""
        return [
            *(Parameter("dwell", "nonnegative", j) for j in range(self.n_states)),
            *(Parameter("stationary", "unit", j) for j in range(self.n_states)),
            Parameter("mean_rate", "nonnegative"),
        ]

    def derive(self, points: Floats) -> Floats:
        switches, rate, _ = self.layout.split(points)
        shares = chain.shares(switches / self.rate.max() + np.eye(self.n_states))
        return np.column_stack([chain.dwell_times(switches), shares, np.vecdot(shares, rate)])

    def describe(self) -> dict[str, Any]:
        return {
            "rate": self.rate.tolist(),
            "generator": self.generator.tolist(),
            "initial": self._law or self.initial.tolist(),
            "unit": self.unit,
        }

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "MMPP":
        return cls(*(description[name] for name in ("rate", "generator", "initial", "unit")))

    @property
    def _switches(self) -> Floats:
        return np.maximum(self.generator, 0.0)

    @property
    def _at_events(self) -> Floats:
        if not self.stationary @ self.rate:
            raise ValueError(
                "The chain ends in states with no events, so there is no stationary law at events. "
                "Give `initial` a vector, and no `block`."
            )
        return at_events(self.stationary, self.rate)

    def _batch(self, block: int | None = None) -> Batch:
        return self._restarting(self._at_events) if block else self._exact_batch

    @cached_property
    def _exact_batch(self) -> Batch:
        return self._restarting(self.initial)

    def _restarting(self, law: Floats) -> Batch:
        return self.layout.batch(self.point[None], np.array([[self.initial, law]]))


def _checked_generator(given: ArrayLike, r: int) -> Floats:
    """The diagonal may be left at 0. It is filled in, so that the rows sum to 0 exactly."""
    generator = checked(given, "generator", "real", 2)
    if generator.shape != (r, r):
        raise ValueError(f"There are {r} rates, so generator must be {r} by {r}.")
    switches = checked(generator - np.diag(generator.diagonal()), "generator", "nonnegative", 2)
    leaving, sums = switches.sum(axis=1), generator.sum(axis=1)
    wrong = (abs(sums) > 1e-4 * leaving) & generator.diagonal().any()  # allows for printed values
    if wrong.any():
        raise ValueError(
            f"Row {wrong.argmax()} of generator sums to {sums[wrong.argmax()]:.6g}. It holds "
            "rates, not probabilities: make each row sum to 0, or put 0 all along the diagonal."
        )
    return switches - np.diag(leaving)
