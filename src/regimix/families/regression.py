"""Any family of compiled formulas, with parameters that depend on covariates."""

import copy
from collections.abc import Container, Mapping
from typing import Any, Self

import numpy as np

from ..arrays import Array, Flags, Floats, Integers
from ..covariates import Coefficient, Design
from ..covariates.coefficients import origins, shifted
from ..data import Column, Sizes
from ..kernels import predictors
from ..kernels.memory import scratch, spread
from ..kernels.vector_math import LANES
from ..parameters import checked
from . import links
from .base import Family
from .formulas import Formulas
from .laws import Law
from .regression_step import RegressionStep

_MOST_UNEVEN = 8.0  # a spread that changes faster is closing in on the outermost rows
_ROUNDING = 64  # a sum of several terms is this much less exact than one number


class Regression(Family):
    """A parameter with a formula is a linear predictor, through a log or logit if it is bounded.

    In the table, its coefficients stand in its place. The encoded columns are the base family's
    and then the formulas' terms, which a column's `sizes` hold under each formula's text.
    """

    base: Formulas  # gives the form
    formulas: dict[str, Design]
    discrete: bool
    owner: Integers  # each entry's parameter in the base family
    _source: Integers  # its term, counted among the formulas' columns; -1 for a constant
    _links: Integers
    _step: RegressionStep

    def __init__(self, base: Formulas, formulas: Mapping[str, Design], table: Floats) -> None:
        designs = {design.formula: design for design in formulas.values()}
        counts = [len(design.varying) for design in designs.values()]
        firsts = dict(zip(designs, np.cumsum([0, *counts]).tolist(), strict=False))
        entries, owner, source, used = [], [], [], []
        for m, entry in enumerate(base.entries):
            design, link = formulas.get(entry.kind), links.link_of(entry)
            used.append(predictors.LINKS.index(link if design else "identity"))
            for n, term in enumerate(design.terms if design else [""]):
                place = n - design.has_intercept if design else -1
                source.append(firsts[design.formula] + place if design and place >= 0 else -1)
                owner.append(m)
                entries.append(
                    Coefficient(entry.kind, "real", key=(term,), design=design, link=link)
                    if design
                    else entry
                )
        step = RegressionStep(base, formulas, np.array(owner), np.zeros(len(owner)))
        super().__init__(
            np.array(table, dtype=float),
            entries,
            name=base.name,
            takes=base.takes,
            discrete=base.discrete,
            n_encoded=base.n_encoded + sum(counts),
            n_extra=base.n_extra + len(step.pairs),
            base=base,
            formulas=dict(formulas),
            owner=np.array(owner),
            _source=np.array(source),
            _links=np.array(used),
            _step=step,
        )

    def __repr__(self) -> str:
        kinds = (entry.kind for entry in self.base.entries)
        values = ", ".join(f"{kind}={getattr(self, kind).tolist()}" for kind in kinds)
        return f"{type(self.base).__name__}({values}, formulas={self.formulas})"

    def __getattr__(self, kind: str) -> Floats:
        """A parameter's value in each state, or its coefficients, (states, terms)."""
        cells = [n for n, entry in enumerate(vars(self).get("entries", ())) if entry.kind == kind]
        if not cells:
            raise AttributeError(f"A family with formulas has no {kind!r}.")
        return self.table[:, cells if kind in self.formulas else cells[0]]

    @property
    def origin(self) -> Floats:
        """Where each coefficient's term is measured from: 0, except in a fit."""
        return self._step.origin

    @classmethod
    def flat(cls, base: Formulas, formulas: Mapping[str, Design]) -> Self:
        """`base` itself, as far as the formulas can give a constant."""
        parts = [
            links.to_link(links.link_of(entry), values) * formulas[entry.kind].constant
            if entry.kind in formulas
            else values
            for entry, values in zip(base.entries, base.table.T[..., None], strict=True)
        ]
        return cls(base.with_table(base.table[:1]), formulas, np.hstack(parts))

    @classmethod
    def restored(cls, kind: Any, description: dict[str, Any]) -> Self:
        base, described = kind(**description["base"]), description["formulas"]
        formulas = {name: Design.from_description(design) for name, design in described.items()}
        if not isinstance(base, Formulas) or formulas.keys() - base.supports.keys():
            raise ValueError(f'"{base.name}" takes no formulas for {list(formulas)}')
        family = cls(base, formulas, checked(description["table"], "table", "real", 2))
        if family.table.shape[1] != len(family.entries):
            raise ValueError(f'"table" must have {len(family.entries)} columns')
        for entry, values in zip(family.entries, family.table.T, strict=True):
            checked(values, entry.kind, entry.support, 1)
        return family

    @classmethod
    def pooled(cls, columns: list[Column]) -> Self:
        raise NotImplementedError("A regression starts from its base family: see `flat`.")

    def arguments(self) -> dict[str, Any]:
        formulas = {kind: design.describe() for kind, design in self.formulas.items()}
        return {"base": self.base.arguments(), "formulas": formulas, "table": self.table.tolist()}

    def centred(self, formulas: Container[str]) -> Self:
        """The same laws, with the terms of these formulas alone measured from their means."""
        other, origin = copy.copy(self), origins(self.entries, formulas)
        vars(other).update(
            _step=RegressionStep(self.base, self.formulas, self.owner, origin),
            table=shifted(self.entries, origin - self.origin, self.table),
        )
        return other

    def tidied(self, table: Floats) -> Floats:
        """Only a parameter with no formula may be wrapped."""
        plain = [entry.kind not in self.formulas for entry in self.entries]
        return np.where(plain, self.base.tidied(self.typical(table))[:, self.owner], table)

    def typical(self, tables: Floats) -> Floats:
        """The base family's tables where every term is at its mean."""
        return self._natural(tables @ self._step.at_mean)

    def row_tables(self, sizes: Sizes, tables: Floats | None = None) -> Floats:
        """(rows, r, k): the base family's table at each row, or else `tables`' (rows, r, K)."""
        blocks = self._terms(sizes)
        terms = np.concatenate([*blocks, np.ones_like(blocks[0][..., :1])], axis=-1)
        terms = terms[..., self._source] - self.origin
        terms = terms[:, None] if terms.ndim == 2 else terms  # a forecast's may differ by state
        return self._natural(
            (terms * (self.table if tables is None else tables)) @ self._step.owned
        )

    def encode(self, columns: list[Column]) -> list[Array]:
        terms = (x for block in self._terms(columns[0].sizes) for x in block.T)
        return [*self.base.encode(columns), *terms]

    def sizes_in(self, encoded: list[Array]) -> Sizes:
        own, terms = encoded[: -self._n_terms], iter(encoded[-self._n_terms :])
        sizes = self.base.sizes_in(own)
        for formula, design in self._designs.items():
            sizes[formula] = np.column_stack([next(terms) for _ in design.varying])
        return sizes

    def redraw(
        self, states: Integers, encoded: list[Array], rng: np.random.Generator
    ) -> list[Array]:
        drawn = self._by_row(states, self.sizes_in(encoded))
        fresh = drawn.redraw(np.arange(len(states)), encoded[: -self._n_terms], rng)
        return [*fresh, *encoded[-self._n_terms :]]

    def _sample(self, states: Integers, rng: np.random.Generator, sizes: Sizes) -> Any:
        return self._by_row(states, sizes)._sample(np.arange(len(states)), rng, sizes)

    def _marginals(self, sizes: Sizes) -> list[Law]:
        """Without the rows' terms, they are the laws where every term is at its mean."""
        if self._designs.keys() - sizes.keys():
            return self.base.with_table(self.typical(self.table))._marginals(sizes)
        return [self.base.law_at(sizes, *np.moveaxis(self.row_tables(sizes), -1, 0))]

    def data_terms(self, columns: Any) -> Floats:
        return self.base.data_terms(columns[: -self._n_terms])

    def constant(self, columns: list[Array]) -> float:
        return self.base.constant(columns[: -self._n_terms])

    def location(self, tables: Floats) -> Floats:
        return self.base.location(self.typical(tables))

    def log_width(self, tables: Floats) -> Floats:
        return self.base.log_width(self.typical(tables)) - self._step.unevenness(tables)

    def collapsed(self, tables: Floats) -> Flags:
        """A spread is judged beside the size of the terms that its mean is made of."""
        typical = self.typical(tables)
        if self.base.entries[0].support == "real":
            typical[..., 0] = _ROUNDING * (abs(tables) @ self._step.reach)
        return self.base.collapsed(typical) | (self._step.unevenness(tables) > _MOST_UNEVEN)

    def coverage(self, values: Floats, weights: Floats) -> Floats:
        return self.base.coverage(values[: -self._n_terms], weights)[:, self.owner]

    def em_step(self, tables: Floats, means: Floats) -> Floats:
        return self._step.better(tables, self.typical(tables), means)

    def prepare(self, tables: Floats) -> Floats:
        return spread(tables)

    def add_log_density(self, prepared: Floats, values: Floats, out: Floats, first: bool) -> None:
        ready, _ = self._predicted(prepared, values)
        kernel = predictors.adding(type(self.base).log_density, *self._arity(ready, values))
        kernel(ready, values, out, first)

    def totals(self, prepared: Floats, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        sums = self._summed(prepared, values, weights, self._step.pairs, exact=False)
        return sums[:, :-1], sums[:, -1:].repeat(sums.shape[1] - 1, axis=1)

    def scores(self, prepared: Floats, values: Floats) -> Floats:
        out = scratch("scores", len(prepared), len(self.entries), *values.shape[1:])
        self._derive(prepared, values, np.empty((0, 1, LANES)), self._step.pairs, False, out)
        return out

    def curvature(self, prepared: Floats, values: Floats, weights: Floats) -> Floats:
        a, b = np.tril_indices(len(self.entries))
        sums = self._summed(prepared, values, weights, np.column_stack([a, b]), exact=True)
        out = np.empty((len(weights), len(self.entries), len(self.entries)))
        out[:, a, b] = out[:, b, a] = sums[:, -1 - len(a) : -1].sum(axis=-1)
        return out

    @property
    def _designs(self) -> dict[str, Design]:
        return {design.formula: design for design in self.formulas.values()}

    @property
    def _n_terms(self) -> int:
        return self.n_encoded - self.base.n_encoded

    def _terms(self, sizes: Sizes) -> list[Floats]:
        if absent := self._designs.keys() - sizes.keys():
            raise ValueError(f'The formula "{min(absent)}" needs its covariates, as `data=`.')
        return [sizes[formula] for formula in self._designs]

    def _natural(self, sums: Floats) -> Floats:
        """The base family's parameters, in place of their predictors."""
        for m in self._links.nonzero()[0]:
            sums[..., m] = links.from_link(predictors.LINKS[self._links[m]], sums[..., m])
        return sums

    def _by_row(self, states: Integers, sizes: Sizes) -> Formulas:
        """A family with a state for each row. A row with no terms is drawn too, and dropped."""
        tables = self.row_tables(sizes, self.table[states, None])[:, 0]
        return self.base.with_table(np.where(np.isnan(tables), self.base.table, tables))

    def _reading(self, values: Floats) -> tuple[Any, ...]:
        return values[-self._n_terms :], self._source, self.origin, self.owner, self._links

    def _predicted(self, prepared: Floats, values: Floats) -> tuple[Floats, Floats]:
        """Each row's parameters as the base family's formulas take them, and as they are."""
        r, k = len(prepared), len(self._links)
        natural = scratch("predicted", r, values.shape[1], k, LANES)
        terms = scratch("terms", len(self.entries), LANES)
        predictors.predict(prepared, *self._reading(values), terms, natural)
        if type(self.base).prepare is Formulas.prepare:
            return natural, natural
        ready = self.base.prepare(natural.reshape(-1, k, LANES).transpose(2, 0, 1))
        return ready.reshape(r, values.shape[1], -1, LANES), natural

    def _arity(self, ready: Floats, values: Floats) -> tuple[int, int, int]:
        return self.base.arity(ready[0], values[: -self._n_terms])

    def _summed(
        self, prepared: Floats, values: Floats, weights: Floats, pairs: Integers, exact: bool
    ) -> Floats:
        n_sums = len(self.entries) + self.base.n_extra + len(pairs) + 1
        out = np.zeros((len(prepared), n_sums, 1, LANES))
        self._derive(prepared, values, weights, pairs, exact, out)
        return out[:, :, 0]

    def _derive(self, prepared: Floats, values: Floats, *rest: Any) -> None:
        (ready, natural), base, k = self._predicted(prepared, values), type(self.base), self._links
        kernel = predictors.deriving(base.score, base.hessian, *self._arity(ready, values), len(k))
        work = scratch("terms", len(self.entries) + len(k) * (len(k) + 2), LANES)
        kernel(ready, natural, values, *self._reading(values), *rest[:-1], work, rest[-1])
