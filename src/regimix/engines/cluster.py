"""Run tasks on the workers of a Dask cluster, and keep data there between them."""

import operator
import pickle
import sys
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any


@dataclass(frozen=True)
class Held:
    """A value on a worker, or the error that making it raised. Dask would log a raised one."""

    value: Any
    failed: bool = False
    size: int = 0

    def __sizeof__(self) -> int:
        """By this, Dask leaves large values where they are, and spills them to disk."""
        return self.size

    def opened(self) -> Any:
        if self.failed:
            raise self.value
        return self.value


@dataclass(frozen=True)
class Cluster:
    """Nothing is scattered, so Dask can make again whatever a dead worker held."""

    client: Any

    @classmethod
    def current(cls) -> "Cluster | None":
        """That of the program's `distributed.Client`, unless this is one of its workers."""
        if (distributed := sys.modules.get("distributed")) is None:
            return None
        if hasattr(distributed.worker.thread_state, "execution_state"):
            return None
        try:
            return cls(distributed.Client.current())
        except ValueError:
            return None

    @property
    def count(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def map(
        self, function: Callable[..., Any], *tasks: Sequence[Any]
    ) -> Generator[Any, None, None]:
        """In order. A task may be something that is held."""
        futures = self.hold(function, *tasks)
        for result in self.client.gather(futures):
            yield result.opened()

    def hold(self, function: Callable[..., Any], *tasks: Sequence[Any], size: int = 0) -> list[Any]:
        """As `map`, but each result, of about `size` bytes, stays on its worker."""
        import cloudpickle
        from distributed import Future

        if self.client.status != "running":
            raise ValueError(
                "The cluster that held this data has closed. Connect again, and pass the data; a "
                "fit can be redone quickly with `start=fit.model`."
            )
        # The function goes to each worker once, as bytes: Dask retries for ever what it cannot
        # unpickle. Boxes keep it from looking inside tuples.
        shared = self.client.submit(bytes, cloudpickle.dumps(function), pure=False)
        boxed = [[x if isinstance(x, Future) else Held(x) for x in each] for each in tasks]
        sizes = [size] * len(tasks[0])
        return self.client.map(_visit, [shared] * len(sizes), sizes, *boxed, pure=False)

    def load(self, tasks: Sequence[Any], size: int) -> list[Any]:
        """Hold the results of Dask collections, or of functions that take no arguments."""
        from dask import is_dask_collection

        if is_dask_collection(tasks[0]):
            return self.client.compute(list(tasks))
        return self.hold(operator.call, tasks, size=size)


def opened(value: Any) -> Any:
    return value.opened() if isinstance(value, Held) else value


_unpickled = lru_cache(maxsize=2)(pickle.loads)


def _visit(function: bytes, size: int, *arguments: Any) -> Held:
    try:
        return Held(_unpickled(function)(*map(opened, arguments)), size=size)
    except (MemoryError, OSError):  # these may pass, so they are Dask's to report
        raise
    except Exception as error:
        return Held(error, failed=True)
