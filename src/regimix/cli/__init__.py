"""The `regimix` command. Commands import the library when they run, so that help comes at once."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from .. import __version__, datasets
from .assembly import command
from .decode import decode
from .forecast import forecast
from .hmm import hmm
from .image import image
from .interrupt import stopping_at_once
from .mixture import mixture
from .mmpp import mmpp
from .simulate import simulate
from .spelling import respelled


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"regimix {__version__}")
        raise typer.Exit


def _regimix(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Fit hidden Markov models and grouped mixtures, with honest uncertainty.

    \b
    Try:
      regimix example > earthquakes.csv
      regimix hmm earthquakes.csv --column count --family poisson --states 2
    """


def example() -> None:
    """Print yearly earthquake counts as CSV, to try things on.

    They count the world's earthquakes of magnitude 7 or more. Credit: US Geological Survey.
    """
    print(datasets.EARTHQUAKES.read_text(), end="")


def _app(commands: list[Callable[..., None]]) -> typer.Typer:
    app = typer.Typer(
        callback=_regimix,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for each in commands:
        app.command()(each)
    return app


_FUNCTIONS: list[Callable[..., None]] = [hmm, mixture, image, mmpp, decode, forecast, simulate]
_COMMANDS = [*map(command, _FUNCTIONS), example]
app = _app(_COMMANDS)


def main() -> None:
    # Typer would build the options of every command, so it gets only the one that is named.
    named = [each for each in _COMMANDS if [each.__name__] == sys.argv[1:2]]
    try:
        with stopping_at_once():
            (_app(named) if named else app)(prog_name="regimix")
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except ValueError as error:
        problem = respelled(str(error))
    except MemoryError:
        problem = "There is not enough memory. Use fewer rows or fewer states."
    else:
        return
    print(f"Error: {problem}", file=sys.stderr)
    sys.exit(2)
