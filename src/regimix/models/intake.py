"""Take in a series with its options, whether its rows are in memory or stored."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..data import SIZES, Column, as_columns
from ..engines import Threads
from ..families import Family
from ..stored import Origin, Shares, Table, as_stored
from .blocks import OVERLAP
from .series import Series
from .survey import DisorderError, survey

_IN_ORDER = (
    "Store each sequence's rows together and in time order, with a row for every step. "
    "To ignore the times, pass time=False."
)


@dataclass(frozen=True)
class Intake:
    columns: list[Column]  # all the rows, or else a digest of the `stored` ones
    options: Mapping[str, Any]
    stored: Series | None = None
    origin: Origin | None = None

    @classmethod
    def of(
        cls, y: Any, options: Mapping[str, Any], family: Any = None, has_formulas: bool = False
    ) -> "Intake":
        """`family` is a model's, or as `fit_hmm` takes it. Stored rows are loaded only if they are
        few, or if they cannot be streamed."""
        by_row = {name: options.get(name) for name in (*SIZES, "sequences", "time")}
        if has_formulas:
            by_row["data"] = as_stored(options.get("data"))
        shares = Shares.of(
            y if has_formulas else _narrowed(y, family),
            Threads(options.get("threads")),
            OVERLAP,
            **by_row,
        )
        if shares is None:
            return cls(as_columns(y, *map(options.get, SIZES)), options)
        need, remedy = "A model with formulas", "Use fewer rows, or load them yourself."
        if not (shares.is_small or has_formulas):
            try:
                series = survey(shares, options.get("step"), partial(_is_label, _labelled(family)))
                return cls(series.source, options, series, shares.origin)
            except DisorderError as error:
                need, remedy = str(error), _IN_ORDER
        options = {**options, **shares.whole(need, remedy)}
        return cls(as_columns(options["y"], *map(options.get, SIZES)), options, None, shares.origin)

    def arranged(self, family: Family) -> Series:
        """With no `columns` yet."""
        order = map(self.options.get, ("sequences", "time", "step"))
        series = self.stored or Series.arranged(family.pick(self.columns), *order)
        return series if self.origin is None else replace(series, origin=self.origin)

    def series(self, family: Family) -> Series:
        return self.arranged(family).encoded(family)


def _narrowed(y: Any, family: Any) -> Any:
    """A stored table without the columns that the family passes over."""
    if not isinstance(table := as_stored(y), Table):
        return y
    keys = family.columns if isinstance(family, Family) else family
    keys = () if isinstance(keys, str) or not isinstance(keys, Iterable) else keys
    names = [name for key in keys for name in (key if isinstance(key, tuple) else [key])]
    return table[[*dict.fromkeys(names)]] if names and {*names} <= {*table.columns} else table


def _labelled(family: Any) -> Any:
    """Names are looked up here, as a worker may not know a user's own family."""
    if isinstance(family, Mapping):
        return {key: _labelled(name) for key, name in family.items()}
    return isinstance(family, str) and Family.named(family).name == "categorical"


def _is_label(labelled: Any, name: Hashable) -> bool:
    if isinstance(labelled, Mapping):  # unnamed columns may be matched by their order instead
        return bool(labelled.get(name, any(labelled.values())))
    return bool(labelled)
