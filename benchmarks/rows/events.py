"""Event times."""

from functools import partial

import numpy as np
import pandas as pd
import problems
import rscript
from harness import Race, command, row

import regimix as rx

# One climb from a start that the gaps' quantiles suggest. That is the package's EM, which gives no
# standard errors. EM has no start that is stationary in time, so for that it is `nlm` on the
# package's likelihood, with a Hessian. A run that breaks down counts as finished.
FIT = """
tau <- if (endsWith(given[1], "csv")) scan(given[1], skip = 1) else readBin(given[1], 0, 1e7)
r <- as.integer(given[2])
rate <- log(2) / quantile(diff(tau), seq(0.75, 0.25, length.out = r), names = FALSE)
Q <- (1 - r * diag(r)) * 0.05 / mean(diff(tau)) / (r - 1)
start <- mmpp(tau, Q, rep(1 / r, r), rate, nonstat = given[3] == "free")
mapped <- function(model, logs) {
  p <- exp(logs)
  mmpp(tau, matrix(c(-p[1], p[2], p[1], -p[2]), 2), p[2:1] / sum(p[1:2]), p[3:4])
}
logs <- log(c(Q[1, 2], Q[2, 1], rate))
work <- function() try(
  if (given[3] != "stationary") BaumWelch(start, bwcontrol(prt = FALSE, posdiff = FALSE))
  else nlm(neglogLik, logs, object = start, pmap = mapped, hessian = TRUE, stepmax = 3)
)
"""
KNOWN = """
tau <- readBin(given[1], 0, 1e7)
p <- as.numeric(given[-1])
model <- mmpp(tau, matrix(p[1:4], 2, byrow = TRUE), p[5:6], p[7:8])
work <- function() %s
"""
CALLS = {
    "loglik": "logLik(model)",
    "smooth": "with(forwardback.mmpp(diff(tau), model$Q, model$delta, model$lambda),"
    " exp(logalpha + logbeta))",
    "simulate": "simulate(model, length(tau))",
}


def process(rng, n_states):
    """Each state is 4 to 8 times as busy as the one before, and a stay holds 10 to 30 events."""
    rate = rng.uniform(4, 8, n_states).cumprod()
    moves = problems.chain(rng, n_states, 1 - 1 / rng.uniform(10, 30, n_states))
    return rx.MMPP(rate, (moves - np.eye(n_states)) * rate[:, None], "at_events")


def events(rng, folder, n, n_states=2):
    truth = process(rng, n_states)
    times, states = truth.simulate(n, rng)
    times.tofile(folder / "times")
    return truth, times, states


@row("`fit_mmpp`, 200 events, 2 states", n=200, initial="stationary")
@row("`fit_mmpp`, 200 events, 2 states, free start", n=200, initial="free")
@row("`fit_mmpp`, 5,000 events, 2 states", n=5000, initial="stationary")
@row("`fit_mmpp`, 5,000 events, 3 states", n=5000, n_states=3)
@row("`fit_mmpp`, 10⁵ events, 2 states", n=10**5)
@row("`fit_mmpp`, 10⁵ events, 3 states", n=10**5, n_states=3)
@row("`fit_mmpp`, 10⁶ events, 2 states", n=10**6)
def fitting(rng, folder, n, n_states=2, initial="at_events"):
    truth, times, _ = events(rng, folder, n, n_states)

    def check(fit):
        rival = rx.fit_mmpp(times, start=truth, initial=initial)
        assert fit.converged
        assert fit.loglik > rival.loglik - 1e-3

    peers = rscript.call("HiddenMarkov", FIT, folder / "times", n_states, initial)
    return Race(partial(rx.fit_mmpp, times, n_states, initial=initial), peers, check)


@row("`loglik`, 200 events", method="loglik", n=200)
@row("`loglik`, 10⁶ events", method="loglik", n=10**6)
@row("`smooth`, 200 events", method="smooth", n=200)
@row("`smooth`, 10⁶ events", method="smooth", n=10**6)
@row("`decode`, 10⁶ events", method="decode", n=10**6)
@row("`simulate`, 200 events", method="simulate", n=200)
@row("`simulate`, 10⁵ events", method="simulate", n=10**5)
@row("`residuals`, 10⁶ events", method="residuals", n=10**6)
@row("`intensity`, 10⁶ events", method="intensity", n=10**6)
def using(rng, folder, method, n):
    truth, times, states = events(rng, folder, n)
    poisson = rx.MMPP([(n - 1) / times[-1]], [[0]])
    is_right = {
        "loglik": lambda loglik: loglik > poisson.loglik(times),
        "smooth": lambda smoothed: (smoothed.argmax(axis=1) == states).mean() > 0.7,
        "decode": lambda path: (path == states).mean() > 0.7,
        "simulate": lambda drawn: truth.residuals(drawn[0])[1:].std() < 1 + 4 / n**0.5,
        "residuals": lambda z: abs(z[1:].std() - 1) < 0.01,
        "intensity": lambda table: abs(table.intensity.mean() / poisson.rate[0] - 1) < 0.2,
    }[method]
    known = folder / "times", *truth.generator.ravel(), *truth.initial, *truth.rate
    peers = rscript.call("HiddenMarkov", KNOWN % CALLS[method], *known) if method in CALLS else {}
    ours = partial(getattr(truth, method), n if method == "simulate" else times)
    return Race(ours, peers, lambda result: np.testing.assert_equal(is_right(result), True))


@row("`regimix mmpp`, 200 events", n=200)
@row("`regimix mmpp`, 300,000 events", n=300_000)
def through_the_command(rng, folder, n):
    pd.DataFrame({"time": events(rng, folder, n)[1]}).to_csv(path := folder / "t.csv", index=False)
    peers = rscript.process("HiddenMarkov", FIT + "found <- work()", path, 2, "stationary")
    ours = command("mmpp", path, "--states", 2)
    return Race(ours, peers, lambda text: text.index("rate[1]"))
