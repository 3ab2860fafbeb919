"""`--scheduler`: work on a Dask cluster that is already running."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from typer import Option

from .. import __version__
from .output import say

Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on the Dask cluster there, such as tcp://10.0.0.5:8786."),
]
_PATIENCE = 5  # seconds


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """A client that is given an address starts no dashboard, and listens on no port."""
    if address is None:
        yield
        return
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
        say("Note", ["The cluster has no workers yet. Waiting for one."])
    for place, found in (versions | {"the scheduler": client.run_on_scheduler(version)}).items():
        if found != __version__:
            has = f"regimix {found}" if found else "no regimix"
            raise ValueError(f"There is {has} on {place}. Install regimix {__version__} there.")
