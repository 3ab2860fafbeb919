"""How far each group's mean lies from its class's, as -log10 of the chance of lying further."""

from functools import partial
from operator import itemgetter

import numpy as np
import pandas as pd

from ...arrays import Floats, Integers
from ...data import SIZES, Sizes, pieces
from ...families import Family, MVNormal
from ...families.field_effect import FieldEffect
from .data import Grouped
from .ids import by_group

_LEAST = 1e-300


def outlier_scores(family: Family, data: Grouped, classes: Integers) -> Floats:
    from scipy.special import chdtrc, fdtrc

    if data.given is not None and not isinstance(family, MVNormal | FieldEffect):
        return np.full(len(classes), np.nan)
    distance, freedom = np.zeros((2, len(classes)))
    end = 0
    for part in family.parts():
        own = data
        if part is not family:
            own = data.with_columns(itemgetter(slice(end, end := end + part.n_columns)))
        if isinstance(part, MVNormal | FieldEffect):
            more = _mahalanobis(part, own, classes)
        else:
            sums, counts = own.summed(partial(_normal_scores, part), classes)
            more = np.array([sums**2 / counts.clip(1), counts > 0])
        distance, freedom = distance + more[0], freedom + more[1]
    freedom[freedom == 0] = np.nan
    df = family.df if isinstance(family, FieldEffect) else None
    tail = fdtrc(freedom, df, distance / freedom) if df else chdtrc(freedom, distance)
    return 0.0 - np.log10(np.maximum(tail, _LEAST))


def _mahalanobis(family: MVNormal | FieldEffect, data: Grouped, classes: Integers) -> Floats:
    """Each group's squared distance, and the number of columns that it rests on."""
    out = np.empty((2, len(classes)))
    for positions, chunk in data.normal_groups(family).chunks:
        under = chunk.under(family.table[None])
        out[0, positions] = under.q[0, classes[positions], np.arange(len(chunk))]
        out[1, positions] = under.n_seen
    return out


def _normal_scores(family: Family, data: Grouped, classes: Integers) -> Floats:
    """Each group's sum and count of Φ⁻¹(cdf), which is drawn uniformly across an atom."""
    from scipy.special import ndtri

    column, rng = data.columns[0], np.random.Generator(np.random.PCG64(0).advance(data.first))
    codes = np.arange(len(classes)) if data.codes is None else data.codes
    sizes = {
        name: size
        for name, size in column.sizes.items()
        if name not in SIZES or name == family.takes
    }
    (law,) = family.marginals(**sizes)
    y, z = law.numbers(column), np.empty(len(codes))
    tails = _distinct_tails if law.discrete and sizes.keys() <= set(SIZES) else _tails
    for rows in pieces(len(y)):
        own = {name: size[rows] for name, size in sizes.items()}
        cdf, sf, mass = tails(family, y[rows], classes[codes[rows]], own)
        above = rng.random(len(mass)) * mass
        lower, upper = cdf - above, sf + above
        z[rows] = np.sign(upper - lower) * ndtri(np.maximum(np.minimum(lower, upper), _LEAST))
    return by_group(codes, np.where(seen := ~np.isnan(z), z, 0.0), seen)


def _tails(family: Family, y: Floats, classes: Integers, sizes: Sizes) -> list[Floats]:
    """Each row's cdf, sf and mass in its class."""
    law = family.marginals(**sizes)[0].about(np.eye(family.n_states)[classes])
    return [f(y)[np.arange(len(y)), classes] for f in (law.cdf, law.sf, law.mass)]


def _distinct_tails(family: Family, y: Floats, classes: Integers, sizes: Sizes) -> list[Floats]:
    """SciPy is slow, so rows that are alike are worked out once."""
    kinds = classes
    for key in (y, *(size for size in sizes.values() if size.strides[0])):
        codes, distinct = pd.factorize(key, use_na_sentinel=False)
        kinds = pd.factorize(kinds * len(distinct) + codes)[0]
    example = np.empty(kinds.max() + 1, np.intp)
    example[kinds] = np.arange(len(y))
    sizes = {name: size[example] for name, size in sizes.items()}
    return [tail[kinds] for tail in _tails(family, y[example], classes[example], sizes)]
