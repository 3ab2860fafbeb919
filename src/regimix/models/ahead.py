"""Carry a model with formulas past its data, for a forecast or a simulation.

Where a formula reads earlier observations, those are drawn a step at a time.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arrays import Floats, Integers
from ..covariates.window import Window
from ..data import Sizes
from ..families import Family
from . import chain

if TYPE_CHECKING:
    from .hidden_chain import HiddenChain

_PATHS = 2000
_MOST_CELLS = 1 << 21  # paths x states x a forecast's rows
_MOST_DRAWN_SINGLY = 100_000


@contextmanager
def _refusing_runaways() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if "too large" not in str(error):  # NumPy's words for a mean count past 1e19
            raise
        raise ValueError(
            "The drawn counts grow without bound. A formula gives the log of their mean, so write "
            "log1p(lag(y)) in place of lag(y)."
        ) from None


@_refusing_runaways()
def forecast(
    models: Sequence["HiddenChain"],
    filtered: Floats,
    window: Window,
    sizes: Sizes,
    steps: int,
    rng: np.random.Generator,
) -> tuple[Floats, Family, Sizes]:
    """From `filtered` (models, sequences, r): the weights (sequences, steps, components, r) of a
    mixture, a family with all the components' states, and its sizes. A component is a model, or
    with feedback one of its simulated paths."""
    first, (n_models, n_sequences, r) = models[0], filtered.shape
    feedback = [lag for design in first.designs for lag in design.feedback]
    simulated = steps > max(min(feedback, default=steps), 1)
    affordable = min(_PATHS, max(_MOST_CELLS // (n_sequences * steps * r), 200))
    paths = -(-affordable // n_models) if simulated else 1
    family = first.emission.with_table(
        np.vstack([m.emission.table for m in models for _ in range(paths)])
    )
    window, belief = (
        window.repeated(n_models * paths if simulated else 1),
        filtered.repeat(paths, axis=0),
    )

    weights, pieces = [], []
    for step, end in [(t, t + 1) for t in range(steps)] if simulated else [(0, steps)]:
        drivers = _drivers(first, window, step - 1, end - 1)
        pieces.append(terms := _emitting(first, window, step, end))
        by_model = drivers.reshape(
            len(drivers), len(window) // paths // n_sequences, paths * n_sequences, end - step
        )
        matrices = np.array(
            [m.matrices(_flat(by_model[:, n * simulated])) for n, m in enumerate(models)]
        )
        matrices = np.broadcast_to(matrices, (n_models, paths * n_sequences * (end - step), r, r))
        for A in np.moveaxis(matrices.reshape(-1, n_sequences, end - step, r, r), 2, 0):
            weights.append(belief := np.einsum("csi,csij->csj", belief, A))
        if simulated:
            states = chain.draw_index(belief.reshape(-1, r), rng)
            own = {name: np.tile(x[step::steps], len(belief)) for name, x in sizes.items()}
            component = np.arange(len(belief)).repeat(n_sequences)
            y = family.sample(
                component * r + states, rng, **own, **{f: _flat(x).T for f, x in terms.items()}
            )
            window.observe(step, _columns(y))
            belief = np.eye(r)[states].reshape(belief.shape)

    for formula in pieces[0]:
        joined = np.concatenate([piece[formula] for piece in pieces], axis=-1)
        by_row = joined.reshape(len(joined), -1, n_sequences * steps).T
        sizes = sizes | {formula: by_row.repeat(r, axis=1) if simulated else by_row[:, 0]}
    return np.transpose(weights, (2, 0, 1, 3)), family, sizes


def simulate(
    model: "HiddenChain", n: int, data: Any, sizes: Sizes, rng: np.random.Generator
) -> tuple[Any, Integers]:
    """A lag that reaches before the first row takes its column's typical value."""
    window = Window.blank(model.designs, typical=True).extended(data, n)
    window.observe(slice(None), {v.column: v.typical for v in window.variables.values()})
    n_moves = max(n - 1, 1)  # the last row's goes nowhere
    drivers = _flat(_drivers(model, window, 0, n_moves))
    first = model.first_laws(drivers[:, :1])
    if any(design.feedback for design in model.designs):
        return _row_by_row(model, window, first.reshape(1, -1), n, sizes, rng)
    matrices = model.matrices(drivers.take(range(n), axis=1, mode="clip"))
    path = chain.walk(matrices, first, np.array([0, n]), rng)
    terms = {formula: _flat(x).T for formula, x in _emitting(model, window, 0, n).items()}
    return model.emission.sample(path, rng, **sizes, **terms), path


@_refusing_runaways()
def _row_by_row(
    model: "HiddenChain",
    window: Window,
    law: Floats,
    n: int,
    sizes: Sizes,
    rng: np.random.Generator,
) -> tuple[Any, Integers]:
    if n > _MOST_DRAWN_SINGLY:
        raise ValueError(
            "A model that reads its own observations is drawn row by row, for up to "
            f"{_MOST_DRAWN_SINGLY:,} rows. Simulate fewer."
        )
    emitting = {design.formula: window.stepwise(design, n) for _, design in model.emitting}
    design, rows, path = model.driving, [], np.empty(n, dtype=np.intp)
    driving = window.stepwise(design, max(n - 1, 1)) if design else None
    for t in range(n):
        if t:
            drivers: Any = driving(t - 1) if driving else []
            law = model.matrices(drivers)[:, path[t - 1]]
        path[t : t + 1] = chain.draw_index(law, rng)
        own = {name: x[t : t + 1] for name, x in sizes.items()}
        own |= {formula: terms(t).T for formula, terms in emitting.items()}
        rows.append(model.emission._sample(path[t : t + 1], rng, own))
        window.observe(t, _columns(rows[-1]))
    framed = isinstance(rows[0], pd.DataFrame)
    return pd.concat(rows, ignore_index=True) if framed else np.concatenate(rows), path


def _drivers(model: "HiddenChain", window: Window, first: int, last: int) -> Floats:
    if (design := model.driving) is None:
        return np.empty((0, len(window), last - first))
    return window.terms(design, first, last)


def _emitting(model: "HiddenChain", window: Window, first: int, last: int) -> dict[str, Floats]:
    designs = {design.formula: design for _, design in model.emitting}
    return {formula: window.terms(design, first, last) for formula, design in designs.items()}


def _flat(terms: Floats) -> Floats:
    return terms.reshape(len(terms), terms.shape[1] * terms.shape[2])


def _columns(y: Any) -> Any:
    return (y.to_numpy() if isinstance(y, pd.DataFrame) else y).reshape(len(y), -1).T
