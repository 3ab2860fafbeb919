"""Run `portable` kernels on a CUDA card. Importing this needs the `cuda` extra."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import cupy
import numpy as np
from numba_cuda_mlir import cuda

from ..vector_math import LANES
from . import numbers

# Powers of 2, as `numbers` requires. THREADS fills the largest cards, and is the same on all.
THREADS, _BLOCK = 1 << 18, 128
_PRIVATE_CELLS = 1 << 26  # fewer threads run if their copies of an array would take more


def launch(function: Callable[..., None], arguments: Sequence[Any], joins: dict[int, str]) -> None:
    """NumPy arrays are sent to the card. Those that `joins` names by position come back."""
    cells = max((arguments[n].size // LANES for n in joins), default=1)
    threads = min(THREADS, max(1 << int(math.log2(_PRIVATE_CELLS / cells)), _BLOCK))
    sent = [
        _private(argument, joins[n], threads) if n in joins else _sent(argument)
        for n, argument in enumerate(arguments)
    ]
    compiled(function)[threads // _BLOCK, _BLOCK](*sent)
    for n, how in joins.items():
        if how != "dropped":
            joined = _folded(_folded(sent[n], _BLOCK, how).get(), LANES, how)
            {"sum": np.add, "min": np.minimum}[how](arguments[n], joined, out=arguments[n])


@cache
def compiled(function: Callable[..., None]) -> Any:
    numbers.catch_up()
    return cuda.jit(function, annotations_as_signatures=False)


def _sent(argument: Any) -> Any:
    return cupy.asarray(argument, order="C") if isinstance(argument, np.ndarray) else argument


def _private(array: Any, how: str, threads: int) -> Any:
    shape = *array.shape[:-1], threads
    return (
        cupy.empty(shape) if how == "dropped" else cupy.full(shape, np.inf if how == "min" else 0.0)
    )


def _folded(copies: Any, width: int, how: str) -> Any:
    """A thread's lane is its number modulo 16, which folding keeps."""
    return getattr(copies.reshape(*copies.shape[:-1], -1, width), how)(axis=-2)
