"""The one place that sets compiler options and owns the disk cache."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import caching, event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Callers supply every buffer, so kernels need no reference counting.
_OPTIONS = {"error_model": "numpy", "_nrt": False}

SHARED: list[Callable[..., Any]] = []  # for the compiler of a CUDA card, which is loaded later


def shared(function: Function) -> Function:
    """Let kernels call a plain function. Python can still call it, on NumPy arrays."""
    SHARED.append(function)
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, without the GIL, and keep the result on disk.

    It may close over constants and `shared` functions. Numba's cache would miss an edit to a
    callee in another file, so the name that it files the result under holds a digest of the
    sources and of the closure.
    """
    digest = _digest_of_kernels().copy()
    for value in (cell.cell_contents for cell in function.__closure__ or ()):
        if callable(value):
            digest.update(Path(inspect.getfile(value)).read_bytes())
        digest.update(getattr(value, "__qualname__", repr(value)).encode())
    function.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:12]}"
    compiled = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
    compiled._compilation_chain_init_hook = lambda: None  # seeks other packages' extensions
    with suppress(RuntimeError):  # no writable folder for the cache
        compiled._cache = _Cache(function)
    return compiled


def portable(large: str, **private: str) -> Callable[..., Callable[..., None]]:
    """A `kernel` that runs where its argument `large` lies: on the CPU or on a CUDA card.

    Its loop over tiles or steps is over `dealt(count)`. `private` names the small arrays that every
    round of that loop writes to. A card's threads each get a copy, and the copies are then joined
    by "sum" or "min", or are "dropped".
    """

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        on_cpu, names = kernel(function), list(inspect.signature(function).parameters)
        position, joins = names.index(large), {names.index(n): how for n, how in private.items()}

        def run(*arguments: Any) -> None:
            if isinstance(arguments[position], np.ndarray):
                return on_cpu(*arguments)
            from .cuda import launch

            return launch(function, arguments, joins)

        return run

    return decorate


@cache
def _digest_of_kernels() -> Any:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources)))


class _Entry(caching.CompileResultCacheImpl):  # type: ignore[misc]
    def reduce(self, result: Any) -> Any:
        """Without the callees' Python globals, which no kernel uses, and which may import SciPy."""
        *code, _environments = super().reduce(result)
        return *code, ()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's own would first set up the whole compiler, which takes longer than most fits."""

    _impl_class = _Entry

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once, when a kernel is not in the cache."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.given = True
            print("regimix: compiling for this machine, once for each part used.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
