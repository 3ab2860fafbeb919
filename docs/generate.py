"""Write api.md and commands.md from the code's signatures, docstrings and help texts."""

import inspect
import re
import textwrap
from collections import Counter
from pathlib import Path

import typer

import regimix as rx
from regimix import cli
from regimix.families.base import Family
from regimix.fitting import HMMFit
from regimix.fitting.mixture import MixtureFit
from regimix.fitting.mmpp import MMPPFit
from regimix.fitting.nested import LikelihoodRatio
from regimix.models.checks import Check
from regimix.models.forecasts import Predictive
from regimix.models.stream import Stream
from regimix.stored.table import Table

RESULTS = HMMFit, MixtureFit, MMPPFit, Predictive, Check, Stream, LikelihoodRatio, Table
MODULES = rx.plots, rx.report, rx.imagery, rx.estimators

# Members by which the layers talk to each other. Any other without an underscore is public.
INTERNAL = """
    about at bounded class_index classified corner_fill data derive derived_parameters describe
    designs doubt driven driving emitting first_laws from_description is_mapped kind layout
    log_joint matrices n_values of_columns parameters paths point pooled posterior_of roots sent
    take task title touched trusted verdicts windows with_emission with_point
    GroupStatistics.family MMPP.emission Predictive.of Scene.read
"""

API = """# Python reference

<!-- Written by docs/generate.py. -->

After `import regimix as rx`. What is not listed here is internal, and may change.
The [guide](guide.md#read-the-result) explains a fit's attributes."""

COMMANDS = """# Command reference

<!-- Written by docs/generate.py. -->

Each command's `--help` has the same text, with examples. `regimix --version` gives the version.
The [guide](guide.md#the-command) describes the output, and [Files](files.md) what is read."""


def call(name, function):
    """`name(arguments)`, without types."""
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self" and parameter.name[0] != "_"
    ]
    return f"{name}{inspect.Signature(parameters)}".replace("'", '"')


def summary(thing):
    """The docstring's first paragraph. A dataclass that has none is given its signature."""
    text = " ".join((inspect.getdoc(thing) or "").split("\n\n")[0].split())
    return "" if text.startswith(f"{getattr(thing, '__name__', '')}(") else text


def table(header, rows):
    cells = [[cell.replace("|", r"\|") for cell in row] for row in [header, *rows]]
    first, *rest = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([first, "|---" * len(header) + "|", *rest])


def paragraphs(thing):
    """The whole docstring, with a list of arguments as a table."""
    for paragraph in inspect.getdoc(thing).split("\n\n") if summary(thing) else ():
        own = arguments(paragraph)
        same = [row for row in own if thing is not rx.fit_hmm and row in OF_FIT_HMM]
        yield (
            table(["Argument", "Meaning"], [r for r in own if r not in same]) if own else paragraph
        )
        if same:
            yield f"As for `fit_hmm`: {', '.join(name for name, _ in same)}."


def arguments(paragraph):
    lines = re.sub(r"\n +", " ", textwrap.dedent(paragraph.removeprefix("Args:\n")))
    return [(f"`{name}`", text) for name, text in re.findall(r"^([a-z_]+): (.*)", lines, re.M)]


OF_FIT_HMM = arguments(inspect.getdoc(rx.fit_hmm).partition("Args:\n")[2])


def members(cls, known=object):
    """Its public attributes and methods, less those that the class `known` has."""

    def names(of):
        return [*getattr(of, "__dataclass_fields__", ()), *sorted(dir(of))]

    attributes, rows = [], []
    for name in dict.fromkeys(names(cls)):
        hidden = {name, f"{cls.__name__}.{name}"} & set(INTERNAL.split())
        if name[0] == "_" or hidden or name in names(known):
            continue
        member = getattr(cls, name, None)
        if inspect.isfunction(member) or inspect.ismethod(member):
            rows.append((f"`{call(name, member)}`", summary(member)))
        elif hasattr(member, "__get__") and member.__doc__:
            rows.append((f"`{name}`", summary(member)))
        else:
            attributes.append(f"`{name}`")
    if attributes:
        yield textwrap.fill(f"Attributes: {', '.join(attributes)}.", 100)
    if rows:
        yield table(["Member", "Meaning"], rows)


