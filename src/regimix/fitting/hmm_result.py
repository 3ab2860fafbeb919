"""The result of fitting a hidden Markov model."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..calendar import index_times
from ..data import SIZES
from ..families.base import as_label
from ..models import HMM, horizon
from ..models.checks import Check
from ..models.forecasts import Predictive
from ..models.hidden_chain import Seed
from ..models.logits import LogitHMM
from ..models.series import Series
from ..models.stream import Stream
from ..parameters import whole_number
from ..stored import Stored, as_stored
from . import storage
from .effects import effects
from .result import Fit

_ABOUT_ROWS = ("sequences", "time", "step", "trials", "exposure", "data")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HMMFit(Fit):
    """With a `block`, `loglik` is the split-data log-likelihood.

    The methods that `HMM` has too take the same options, and work on the fitted data unless they
    are given `y`.
    """

    model: HMM
    data: Series | None = None
    block: int | None
    sequence_column: Hashable | None  # the name of the sequence ids, if they had one
    time_column: Hashable | None = None
    step: str | None = None  # from one time to the next, if the rows had times
    # The trials or exposure: one number for all rows, or else their column's name if it is known.
    sizes: dict[str, float | str | None] = field(default_factory=dict)

    def filter(self, y: Any = None, **options: Any) -> Any:
        """Each row's state probabilities, from that row and earlier ones."""
        return self._ask(self.model.filter, y, options)

    def smooth(self, y: Any = None, **options: Any) -> Any:
        """Each row's state probabilities, from its whole sequence."""
        return self._ask(self.model.smooth, y, options)

    def decode(self, y: Any = None, **options: Any) -> Any:
        """The most probable path of states."""
        return self._ask(self.model.decode, y, options)

    def regimes(self, y: Any = None, **options: Any) -> pd.DataFrame:
        """A row for each stay of the most probable path: its state, start, end and steps."""
        return self._ask(self.model.regimes, y, options)

    def sample_paths(self, n_paths: int = 1, y: Any = None, **options: Any) -> Any:
        """Whole paths of states, each drawn with its probability given the data."""
        return self._ask(self.model.sample_paths, y, options | {"n_paths": n_paths})

    def residuals(self, y: Any = None, **options: Any) -> Any:
        """How far each value lies from its forecast, on the normal scale."""
        return self._ask(self.model.residuals, y, options)

    def check(self, y: Any = None, **options: Any) -> Check:
        """Test the residuals, and say in words what the model misses."""
        return self._ask(self.model.check, y, options)

    def forecast(
        self, steps: int = 1, y: Any = None, *, level: float = 0.95, **options: Any
    ) -> pd.DataFrame:
        """A row per step: the mean, an interval and the states. Options are as in `predictive`."""
        return self.predictive(steps, y, **options).table(level)

    def predictive(
        self, steps: int = 1, y: Any = None, *, draws: int = 0, seed: Seed = 0, **options: Any
    ) -> Predictive:
        """Each step's full distribution. Some 200 `draws` add the estimates' own uncertainty."""
        if draws:
            horizon.checked_steps(steps, whole_number(draws, "draws") * self.model.n_states)
            options["models"] = self.draws(draws, seed)
        return self._ask(self.model.predictive, y, options | {"steps": steps, "seed": seed})

    def stream(self, y: Any = None, **options: Any) -> Stream:
        """A filter that carries on from the last row, one observation at a time."""
        return self._ask(self.model.stream, y, options)

    def effects(
        self,
        covariate: str | None = None,
        values: Any = None,
        *,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """What depends on a covariate, at some of its `values`: estimate, se, lower and upper.

        The other covariates are held `at` given values, or else at their typical ones.
        """
        return effects(self, covariate, values, at, level)

    @staticmethod
    def about(series: Series) -> dict[str, Any]:
        """The fields by which later data is read as this series was."""
        sizes = series.source[0].sizes
        return {
            "sequence_column": series.sequence_column,
            "time_column": series.time_column,
            "step": series.step,
            "sizes": {
                name: None if x.strides[0] else x[0].item()
                for name, x in sizes.items()
                if name in SIZES
            },
        }

    def _ask(self, method: Callable[..., Any], y: Any, options: dict[str, Any]) -> Any:
        if y is not None:
            y = as_stored(y) or y
            return method(y, **(options if isinstance(y, Series) else self._as_fitted(y, options)))
        if self.data is None:
            raise ValueError("A loaded fit does not hold its data. Pass the data as `y=`.")
        for name in options.keys() & _ABOUT_ROWS:
            raise ValueError(f"`{name}=` describes other data. Pass that as `y=`, or leave it out.")
        return method(self.data, **options)

    def _as_fitted(self, y: Any, options: dict[str, Any]) -> dict[str, Any]:
        """`options` for other data, with the fit's own step, trials and exposure by default, and
        its columns of ids and times if `y` or `data` has them."""
        roles = {"sequences": self.sequence_column, "time": self.time_column}
        for frame in (y, options.get("data", {})):
            names = list(getattr(frame, "columns", ()))
            options = {role: frame[name] for role, name in roles.items() if name in names} | options
        options = {name: value for name, value in options.items() if value is not None}
        for name, size in self.sizes.items():
            if name not in options and not isinstance(size, int | float):
                raise ValueError(f"The fit's rows each had their own {name}. Give `{name}=` too.")
            options.setdefault(name, size)
        first = y.read(slice(0, 1)) if isinstance(y, Stored) else y
        time = options.get("time", index_times(getattr(first, "index", None)))
        return options if time is None or time is False else {"step": self.step} | options

    def _measures(self) -> str:
        if self.block is None:
            return super()._measures()
        return f"Split-data log-likelihood {self.loglik:.4f} in blocks of {self.block}"

    def _saved(self) -> dict[str, Any]:
        return {
            "block": self.block,
            "sequence_column": as_label(self.sequence_column),
            "time_column": as_label(self.time_column),
            "step": self.step,
            "sizes": self.sizes,
        }

    @classmethod
    def _restored(cls, document: dict[str, Any]) -> dict[str, Any]:
        document = {"time_column": None, "step": None, "sizes": {}} | document  # as in version 1
        if document["sizes"].keys() - {"trials", "exposure"}:
            raise ValueError('"sizes" may hold only trials and exposure')
        return {
            "model": LogitHMM.from_description(document["hmm"]),
            "block": storage.typed(document, "block", int | None),
            "sequence_column": as_label(document["sequence_column"]),
            "time_column": as_label(document["time_column"]),
            "step": storage.typed(document, "step", str | None),
            "sizes": document["sizes"],
        }
