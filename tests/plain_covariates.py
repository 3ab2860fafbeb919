"""Models with covariates in plain NumPy and SciPy, from a fit's named parameters."""

import numpy as np
import pandas as pd
from scipy import special, stats

INVERSE_LINKS = {"identity": lambda x: x, "log": np.exp, "logit": special.expit}
# Each family's law, its parameters' links, and their values in two states on the link scale.
LAWS = {
    "normal": (stats.norm, {"mean": ("identity", 0, 3), "sd": ("log", 0, -0.3)}),
    "poisson": (stats.poisson, {"rate": ("log", 0, 2)}),
    "binomial": (lambda p: stats.binom(8, p), {"prob": ("logit", -1.5, 1)}),
    "gamma": (
        lambda m, s: stats.gamma((m / s) ** 2, scale=s * s / m),
        {"mean": ("log", 0, 2), "sd": ("log", -0.5, 1)},
    ),
    "vonmises": (
        lambda m, k: stats.vonmises(k, m),
        {"mean": ("identity", -1.5, 1), "concentration": ("log", 1, 2)},
    ),
}


def matrices(logits):
    """(n, r, r), from the logits of the moves against staying."""
    return special.softmax(logits * (1 - np.eye(logits.shape[-1])), axis=-1)


def stationary(matrix):
    values, vectors = np.linalg.eig(matrix.T)
    vector = vectors[:, values.real.argmax()].real
    return vector / vector.sum()


def predictor(params, prefix, frame):
    own = {name[len(prefix) : -1]: x for name, x in params.items() if name.startswith(prefix)}
    return sum(x * (1.0 if t == "Intercept" else frame[t].to_numpy()) for t, x in own.items())


def chain_of(params, frame, r):
    logits = np.zeros((len(frame), r, r))
    for i, j in np.ndindex(r, r):
        name = f"transition[{i},{j}]"
        if name in params:
            logits[:, i, j] = np.log(params[name] / params[f"transition[{i},{i}]"])
        else:
            logits[:, i, j] = predictor(params, f"transition[{i},{j},", frame)
    return matrices(logits)


def laws_of(params, frame, family, r):
    law, kinds = LAWS[family]

    def value(kind, j):
        if f"{kind}[{j}]" in params:
            return np.full(len(frame), params[f"{kind}[{j}]"])
        return INVERSE_LINKS[kinds[kind][0]](predictor(params, f"{kind}[{j},", frame))

    return law(*(np.column_stack([value(kind, j) for j in range(r)]) for kind in kinds))


def densities(params, frame, family, r):
    law, y = laws_of(params, frame, family, r), frame.y.to_numpy()[:, None]
    return np.nan_to_num((law.pmf if hasattr(law, "pmf") else law.pdf)(y), nan=1.0)


def forward(params, frame, family, r=2, free=False):
    """Each row's log-likelihood, and its predicted state probabilities."""
    moves, density = chain_of(params, frame, r), densities(params, frame, family, r)
    opens, logliks, predicted = frame.id.ne(frame.id.shift()).to_numpy(), [], []
    for t in range(len(frame)):
        if opens[t]:
            law = [params[f"initial[{j}]"] for j in range(r)] if free else stationary(moves[t])
        joint = law * density[t]
        logliks.append(np.log(joint.sum()))
        predicted.append(law)
        law = joint / joint.sum() @ moves[t]
    return np.array(logliks), np.array(predicted)


def simulated(family, n, seed, lengths=None):
    """Two states, whose moves depend on x and whose every parameter depends on z."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(2, 1, n), "z": rng.uniform(-1, 2, n)})
    frame["id"] = np.arange(n) // (lengths or n)
    logits = np.zeros((n, 2, 2))
    logits[:, 0, 1], logits[:, 1, 0] = -4 + frame.x, 0.5 - frame.x
    moves, states, uniforms = matrices(logits), np.zeros(n, dtype=int), rng.random(n)
    for t, opens in enumerate(frame.id.ne(frame.id.shift())):
        chance = stationary(moves[t])[1] if opens else moves[t - 1, states[t - 1], 1]
        states[t] = uniforms[t] < chance
    law, kinds = LAWS[family]
    slopes = np.array([0.3, -0.2])[states] * frame.z.to_numpy()
    values = [INVERSE_LINKS[link](np.array(at)[states] + slopes) for link, *at in kinds.values()]
    return frame.assign(y=law(*values).rvs(random_state=rng), state=states)
