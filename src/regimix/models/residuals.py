"""One-step-ahead normal pseudo-residuals: Φ⁻¹ of each value's cdf, given the earlier rows.

Under the true model, a column's residuals are independent and exactly standard normal
(Rosenblatt, 1952). Where the law has an atom, the cdf is drawn uniformly across its jump.
"""

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats, Integers
from ..data import pieces
from ..engines import Threads
from ..families.laws import AngleLaw, Law, wrapped
from . import chain
from .series import Series

if TYPE_CHECKING:
    from .hidden_chain import HiddenChain

_FAR = 0.999  # beyond this, one minus the cdf starts to lose digits
_HALF_TURN = 3.14159  # as a file may write it
_LEAST = np.finfo(float).tiny  # holds a residual within ±37.5


def pseudo_residuals(
    model: "HiddenChain",
    series: Series,
    filtered: Floats,
    rng: np.random.Generator,
    engine: Threads,
) -> Floats:
    """(columns, n) on the series' own rows, and NaN where a value is missing."""
    from scipy.special import ndtri

    sizes, slots = series.source[0].sizes, series.timeline.slots
    laws = model.emission.marginals(**sizes)
    opens = np.zeros(len(series), dtype=bool)
    opens[series.bounds[:-1]] = True
    # Each cell starts as its own uniform, which later rows and the rows' order do not change.
    out = np.empty((len(laws), len(series)))
    for cells, own in zip(out, rng.spawn(len(laws)), strict=True):
        own.random(out=cells)
    values = [
        _off_the_edges(law, law.numbers(column), cells if slots is None else cells[slots])
        for law, column, cells in zip(laws, series.source, out, strict=True)
    ]
    done = np.zeros(out.shape, dtype=bool)

    def law_at(c: int, rows: Integers) -> Law:
        if not sizes:
            return laws[c]
        return model.emission.marginals(**{name: size[rows] for name, size in sizes.items()})[c]

    def fill(piece: slice) -> None:
        for c, (y, cells) in enumerate(zip(values, out, strict=True)):
            rows = piece.start + np.flatnonzero(~np.isnan(y[piece]))
            if not len(rows):
                continue
            ours = rows if slots is None else slots[rows]
            matrices = model.matrices([x[ours - 1] for x in series.drivers])
            predicted, first = chain.advance(filtered.take(ours - 1, axis=0), matrices), opens[ours]
            predicted[first] = model.first_laws([x[ours[first]] for x in series.drivers])
            seen, above = y[rows], cells[ours]  # the share of an atom counted above
            cdf, mass = _cdf_and_mass(law_at(c, rows).about(predicted), seen, same_law=not sizes)
            lower = _mixed(predicted, cdf) - above * _mixed(predicted, mass)
            z = ndtri(np.maximum(lower, _LEAST))
            if len(far := np.flatnonzero(lower > _FAR)):
                law = law_at(c, rows[far]).about(predicted[far])
                tail = law.sf(seen[far]) + above[far, None] * mass[far]
                z[far] = -ndtri(np.maximum(_mixed(predicted[far], tail), _LEAST))
            cells[ours], done[c, ours] = z, True

    list(engine.map(fill, pieces(len(values[0]))))
    out[~done] = np.nan
    return out


def _off_the_edges(law: Law, y: Floats, uniforms: Floats) -> Floats:
    """An angle of π or a wait of 0 would have an endless residual, but was only rounded.

    It moves to a random place within half the distance to the nearest other value.
    """
    if circular := isinstance(law, AngleLaw):
        depth = np.where(abs(y) >= _HALF_TURN, 0.0, np.pi - abs(y))
    elif not law.discrete and (y == 0).any() and not law.cdf(0).any() and law.density(0).any():
        depth = y
    else:
        return y
    if not ((depth == 0).any() and (depth > 0).any()):
        return y
    reach = depth[depth > 0].min() / 2
    moved = wrapped(np.pi + (2 * uniforms - 1) * reach) if circular else uniforms * reach
    return np.where(depth == 0, moved, y)


def _cdf_and_mass(law: Law, y: Floats, same_law: bool) -> tuple[Floats, Floats]:
    """Counts repeat, so look them up in a table if that is shorter."""
    if not (law.discrete and same_law and y.max() + 1 < len(y)):
        return law.cdf(y), law.mass(y)
    table, codes = np.arange(y.max() + 1), y.astype(np.intp)
    return law.cdf(table).take(codes, axis=0), law.mass(table).take(codes, axis=0)


def _mixed(probabilities: Floats, by_state: Floats) -> Floats:
    return np.einsum("nr,nr->n", probabilities, by_state)
