"""A start for a large model: split states until there are too many, and merge the surplus.

Random starts nearly always give one regime two states and leave another without any. Here a state
is cut across the direction in which its rows are most like their successors, and the two states
that lose least by sharing an emission are merged. Neither needs any knowledge of the family.
"""

import numpy as np

from ..arrays import Floats, Integers
from ..families import Family
from ..matrices import inner
from . import sampling
from .drafts import Draft, Sample
from .passes import Passes

_CLEAR = 2.5  # how many times more the cheapest further merge must cost than the dearest one made
_PURE = 0.85  # a state's mean posterior on its own rows; where states overlap more, costs mislead
_FEWEST = 5  # with a surplus; fewer states would each have the recursions compiled anew


def on_samples(
    family: Family, n_states: int, passes: Passes, rng: np.random.Generator
) -> tuple[Draft, int] | None:
    """From ever larger samples, until one confirms a clear answer. Also the last one's size."""
    size, draft = max(2048, n_states * max(200, 2 * len(family.entries))), None
    if n_states == 1 or 4 * len(passes.series) < size:
        return None
    for n_rows in (size, 3 * size, 9 * size, 9 * size, 27 * size):
        sample = Passes(sampling.sample(passes, n_rows, rng, None), None, passes.engine, True)
        regrouping = Regrouping(Sample(family, sample), n_states)
        if draft is not None and (draft := regrouping.checked(draft)).is_clear:
            break
        if n_rows < 27 * size:
            draft = regrouping.afresh() if draft is None else regrouping.again(draft)
    assert draft is not None
    return draft, regrouping.sample.n


