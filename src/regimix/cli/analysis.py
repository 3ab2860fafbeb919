"""What a fit over time can add: its regimes, a check of its residuals, and a forecast."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    import pandas as pd

    from ..fitting.hmm_result import HMMFit
    from ..fitting.mmpp import MMPPFit

Part = tuple[Any, str]  # for JSON, and as text
_LATEST = 20  # stays that the text shows


@dataclass(frozen=True)
class Analysis:
    regimes: Annotated[bool, Option("--regimes", help="List the decoded stays.")] = False
    check: Annotated[bool, Option("--check", help="Check the residuals, in words.")] = False

    def parts(
        self, fit: "HMMFit | MMPPFit", as_json: bool, seed: int, threads: int | None
    ) -> Iterator[tuple[str, Part]]:
        if self.regimes:
            yield "regimes", _regimes(fit, as_json, threads)
        if self.check:
            yield "check", _check(fit, seed, threads)


def _regimes(fit: "HMMFit | MMPPFit", as_json: bool, threads: int | None) -> Part:
    stays = fit.regimes(threads=threads)
    if fit.time_column is None:  # people count a file's rows from 1
        stays[["start", "end"]] += 1
    title = f"Regimes: {len(stays):,} stays on the most probable path"
    if not as_json and len(stays) > _LATEST:
        title += f". Here are the last {_LATEST}; --json lists all"
        stays = stays.tail(_LATEST)
    return _table(title, stays, as_json)


def _check(fit: "HMMFit | MMPPFit", seed: int, threads: int | None) -> Part:
    found = fit.check(seed=seed, threads=threads)
    facts = {"ok": found.ok, "sentences": found.sentences, "tests": found.tests.to_dict("records")}
    return facts, f"Residual check\n{found}"


def forecast_part(table: "pd.DataFrame", level: float, as_json: bool) -> Part:
    names = [f"{name}_" if name in table else name for name in table.index.names]
    title = f"Forecast, with {level * 100:g}% intervals"
    return _table(title, table.rename_axis(names).reset_index(), as_json)


def _table(title: str, table: "pd.DataFrame", as_json: bool) -> Part:
    from .writing import with_times_as_text

    table = with_times_as_text(table)
    if as_json:
        return table.to_dict("records"), ""
    chances = {name: "{:.3f}".format for name in table.filter(regex=r"^p\d+$|prob\[")}
    text = table.to_string(index=False, float_format="{:.6g}".format, formatters=chances)
    return None, f"{title}\n{text}"