def entry(thing, prefix="rx."):
    """A function, or a class that users construct."""
    yield f"### `{prefix}{thing.__name__}`"
    shown = textwrap.fill(call(thing.__name__, thing), 92, subsequent_indent="    ")
    yield textwrap.indent(shown, "    ")
    yield from paragraphs(thing)
    if inspect.isclass(thing):
        yield from members(thing)


def listed(things, prefix):
    rows = [(f"`{call(prefix + thing.__name__, thing)}`", summary(thing)) for thing in things]
    return table(["Name", "Meaning"], rows)


def api():
    public = [getattr(rx, name) for name in rx.__all__]
    classes = [thing for thing in public if inspect.isclass(thing)]
    families = [cls for cls in classes if issubclass(cls, Family)]
    yield API
    yield "## Functions"
    first = rx.fit_hmm, rx.fit_mixture, rx.fit_mmpp, rx.fit_custom, rx.map_fields
    for function in dict.fromkeys([*first, *filter(inspect.isfunction, public)]):
        yield from entry(function)
    yield from entry(rx.datasets.earthquakes, "rx.datasets.")

    yield "## Models"
    for cls in classes:
        if cls not in (*families, rx.Fit, rx.FitWarning):
            yield from entry(cls)

    yield "## Families"
    yield "A parameter is an attribute, with a value for each state. See [Families](families.md)."
    yield listed(families, "rx.")

    yield "## Results"
    for cls in (rx.Fit, *RESULTS, rx.imagery.FieldMap, rx.FitWarning):
        base = next(base for base in cls.__mro__[1:] if base in (rx.Fit, UserWarning, object))
        yield f"### `{'rx.' * (cls in classes)}{cls.__name__}`"
        yield from ["It has all the members of `Fit`."] * (base is rx.Fit)
        yield from paragraphs(cls)
        yield from members(cls, base)

    for module in MODULES:
        prefix = module.__name__.replace("regimix", "rx")
        things = [getattr(module, name) for name in module.__all__]
        yield f"## `{prefix}`"
        if module is rx.imagery:
            yield from entry(module.Scene, f"{prefix}.")
        else:
            yield listed(things, "")
    yield "Each has these members, which mean [what they do in hmmlearn](hmmlearn.md)."
    yield from members(rx.estimators.PoissonHMM.__base__)


def commands():
    found = typer.main.get_command(cli.app).commands
    rows = {name: [*map(described, command.params)] for name, command in found.items()}
    uses = Counter(row for own in rows.values() for row in own)
    shared = [row for row, count in uses.items() if count > 1 and row[0].startswith("`-")]
    yield COMMANDS
    for name, command in found.items():
        yield f"## `regimix {name}`"
        yield from (
            part for part in inspect.cleandoc(command.help).split("\n\n") if "\b" not in part
        )
        if rows[name]:
            yield table(["Argument", "Meaning"], [row for row in rows[name] if row not in shared])
            flags = [re.search(r"--[\w-]+", row[0])[0] for row in rows[name] if row in shared]
            yield f"[Shared options](#shared-options): `{'`, `'.join(flags)}`."
    yield "## Shared options"
    yield table(["Option", "Meaning"], shared)


def described(parameter):
    flags = ", ".join(flag for flag in parameter.opts if flag[0] == "-")
    default = parameter.default
    meaning = parameter.help + (f" Default: {default}." if default not in (None, False) else "")
    usage = " ".join(filter(None, [flags, parameter.metavar]))
    return f"`{usage}`", meaning


def pages():
    return {"api.md": "\n\n".join(api()) + "\n", "commands.md": "\n\n".join(commands()) + "\n"}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
