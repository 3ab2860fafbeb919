"""Draw docs/images/earthquakes.png: a century of major earthquakes, in two regimes."""

from pathlib import Path

import regimix as rx

fit = rx.fit_hmm(rx.datasets.earthquakes(), "poisson", states=2)
ax = rx.plots.regimes(fit)
ax.set(xlabel="", ylabel="earthquakes of magnitude 7+")
for label, rate in zip(ax.get_legend().texts, fit.model.emission.rate, strict=True):
    label.set_text(f"{rate:.0f} a year")
ax.figure.set_size_inches(8, 2.6)
ax.figure.savefig(Path(__file__).parents[1] / "docs/images/earthquakes.png", dpi=110)