class Regrouping:
    def __init__(self, sample: Sample, n_states: int) -> None:
        self.sample, self.n_states = sample, n_states
        self._most = max(n_states + n_states // 2, n_states + 2, _FEWEST)

    def afresh(self) -> Draft:
        owner, table = np.zeros(self.sample.n, dtype=np.intp), self.sample.family.table[:1]
        while len(table) < self._most:
            owner, table = self._split(owner, table)
        return self._reduced(owner, table)

    def checked(self, draft: Draft) -> Draft:
        """`draft` on these rows. It stays clear if no split promises much of what a merge costs."""
        was_clear, draft = draft.is_clear, self.sample.improved(draft, 3)
        if not was_clear:
            return draft
        posterior = self.sample.posterior(draft)
        seen = posterior * ~np.isnan(self.sample.columns).all(axis=0)
        purity = (seen**2).sum(axis=1) / (seen.sum(axis=1) + 1e-300)
        promises = self._cuts(posterior.argmax(axis=0), draft.table)[0]
        is_dear = self._is_dear(self._merges(draft, posterior)[2], max(promises))
        return draft._replace(is_clear=is_dear and purity.min() > _PURE)

    def again(self, draft: Draft) -> Draft:
        """The better of `draft`, and what splitting and merging make of it."""
        owner, table = self.sample.posterior(draft).argmax(axis=0), draft.table
        while len(table) < self._most:
            owner, table = self._split(owner, table)
        new = self._reduced(owner, table)
        return new if new.is_clear or new.loglik > draft.loglik else draft

    def _is_dear(self, losses: Floats, gain: float) -> bool:
        """Whether every merge loses far more than `gain`, and more than fitting noise gains."""
        return bool(
            losses.min() > max(_CLEAR * gain, len(self.sample.family.entries) + 2 * self.n_states)
        )

    def _cuts(self, owner: Integers, table: Floats) -> tuple[list[float], list[Integers]]:
        """For each state, what a split promises and the rows of one half. `owner` is each row's."""
        own = self.sample.log_density(table)[owner, np.arange(self.sample.n)]
        own[np.isnan(self.sample.columns).any(axis=0)] = (
            np.nan
        )  # gaps come in runs, but are no regime
        features = np.vstack([self.sample.columns, own])
        members = [np.flatnonzero(owner == j) for j in range(len(table))]
        promises, sides = zip(*(_cut(features[:, rows]) for rows in members), strict=True)
        return list(promises), [rows[side] for rows, side in zip(members, sides, strict=True)]

    def _split(self, owner: Integers, table: Floats) -> tuple[Integers, Floats]:
        promises, halves = self._cuts(owner, table)
        chosen, owner = np.argsort(promises)[::-1][: self._most - len(table)], owner.copy()
        for new, j in enumerate(chosen, len(table)):
            owner[halves[j]] = new
        table = np.vstack([table, table[chosen]])
        return owner, self.sample.refitted(table, owner == np.c_[: len(table)])

    def _reduced(self, owner: Integers, table: Floats) -> Draft:
        count = len(table)
        moves = np.bincount(owner[:-1] * count + owner[1:], minlength=count**2)
        draft, dearest = (
            self.sample.improved(Draft(moves.reshape(count, -1).astype(float), table), 6),
            0.0,
        )
        while True:
            partner, pooled, loss = self._merges(draft, self.sample.posterior(draft))
            if not (surplus := len(partner) - self.n_states):
                return draft._replace(is_clear=self._is_dear(loss, dearest))
            # Half of them at a time, since each merge changes the cost of its neighbours.
            target, table, taken = np.arange(len(partner)), draft.table.copy(), set[int]()
            for j in loss.argsort()[:surplus]:
                if not taken & {j, partner[j]} and len(taken) < surplus:
                    taken |= {j, partner[j]}
                    target[j], table[partner[j]] = partner[j], pooled[j]
                    cost = loss[j]
            kept = np.unique(target)
            joins, before = (target == kept[:, None]) * 1.0, draft.loglik
            draft = self.sample.improved(Draft(joins @ draft.moves @ joins.T, table[kept]), 3)
            # EM mends some of what a merge was expected to lose if it took in a stray state.
            dearest = max(dearest, float(np.clip(before - draft.loglik, cost / 2, cost)))

    def _merges(self, draft: Draft, posterior: Floats) -> tuple[Integers, Floats, Floats]:
        """For each state: the one that explains its rows next best, an emission for both, and the
        log-likelihood that sharing it would lose if the rows' posteriors were independent."""
        density = self.sample.log_density(draft.table)
        explained = inner(posterior, density)
        np.fill_diagonal(explained, -np.inf)
        partner = explained.argmax(axis=1)
        both = posterior + posterior[partner]
        pooled = self.sample.refitted(draft.table[partner], both)

        pair, row = np.nonzero(both > 1e-3)
        shared, ratio = self.sample.log_density(pooled)[pair, row], 1 - both[pair, row]
        for j in (pair, partner[pair]):
            ratio += posterior[j, row] * np.exp(np.minimum(shared - density[j, row], 50.0))
        losses = np.bincount(pair, -np.log(np.maximum(ratio, 1e-300)), len(partner))
        return partner, pooled, losses.astype(float)


def _cut(features: Floats) -> tuple[float, Floats]:
    """Along the most autocorrelated mixture of `features` (d, rows): about what that correlation
    adds to the log-likelihood, and which rows lie on one side of the mean."""
    count = features.shape[1]
    if count < 4:
        return -1.0, np.zeros(count, dtype=bool)
    seen = ~np.isnan(features)
    mean = features.sum(axis=1, where=seen) / np.maximum(seen.sum(axis=1), 1)
    x = np.where(seen, features - mean[:, None], 0.0)
    x /= abs(x).max(axis=1, keepdims=True) + 1e-300
    directions, sizes, _ = np.linalg.svd(inner(x, x))  # `eigh` would wake BLAS's threads
    whitening = directions / np.sqrt(np.maximum(sizes, 1e-9))
    lagged = whitening.T @ inner(x[:, 1:], x[:, :-1]) @ whitening
    directions, correlations, _ = np.linalg.svd((lagged + lagged.T) / 2)
    side = np.einsum("i,ik", whitening @ directions[:, 0], x) > 0
    return -count / 2 * np.log1p(-(correlations[0] ** 2)), side
