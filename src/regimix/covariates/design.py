"""A formula, with all that it learnt from its first data, as plain values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats
from ..data import pieces
from .expressions import MOST_TERMS, Input
from .syntax import INTERCEPT, parsed, require_few

_FAR = 3e6  # standard deviations
_MOST_LEARNT = 10 * MOST_TERMS  # knots and the like

Inputs = Mapping[Input, Floats | pd.Series]  # for the same rows, with nothing missing


class Variable(NamedTuple):
    """What is known of a column once its data is gone."""

    typical: Any  # its median, or its commonest label
    values: list[Any]  # its levels, or else its least and greatest
    has_levels: bool
    column: int | None = None  # its number among the observed columns, if it is one of them

    @property
    def dtype(self) -> type:
        return object if self.has_levels else float


class UnseenLevelError(Exception):
    """Its arguments are a factor, the position of its first unknown value, and that value."""


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    formula: str
    terms: tuple[str, ...]
    levels: dict[str, list[Any]]  # of each categorical factor
    states: dict[str, Any]  # of transforms such as `scale` and `bs`
    variables: dict[str, Variable]
    mean: Floats  # of the terms
    cov: Floats
    spread: Floats  # of the terms too, but with no regard for a few outliers

    def __repr__(self) -> str:
        return repr(self.formula)

    @property
    def inputs(self) -> list[Input]:
        return parsed(self.formula).inputs

    @property
    def feedback(self) -> list[int]:
        """The lags at which it reads the observations themselves."""
        return [one.lag for one in self.inputs if self.variables[one.name].column is not None]

    def bare_feedback(self) -> dict[int, Input] | None:
        """The `matrix` rows that are an observation itself; None if any is a function of one."""
        syntax = parsed(self.formula)
        fed = {one.term: one for one in self.inputs if self.variables[one.name].column is not None}
        for term, factors in syntax.terms.items():
            read = {one for factor in factors for one in syntax.factors[factor].inputs}
            if read & {*fed.values()} and term not in fed.keys() & self.terms:
                return None
        return {n: fed[term] for n, term in enumerate(self.varying) if term in fed}

    @property
    def varying(self) -> tuple[str, ...]:
        """The terms that a `matrix` holds: all but the intercept."""
        return self.terms[self.has_intercept :]

    @property
    def has_intercept(self) -> bool:
        return self.terms[0] == INTERCEPT

    @property
    def centre(self) -> Floats:
        """Where a fit puts the terms' origin. Only an intercept can make up for that."""
        return self.mean * (np.arange(len(self.terms)) > 0) * self.has_intercept

    @property
    def remote(self) -> list[str]:
        """The terms so far from 0 that doubles cannot hold the coefficients' correlation."""
        far = abs(self.centre) > _FAR * np.sqrt(self.cov.diagonal())
        return np.array(self.terms)[far].tolist()

    def moments(self, origin: Floats) -> Floats:
        """The mean products of the terms, measured from `origin`."""
        return self.cov + np.outer(self.mean - origin, self.mean - origin)

    @property
    def constant(self) -> Floats:
        """The coefficients that come closest to giving 1 in every row."""
        if self.has_intercept:
            return np.eye(len(self.terms))[0]
        return np.linalg.solve(self.moments(self.centre), self.mean).astype(float)

    @classmethod
    def learn(cls, formula: str, inputs: Inputs, observed: list[str]) -> tuple["Design", Floats]:
        """The design, and its matrix on these rows. Its terms are yet to be `measured`."""
        blank = cls(formula, (), {}, {}, {}, *[np.empty(0)] * 3)
        matrix, terms, spec = blank._evaluated(inputs)
        encoders, states = (spec.encoder_state, spec.transform_state) if spec else ({}, {})
        levels = {name: _plain(kept["categories"]) for name, (_, kept) in encoders.items() if kept}
        labelled = {one.name for name in levels for one in parsed(formula).factors[name].inputs}
        variables = {one.name: _variable(x, one.name in labelled) for one, x in inputs.items()}
        for name in variables.keys() & observed:
            variables[name] = variables[name]._replace(column=observed.index(name))
        learnt = {"terms": terms, "levels": levels, "states": _plain(states)}
        return replace(blank, **learnt, variables=variables), matrix

    def measured(self, matrix: Floats, used: Flags) -> "Design":
        """With the terms' moments in the `used` rows."""
        first, n = matrix[:, [used.argmax()]], np.count_nonzero(used)

        def parts(origin: Floats) -> Iterator[Floats]:
            for rows in pieces(len(used)):
                part = matrix[:, rows] - origin
                yield part if used[rows].all() else part[:, used[rows]]

        mean = first + sum(part.sum(axis=1, keepdims=True) for part in parts(first)) / n
        cov = sum(part @ part.T for part in parts(mean)) / n  # a constant's is exactly 0
        thinned = np.hstack([part[:, :: n // 4096 + 1] for part in parts(mean)])
        low, high = np.quantile(thinned, [0.05, 0.95], axis=1)
        spread = np.where(high > low, (high - low) / 3, np.sqrt(np.diagonal(cov)))
        ones = np.ones(int(self.has_intercept))
        return replace(
            self,
            mean=np.append(ones, mean),
            cov=np.pad(cov, (len(ones), 0)),
            spread=np.append(0 * ones, spread),
        )

    def matrix(self, inputs: Inputs) -> Floats:
        """(`varying` terms, rows). It may be a view of an input."""
        matrix, terms, _ = self._evaluated(inputs)
        if terms != self.terms:
            raise ValueError(
                f'"{self.formula}" gives the terms {terms} here, but the model has '
                f"{self.terms}. Give each column the type that it was fitted with."
            )
        return matrix

    def describe(self) -> dict[str, Any]:
        return {name: _plain(value) for name, value in vars(self).items() if name != "states"} | {
            "states": self.states
        }

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "Design":
        formula, terms = description["formula"], tuple(map(str, description["terms"]))
        variables = {name: Variable(*known) for name, known in description["variables"].items()}
        mean, cov, spread = (np.array(description[x], float) for x in ("mean", "cov", "spread"))
        if {one.name for one in parsed(formula).inputs} != variables.keys():
            raise ValueError(f'the variables are not those of "{formula}"')
        if (
            not {*terms} - {INTERCEPT}
            or {mean.shape, spread.shape} != {(len(terms),)}
            or cov.shape != mean.shape * 2
        ):
            raise ValueError(f'"mean", "cov" and "spread" must cover the terms of "{formula}"')
        levels, states = dict(description["levels"]), dict(description["states"])
        if not all(
            isinstance(x, list) for x in [*levels.values(), *(v.values for v in variables.values())]
        ):
            raise ValueError(f'the levels and ranges of "{formula}" must be lists')
        if levels.keys() - parsed(formula).factors.keys():
            raise ValueError(f'the factors are not those of "{formula}"')
        require_few(formula, max([len(terms), *map(len, levels.values())]))
        if _count(states) > _MOST_LEARNT:
            raise ValueError(f'"{formula}" has over {_MOST_LEARNT:,} knots')
        return cls(formula, terms, levels, states, variables, mean, cov, spread)

    def _evaluated(self, inputs: Inputs) -> tuple[Floats, tuple[str, ...], Any]:
        """The `matrix`, the terms, and what formulaic learnt if it was needed."""
        numbers = [x for x in inputs.values() if isinstance(x, np.ndarray)]
        if parsed(self.formula).is_plain and len(numbers) == len(inputs) and not self.levels:
            matrix = np.array(numbers) if len(numbers) > 1 else numbers[0][None]
            return matrix, (INTERCEPT, *(one.term for one in inputs)), None

        from .evaluation import evaluated

        typed = {
            one: self._as_fitted(one, pd.Series(x, name=one.name)) for one, x in inputs.items()
        }
        found, factors = evaluated(self.formula, typed, self.levels, self.states)
        for name, known in self.levels.items():
            values = pd.Series(np.asarray(factors[name]))
            if not (seen := values.isin(known)).all():
                raise UnseenLevelError(name, int(seen.argmin()), values[seen.argmin()])
        terms = found.model_spec.column_names
        varying = np.asarray(found)[:, terms[:1] == (INTERCEPT,) :]
        return np.array(varying.T, dtype=float, order="C"), terms, found.model_spec

    def _as_fitted(self, one: Input, x: pd.Series) -> pd.Series:
        """Truth values may come back as 0 and 1, on which +, & and ~ would mean something else."""
        if (known := self.variables.get(one.name)) is None:
            return x
        if isinstance(known.typical, bool) and x.isin([0, 1, False, True]).all():
            x = x.astype(bool)
        return x.astype("category") if known.has_levels and one.term in self.levels else x


def _variable(x: Floats | pd.Series, is_factor: bool) -> Variable:
    if x.dtype.kind != "f" or (is_factor and len(pd.unique(x)) <= MOST_TERMS):
        counts = pd.Series(x).value_counts(sort=False)
        return Variable(_plain(counts.idxmax()), _plain(pd.Categorical(x).categories), True)
    median = np.partition(x, middle := (len(x) - 1) // 2)[middle]
    return Variable(float(median), [float(x.min()), float(x.max())], False)


def _count(state: Any) -> int:
    """Of the numbers in it."""
    parts = list(state.values()) if isinstance(state, dict) else state
    return sum(map(_count, parts)) if isinstance(parts, list) else 1


def _plain(value: Any) -> Any:
    """As JSON holds it."""
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return value.tolist() if hasattr(value, "tolist") else value
