"""`--scheduler`: work on a Dask cluster that is already running."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated, Any

from typer import Option

from .. import __version__
from .options import with_options

Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on the Dask cluster there, such as tcp://10.0.0.5:8786."),
]
_PATIENCE = 5  # seconds


def connects(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the option, and run it with that cluster's client as the current one."""

    def run(*, scheduler: Scheduler = None, **own: Any) -> None:
        with nullcontext() if scheduler is None else _connected(scheduler):
            command(**own)

    return with_options(command, run)


@contextmanager
def _connected(address: str) -> Iterator[None]:
    """A client that is given an address starts no dashboard, and listens on no port."""
    try:
        import distributed
    except ModuleNotFoundError:
        raise ValueError("--scheduler needs an extra. Run: pip install 'regimix[dask]'") from None
    try:
        if not address.strip():
            raise ValueError("it is empty")
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f'No Dask scheduler answers at "{address}" ({error}). Give the address that '
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    lost = distributed.CancelledError, distributed.KilledWorker, distributed.comm.CommClosedError
    logging.disable(logging.ERROR)  # Dask logs a traceback for what we say in a sentence
    try:
        with client.as_current():
            _check_workers(client)
            yield
    except Exception as error:
        if client.status != "running":
            raise ValueError(f'The scheduler at "{address}" has gone. See its log.') from None
        if isinstance(error, lost):
            raise ValueError(f"The cluster failed ({error!s:.200}). See its logs.") from None
        raise
    finally:
        client.close()
        logging.disable(logging.NOTSET)


def _check_workers(client: Any) -> None:
    def version() -> str | None:  # nested, so that it travels whole
        try:
            return __import__("regimix").__version__
        except ImportError:
            return None

    versions = client.run(version)
    if not versions:
        print("Note: The cluster has no workers yet. Waiting for one.", file=sys.stderr)
    for place, found in (versions | {"the scheduler": client.run_on_scheduler(version)}).items():
        if found != __version__:
            has = f"regimix {found}" if found else "no regimix"
            raise ValueError(f"There is {has} on {place}. Install regimix {__version__} there.")
