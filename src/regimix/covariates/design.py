"""A formula, with all that it learnt from its first data, as plain values."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats
from .syntax import MATHS, MOST_TERMS, Input, parsed

INTERCEPT = "Intercept"
_FAR = 3e6  # standard deviations

Inputs = Mapping[Input, pd.Series]  # for the same rows, with nothing missing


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
    terms: tuple[str, ...]  # the names of the matrix's columns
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
        """The terms that are an observation itself, or None if any term is a function of one."""
        syntax = parsed(self.formula)
        fed = {one.term: one for one in self.inputs if self.variables[one.name].column is not None}
        for term in syntax.formula:
            read = {one for factor in term.factors for one in syntax.factors[factor.expr]}
            if read & {*fed.values()} and str(term) not in fed.keys() & self.terms:
                return None
        return {n: fed[term] for n, term in enumerate(self.terms) if term in fed}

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
        matrix, spec = blank._evaluated(inputs)
        states = spec.encoder_state.items()
        levels = {name: _plain(kept["categories"]) for name, (_, kept) in states if kept}
        labelled = {one.name for name in levels for one in parsed(formula).factors[name]}
        variables = {one.name: _variable(x, one.name in labelled) for one, x in inputs.items()}
        for name in variables.keys() & observed:
            variables[name] = variables[name]._replace(column=observed.index(name))
        learnt = spec.column_names, levels, _plain(spec.transform_state), variables
        return cls(formula, *learnt, blank.mean, blank.cov, blank.spread), matrix

    def measured(self, matrix: Floats) -> "Design":
        cov = np.cov(matrix - matrix[:, :1], bias=True)  # so that a constant's is exactly 0
        bulk = np.diff(
            np.quantile(matrix[:, :: matrix.shape[1] // 4096 + 1], [0.05, 0.95], axis=1), axis=0
        )[0]
        spread = np.where(bulk > 0, bulk / 3, matrix.std(axis=1))
        return replace(self, mean=matrix.mean(axis=1), cov=np.atleast_2d(cov), spread=spread)

    def matrix(self, inputs: Inputs) -> Floats:
        """(terms, rows)."""
        matrix, spec = self._evaluated(inputs)
        if spec.column_names != self.terms:
            raise ValueError(
                f'"{self.formula}" gives the terms {spec.column_names} here, but the model has '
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
            not terms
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
        return cls(formula, terms, levels, states, variables, mean, cov, spread)

    def _evaluated(self, inputs: Inputs) -> tuple[Floats, Any]:
        from formulaic import ModelSpec
        from formulaic.errors import FormulaicError
        from formulaic.materializers import PandasMaterializer

        # Truth values may come back as 0 and 1, on which +, & and ~ would mean something else.
        flags = {name for name, known in self.variables.items() if isinstance(known.typical, bool)}
        inputs = {
            one: x.astype(bool) if one.name in flags and x.isin([0, 1, False, True]).all() else x
            for one, x in inputs.items()
        }
        factors = {name for name, variable in self.variables.items() if variable.has_levels}
        if bare := {one for one in inputs if one.name in factors and one.term in self.levels}:
            inputs = {one: x.astype("category") if one in bare else x for one, x in inputs.items()}
        frame = pd.DataFrame(
            {one.name: inputs.get(Input(one.name), x) for one, x in inputs.items()}
        )

        def lag(column: pd.Series, steps: int = 1) -> pd.Series:
            return inputs[Input(column.name, steps)]

        materializer = PandasMaterializer(frame, MATHS | {"C": _factor, "lag": lag})
        spec = ModelSpec(
            formula=parsed(self.formula).formula,
            output="numpy",
            na_action="ignore",
            transform_state=_restored(self.states),
            encoder_state={f: (None, {"categories": known}) for f, known in self.levels.items()},
        )
        try:
            with warnings.catch_warnings(action="ignore"):  # each has an error of ours
                found = materializer.get_model_matrix(spec)
                matrix = np.array(np.asarray(found).T, dtype=float, order="C")
        except (FormulaicError, TypeError, ValueError) as error:
            raise ValueError(
                f'The formula "{self.formula}" failed on this data: {error} Check the formula, '
                "and the types of its columns."
            ) from None
        for factor, known in self.levels.items():
            values = pd.Series(np.asarray(materializer.factor_cache[factor].values))
            if not (seen := values.isin(known)).all():
                raise UnseenLevelError(factor, int(seen.argmin()), values[seen.argmin()])
        return matrix, found.model_spec


def _factor(values: Any, *arguments: Any, **options: Any) -> Any:
    """formulaic's C, with levels such as 2 rather than 2.0."""
    from formulaic.transforms import C

    whole = values.dtype.kind == "f" and (values % 1 == 0).all()
    return C(values.astype(int) if whole else values, *arguments, **options)


def _variable(x: pd.Series, is_factor: bool) -> Variable:
    if x.dtype.kind not in "iuf" or (is_factor and x.nunique() <= MOST_TERMS):
        counts = x.value_counts(sort=False)
        return Variable(_plain(counts.idxmax()), _plain(pd.Categorical(x).categories), True)
    low, median, high = np.quantile(x.to_numpy(float), [0, 0.5, 1], method="lower").tolist()
    return Variable(median, [low, high], False)


def _plain(value: Any) -> Any:
    """As JSON holds it."""
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _restored(state: Any) -> Any:
    """Transforms keep arrays, and `poly` keeps dicts by degree."""
    if isinstance(state, dict):
        return {int(key) if key.isdecimal() else key: _restored(x) for key, x in state.items()}
    return np.array(state) if isinstance(state, list) else state
