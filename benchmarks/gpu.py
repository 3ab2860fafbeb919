"""Time a pass on a CUDA card beside dynamax on the same card. Prints a Markdown table.

It needs the `cuda` and `benchmark` extras, and JAX built for CUDA: pip install "jax[cuda13]".
"""

import argparse
import os
import time
import timeit
from functools import partial

import numpy as np
import problems

import regimix as rx
from regimix.engines import wants_card
from regimix.models.series_likelihood import add_up
from regimix.models.totals import Totals

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX takes most of the card
SCAN_ROWS = 10**7  # the parallel scan holds several matrices for each row


def seconds(call):
    """Every call waits for its result."""
    call()  # compile
    return np.median(timeit.repeat(call, number=1, repeat=9))


def ours(model, y):
    """Seconds for each row, forward alone and with the score, once the tiles are on the card."""
    import cupy

    from regimix.models.card import CardPasses

    on_cpu, batch = model._passes(y, {}), model._batch()
    passes = CardPasses.like(on_cpu, resident=True)
    error = passes.loglik(batch) / on_cpu.loglik(batch) - 1
    print(cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode())
    print(f"The log-likelihood differs from the CPU's by {error:.1e} of itself.")
    calls = (
        partial(passes.loglik, batch),
        partial(passes.run, batch, Totals.of, add_up, both_ways=True),
    )
    times = [seconds(call) / len(y) for call in calls]
    del passes, calls
    cupy.get_default_memory_pool().free_all_blocks()
    return times


def dynamax(model, y):
    """The same for each way to run it, in float64. Its blocks give the split likelihood only."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.hidden_markov_model import inference, parallel_inference

    print(f"JAX runs on {jax.devices()[0]}.")
    arrays = model.initial, model.transition, model.emission.mean, model.emission.sd
    parameters = tuple(map(jax.numpy.array, arrays))

    def loglik(module, parameters, blocks):
        initial, transition, mean, sd = parameters
        densities = jax.scipy.stats.norm.logpdf(blocks[..., None], mean, sd)
        each = jax.vmap(module.hmm_filter, (None, None, 0))(initial, transition, densities)
        return each.marginal_loglik.sum()

    def per_row(function, blocks):
        compiled = jax.jit(function)
        return seconds(lambda: jax.block_until_ready(compiled(parameters, blocks))) / blocks.size

    ways = {"parallel scan": (parallel_inference, y[None, :SCAN_ROWS])}
    for m in (100, 1000):
        ways[f"blocks of {m}"] = inference, y[: len(y) // m * m].reshape(-1, m)
    for name, (module, blocks) in ways.items():
        forward = partial(loglik, module)
        yield name, [per_row(f, jax.numpy.array(blocks)) for f in (forward, jax.grad(forward))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=float, default=1e8)
    n_rows, rng = int(parser.parse_args().rows), np.random.default_rng(0)
    try:
        wants_card("cuda")
    except ValueError as error:
        parser.error(str(error))
    model = problems.ordinary(rng, 4)
    y = model.simulate(n_rows, rng)[0]
    base = ours(model, y)
    others = list(dynamax(model, y))
    print(f"\n| {n_rows:,} rows, 4 states | Log-likelihood | With the score |\n|---|---|---|")
    for name, times in [("regimix, exact", base), *((f"dynamax, {n}", t) for n, t in others)]:
        cells = [
            f"{t * n_rows * 1000:,.1f} ms, {t / b:.1f}×" for t, b in zip(times, base, strict=True)
        ]
        print(f"| {name} | {' | '.join(cells)} |")
    for device in ("cuda", "cuda", "cpu"):  # the first compiles
        start = time.perf_counter()
        fit = rx.fit_hmm(y, "normal", 4, device=device)
        print(f"fit_hmm on {device}: {time.perf_counter() - start:.1f} s, {fit.loglik:.4f}")


if __name__ == "__main__":
    main()
