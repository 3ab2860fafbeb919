"""What every family offers to the models."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..arrays import Array, Flags, Floats, Integers
from ..data import SIZES, Column, Sizes, as_sizes, pieces, select
from ..parameters import Parameter
from . import names
from .laws import Law


class Family(ABC):
    """The law of an observation in each state. Instances are immutable.

    An instance holds a `table` (r, k): a row of k parameters for each of r states. Fitting
    tries many tables, so the methods below take them as arguments, in a batch (models, r, k).
    `values` are tiles (encoded columns, steps, 16), and `weights` are (r, steps, 16).
    """

    name: str
    takes: str | None = None  # "trials" or "exposure", if rows may differ in size
    # 1 if the log density less `data_terms` is affine in the encoded columns, and 2 if it is
    # quadratic. A group's count, mean and scatter of those columns are then sufficient.
    degree: int | None = None
    n_encoded: int  # how many columns `encode` gives, not counting any exposure
    portable = False  # whether its passes can run on a CUDA card
    n_extra = 0  # how many totals the EM step needs besides the score
    table: Floats
    entries: tuple[Parameter, ...]  # what the table's k columns are
    columns: tuple[Hashable, ...] | None  # the names of the data's columns, if they matter
    n_columns: int

    def __init__(
        self,
        table: Floats,
        entries: list[Parameter],
        n_columns: int = 1,
        columns: tuple[Hashable, ...] | None = None,
        **more: Any,
    ) -> None:
        table.flags.writeable = False
        more.setdefault("n_encoded", getattr(self, "n_encoded", n_columns))
        vars(self).update(
            more, table=table, entries=tuple(entries), n_columns=n_columns, columns=columns
        )

    def __init_subclass__(cls) -> None:
        names.register(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A {type(self).__name__} cannot be changed. Make a new one.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Family) and self.describe() == other.describe()

    def __hash__(self) -> int:
        return hash((self.name, self.entries))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments().items())
        return f"{type(self).__name__}({arguments})"

    @staticmethod
    def named(name: str) -> type["Family"]:
        return names.named(name)

    @property
    def n_states(self) -> int:
        return len(self.table)

    def parts(self) -> list["Family"]:
        """The families that make up this one."""
        return [self]

    def encoded_parts(self, encoded: Sequence[Array] | Floats) -> list[tuple["Family", slice]]:
        """The parts, each with its share of the `encoded` columns. Their tables may be stale."""
        return [(self, slice(0, len(encoded)))]

    def parameters(self, n_states: int) -> list[Parameter]:
        """The cells of a table, row by row."""
        states: list[dict[str, Any]] = [{"state": j} for j in range(n_states)]
        return [type(entry)(**vars(entry) | state) for state in states for entry in self.entries]

    def with_table(self, table: Floats) -> Self:
        other = copy.copy(self)
        vars(other)["table"] = np.array(self.tidied(np.asarray(table)))
        other.table.flags.writeable = False
        return other

    def tidied(self, table: Floats) -> Floats:
        """The usual table, if several give one law."""
        return table

    def describe(self) -> dict[str, Any]:
        """This family as plain lists and numbers, which `family_from` reverses."""
        return {"family": self.name, **self.arguments()}

    def pick(self, columns: list[Column]) -> list[Column]:
        """This family's columns, out of all the data's. A count in a row of no size is missing."""
        self._accepted(columns[0].sizes)
        if self.columns is not None:
            columns = select(columns, self.columns)
        require_columns(self.name, columns, self.n_columns)
        takes = (part.takes for part in self.parts() for _ in range(part.n_columns))
        return [_where_sized(*pair) for pair in zip(columns, takes, strict=True)]

    def data_terms(self, columns: Sequence[Array] | Floats) -> Floats:
        """The part of each row's log density that holds no parameter. Passes leave it out."""
        return np.zeros(())

    def constant(self, columns: list[Array]) -> float:
        """The sum of the `data_terms`."""
        terms = (self.data_terms([y[rows] for y in columns]) for rows in pieces(len(columns[0])))
        return math.fsum(piece.sum() for piece in terms)

    def sample(
        self,
        states: Integers,
        rng: np.random.Generator,
        trials: Any = None,
        exposure: Any = None,
        **terms: Floats,
    ) -> Any:
        """An observation for each of `states`. `terms` are as in a column's `sizes`."""
        sizes = self._accepted(as_sizes(trials, exposure, len(states)))
        return self._sample(states, rng, sizes | terms)

    def redraw(
        self, states: Integers, encoded: list[Array], rng: np.random.Generator
    ) -> list[Array]:
        """New encoded columns, with the gaps, trials and exposure of the old."""
        fresh = self._sample(states, rng, {}).reshape(len(states), -1).T
        return [np.where(np.isnan(old), np.nan, y) for old, y in zip(encoded, fresh, strict=True)]

    def marginals(self, trials: Any = None, exposure: Any = None, **terms: Floats) -> list[Law]:
        """The law of each of the data's columns."""
        return self._marginals(self._accepted(as_sizes(trials, exposure)) | terms)

    def collapsed(self, tables: Floats) -> Flags:
        """(models, r): whether a state has shrunk onto a point, where its density is unbounded."""
        return np.zeros(tables.shape[:-1], dtype=bool)

    def repaired(self, tables: Floats, fixed: Flags) -> Floats:
        """Valid tables near these, where `fixed` (r, k) entries have made them invalid."""
        return tables

    def coverage(self, values: Floats, weights: Floats) -> Floats:
        """(r, k): a cap on each entry's weight in `totals`, if rows can show only some entries."""
        return np.full((len(weights), len(self.entries)), np.inf)

    def log_width(self, tables: Floats) -> Floats:
        """(models, r): the log of each state's spread, if it can shrink around any few rows."""
        return np.zeros(tables.shape[:-1])

    def _accepted(self, sizes: Sizes) -> Sizes:
        for name in (sizes.keys() & SIZES) - {part.takes for part in self.parts()}:
            users = " or ".join(f'"{user}"' for user in names.taking(name))
            raise ValueError(f"`{name}=` is for {users}. Choose that family, or leave it out.")
        return sizes

    @classmethod
    @abstractmethod
    def pooled(cls, columns: list[Column]) -> Self:
        """A rough fit with one state. Refuses data that has no maximum."""

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments, as plain lists and numbers."""

    @abstractmethod
    def encode(self, columns: list[Column]) -> list[Array]:
        """Check the picked columns, and give them as numbers with NaN where missing."""

    @abstractmethod
    def location(self, tables: Floats) -> Floats:
        """(models, r): the mean of the first column, by which states are ordered."""

    @abstractmethod
    def _sample(self, states: Integers, rng: np.random.Generator, sizes: Sizes) -> Any: ...

    @abstractmethod
    def _marginals(self, sizes: Sizes) -> list[Law]: ...

    @abstractmethod
    def em_step(self, tables: Floats, means: Floats) -> Floats:
        """Better tables, given the `totals` at `tables`, each divided by its weight."""

    @abstractmethod
    def prepare(self, tables: Floats) -> Any:
        """Lay the tables out in lanes, once for a whole pass, for the four methods below."""

    @abstractmethod
    def add_log_density(self, prepared: Any, values: Floats, out: Floats, first: bool) -> None:
        """Add the log density to `out` (r, steps, 16), or overwrite it if `first`."""

    @abstractmethod
    def totals(self, prepared: Any, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The weighted score and any extra totals, and the weight of the rows behind each.

        Both are (r, k + n_extra, 16).
        """

    @abstractmethod
    def scores(self, prepared: Any, values: Floats) -> Floats:
        """Each row's score, (r, k, steps, 16), possibly in scratch memory."""

    @abstractmethod
    def curvature(self, prepared: Any, values: Floats, weights: Floats) -> Floats:
        """The weighted Hessian of the log density, (r, k, k), for a batch of one model."""

    def curvature_sums(
        self, prepared: Any, values: Floats, weights: Floats, totals: Floats
    ) -> tuple[Any, ...]:
        """Sums over rows from which the `curvature` follows. `totals` (r, k) is their score."""
        return (self.curvature(prepared, values, weights),)

    def curvature_from(self, prepared: Any, sums: Sequence[Any]) -> Floats:
        return sums[0]


def require_columns(family: str, columns: list[Column], count: int) -> None:
    if len(columns) != count:
        raise ValueError(
            f'The data has {len(columns)} column(s), but this "{family}" family describes {count}. '
            'Select the right ones, give a family per column in a dict, or use "mvnormal".'
        )


def thinned_then_whole(columns: list[Array]) -> Iterator[list[Array]]:
    """A rough fit seldom needs every row: try it on a few thousand first."""
    stride = (len(columns[0]) - 1) // 4096 + 1
    return ([column[::step] for column in columns] for step in sorted({stride, 1}, reverse=True))


def _where_sized(column: Column, size: str | None) -> Column:
    if size not in column.sizes or column.sizes[size].all():
        return column
    y = column.numbers().values
    return replace(column, values=np.where((y == 0) & (column.sizes[size] == 0), np.nan, y))


def as_label(value: Any) -> Hashable:
    """A category or column name in plain Python: 3.0 and np.int64(3) are both 3."""
    if isinstance(value, list | tuple):
        return tuple(as_label(part) for part in value)
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    return int(value) if isinstance(value, float) and value.is_integer() else value
