"""Likelihoods and states."""

from functools import partial

import numpy as np
import peers
import problems
from harness import Race, row


@row("`loglik`, 10⁶ rows, 4 states", bar=12, method="loglik")
@row("`smooth`, 10⁶ rows, 4 states", bar=7, method="smooth")
@row("`decode`, 10⁶ rows, 4 states", bar=5, method="decode")
def against_hmmlearn(rng, folder, method):
    model = problems.ordinary(rng, 4)
    y, _ = model.simulate(10**6, rng)
    peer = peers.hmmlearn_operations(model, y)[method]
    agrees = partial(np.testing.assert_allclose, peer(), rtol=1e-8, atol=1e-8)
    return Race(partial(getattr(model, method), y), {"hmmlearn": peer}, agrees)
