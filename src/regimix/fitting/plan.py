"""From the option `formulas` to designs, and to a family that uses them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Floats
from ..covariates import Covariates, Design
from ..covariates.syntax import parsed
from ..data import Column, suggestion
from ..families import Family, parts
from ..families.base import thinned_then_whole
from ..families.formulas import Formulas
from ..families.regression import Regression
from ..kernels.memory import side_by_side

TRANSITION = "transition"
_ROUGH_STEPS = 6


@dataclass(frozen=True)
class Plan:
    """Which formula each parameter has."""

    emitting: dict[int, dict[str, str]]  # by column, and then by the family's own name for it
    driving: str | None

    @classmethod
    def of(cls, formulas: Any, family: Family, has_moves: bool) -> "Plan":
        if not isinstance(formulas, Mapping):
            raise ValueError('formulas must map parameters to text, such as {"mean": "~ x"}.')
        kinds = {
            name: (column, part, kind)
            for column, part, names in parts.kinds(family)
            for kind, name in names.items()
        }
        emitting: dict[int, dict[str, str]] = {}
        varying = {name: text for name, text in formulas.items() if _varies(text)}
        for name in sorted(
            formulas.keys() - {TRANSITION} if has_moves else formulas, key=lambda n: "." in str(n)
        ):
            if not (named := [kind for kind in kinds if name in (kind, kinds[kind][2])]):
                known = [TRANSITION] * has_moves + list(kinds)
                raise ValueError(
                    f'There is no parameter "{name}" for a formula. {suggestion(name, known)}'
                )
            if len(named) > 1:
                raise ValueError(
                    f'Several columns have a "{name}". Choose from: {", ".join(named)}.'
                )
            column, inner, kind = kinds[named[0]]
            if name in varying:
                _require_regression(inner, kind)
                emitting.setdefault(column, {})[kind] = varying[name]
        return cls(emitting, varying.get(TRANSITION))

    @property
    def texts(self) -> list[str]:
        emitting = [text for own in self.emitting.values() for text in own.values()]
        return list(dict.fromkeys([*emitting, *filter(None, [self.driving])]))

    def learnt(
        self, covariates: Covariates, source: list[Column]
    ) -> tuple[dict[str, Design], dict[str, Floats]]:
        """Each formula's design, and its terms."""
        designs, matrices, observed = {}, {}, [str(column.name) for column in source]
        for text in self.texts:
            columns = [c for c, own in self.emitting.items() if text in own.values()]
            for one in parsed(text).inputs:
                if one.name in observed and one.lag < bool(columns):
                    raise ValueError(
                        f'"{text}" reads {one}, but the model has yet to explain that observation. '
                        f"For its earlier values, use lag({one.name})."
                    )
            seen = [pd.notna(source[c].values) for c in columns] or [np.ones(len(covariates), bool)]
            designs[text], matrices[text] = covariates.learn(text, np.any(seen, axis=0), observed)
        return designs, matrices

    def family(self, base: Family, designs: Mapping[str, Design]) -> Family:
        """`base`, with slopes of 0."""

        def changed(column: int, part: Any) -> Family:
            own = {kind: designs[text] for kind, text in self.emitting.get(column, {}).items()}
            return Regression.flat(part, own) if own else part

        return parts.rebuilt(base, changed)


def require_used(data: Any, formulas: Any) -> None:
    if data is not None and formulas is None:
        raise ValueError("`data=` holds covariates, but there are no `formulas`. Leave it out.")


def require_same(formulas: Any, family: Family, driving: Design | None) -> None:
    """A start with formulas brings its own."""
    own = Plan({}, driving.formula if driving else None)
    for column, part in parts.innermost(family):
        if isinstance(part, Regression):
            own.emitting[column] = {kind: design.formula for kind, design in part.formulas.items()}
    base = parts.rebuilt(
        family,
        lambda _, p: p.base.with_table(p.typical(p.table)) if isinstance(p, Regression) else p,
    )
    if formulas is not None and Plan.of(formulas, base, has_moves=True) != own:
        raise ValueError("`start` has other formulas. Leave out `formulas`, or `start`.")


def roughly_fitted(family: Family, encoded: list[Array]) -> Family:
    """A one-state family with its regressions fitted to some rows, for a search to start near."""
    if not (texts := {design.formula for _, design in parts.designs_of(family)}):
        return family
    family = parts.centred(family, texts)
    samples = (side_by_side(rows, len(rows[0])) for rows in thinned_then_whole(encoded))
    tables = (_after_a_few_steps(family, values) for values in samples)
    if (table := next((found for found in tables if found is not None), None)) is None:
        raise ValueError(
            f'"{min(texts)}" explains the data exactly, so the likelihood has no maximum. Check '
            "that no covariate is the observation in disguise."
        )
    fitted = dict(parts.innermost(family.with_table(table)))
    family = parts.rebuilt(family, lambda c, p: fitted[c] if isinstance(p, Regression) else p)
    return parts.centred(family, ())


def _after_a_few_steps(family: Family, values: Floats) -> Floats | None:
    """The table that EM gives one state, or None if that collapses."""
    tables, weights = family.table[None], np.ones_like(values[:1])
    with np.errstate(all="ignore"):
        for _ in range(_ROUGH_STEPS):
            sums, mass = np.sum(family.totals(family.prepare(tables), values, weights), axis=-1)
            better = family.em_step(tables, (sums / mass)[None])
            tables = np.where(np.isfinite(better), better, tables)
            if family.collapsed(tables).any():
                return None
    return tables[0]


def _varies(text: Any) -> bool:
    """Whether a formula is more than "~ 1"."""
    return bool(parsed(text).inputs)


def _require_regression(family: Family, kind: str) -> None:
    if not (isinstance(family, Formulas) and kind in family.supports):
        remedy = {
            "categorical": 'For two labels, code them as 0 and 1 and use "binomial".',
            "mvnormal": 'Give each column the family "normal".',
        }
        raise ValueError(
            f'The {kind} of this "{family.name}" family takes no formula. '
            + remedy.get(family.name, "Leave it out of `formulas`.")
        )
