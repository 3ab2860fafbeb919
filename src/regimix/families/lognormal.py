"""Positive values whose logs are normal."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Floats
from ..data import Column
from ..parameters import Support
from .derived import derived
from .formulas import Formulas
from .laws import distribution
from .normal import Normal
from .univariate import require_positive


class LogNormal(Formulas):
    """Values whose logs are normal, with a mean `meanlog` and an sd `sdlog` in each state."""

    name = "lognormal"
    supports: ClassVar[dict[str, Support]] = {"meanlog": "real", "sdlog": "positive"}
    degree = 2
    meanlog: Floats
    sdlog: Floats

    log_density, score, hessian = Normal.log_density, Normal.score, Normal.hessian
    improve, collapsed, log_width = Normal.improve, Normal.collapsed, Normal.log_width

    def __init__(self, meanlog: ArrayLike, sdlog: ArrayLike) -> None:
        super().__init__(meanlog=meanlog, sdlog=sdlog)

    @staticmethod
    def transform(y: Array) -> list[Array]:
        return [derived(np.log, y)]

    @staticmethod
    def data_term(log_y: Any) -> Any:
        return -log_y

    @staticmethod
    def expectation(meanlog: Floats, sdlog: Floats) -> Floats:
        return np.exp(meanlog + sdlog**2 / 2)

    @staticmethod
    def draw(rng: np.random.Generator, meanlog: Floats, sdlog: Floats) -> Floats:
        return np.exp(Normal.draw(rng, meanlog, sdlog))

    @staticmethod
    def law(meanlog: Floats, sdlog: Floats) -> Any:
        return distribution("lognorm", sdlog, 0, np.exp(meanlog))

    @staticmethod
    def rough(y: Floats) -> tuple[Any, ...] | None:
        return Normal.rough(np.log(y))

    @staticmethod
    def check(column: Column) -> None:
        require_positive(column, "lognormal")
