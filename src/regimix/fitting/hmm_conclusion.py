"""What `fit_hmm` and `fit_custom` share: the block length, the covariance and the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Flags, Floats
from ..constraints import Constraints
from ..engines import Threads
from ..estimation.newton import Summit, maximise
from ..inference.covariance import Peak, Spread
from ..models import block_length, split_covariance
from ..models.custom import Custom
from ..models.likelihood import Likelihood
from ..models.logits import LogitHMM
from ..objective import Variability
from ..parameters import Parameter, whole_number
from . import conditions, formulas, options
from .conclusion import COV_TYPES, conclude
from .hmm_result import HMMFit

_ROUGH = 0.1  # a Monte Carlo error beyond this is worth a warning


@dataclass(frozen=True)
class Request:
    block: Any
    cov_type: str | None
    max_steps: int
    rng: np.random.Generator
    engine: Threads

    @classmethod
    def of(cls, block: Any, cov_type: Any, max_steps: int, seed: Any, engine: Threads) -> "Request":
        if isinstance(block, str) and block != "auto":
            raise ValueError(f'block must be "auto" or a whole number from 1 up, not {block!r}.')
        if not isinstance(block, str | None):
            block = whole_number(block, "block")
        if cov_type is not None:
            options.choice(cov_type, "cov_type", COV_TYPES)
        if block is not None and cov_type == "observed":
            raise ValueError(
                "A split fit has no valid observed information. Leave out `cov_type` or `block`."
            )
        return cls(block, cov_type, max_steps, np.random.default_rng(seed), engine)

    @property
    def first_block(self) -> int | None:
        """An automatic block is chosen from the exact fit."""
        return None if self.block == "auto" else self.block

    def conclude(
        self,
        objective: Likelihood | Custom,
        constraints: Constraints,
        summit: Summit,
        met_tied_values: bool = False,
        unseen: Flags = False,
        added: Sequence[Parameter] = (),
    ) -> HMMFit:
        notes: list[str] = []
        doubts: list[str] = []
        block, single_rows = self.first_block, bool(np.any(unseen))
        with np.errstate(all="ignore"):
            if self.block == "auto":
                top = summit.evaluation
                exact = objective.underlying(top.point, Peak(top, constraints).axes)
                block = block_length.shortest(*exact, self.rng)
                notes.append(
                    f"Blocks of {block} give intervals within about 5% of the exact fit's."
                )
                summit = maximise(objective.split(block), constraints, top.point, self.max_steps)
            objective = objective.split(block)  # afresh, so that the fit holds no tiles
            likelihood, point, _ = objective.underlying(
                summit.evaluation.point, np.empty((len(constraints.parameters), 0))
            )
        cov_type, spread = self.cov_type or "observed", None
        if block is not None:
            cov_type, spread = self._split_covariance(
                objective, summit, likelihood, point, notes, doubts
            )
        layout = formulas.uncentred(likelihood.layout)
        loose, runaway = formulas.loose_coefficients(likelihood.layout, summit)
        fields = conclude(
            objective,
            constraints,
            summit,
            lambda reported: LogitHMM.at(layout, reported[-len(point) :]),
            cov_type,
            self.rng,
            self.engine,
            met_tied_values=met_tied_values,
            spread=spread,
            unseen=unseen | loose,
            added=added,
        )
        series, estimate = likelihood.passes.series, fields["_uncertainty"].estimate
        found = conditions.on_chain(layout, fields["model"], fields["converged"], single_rows)
        if block is not None and fields["converged"] and not single_rows:
            found += conditions.on_split(fields["model"], estimate, block)
        fields["warnings"] = [*series.warnings, *found, *fields["warnings"], *runaway, *doubts]
        return HMMFit(
            **fields,
            n=series.n_observed,
            notes=formulas.notes_on(fields["model"]) + series.notes + notes,
            columns=tuple(column.name for column in series.source),
            is_likelihood=block is None,
            data=series,
            block=block,
            **HMMFit.about(series),
        )

    def _split_covariance(
        self,
        objective: Likelihood | Custom,
        summit: Summit,
        likelihood: Likelihood,
        point: Floats,
        notes: list[str],
        doubts: list[str],
    ) -> tuple[str, Spread | None]:
        """Theorem 4's where it holds, and otherwise the sandwich. It adds to the two lists."""
        if self.cov_type == "sandwich" or summit.stop != "maximum":
            return "sandwich", None
        block = likelihood.passes.block or 1
        if reason := split_covariance.obstacle(likelihood, point, block):
            if self.cov_type == "expected":
                raise ValueError(f'Theorem 4 does not apply, as {reason}. Use cov_type="sandwich".')
            notes.append(f"Theorem 4 does not apply, as {reason}.")
            return "sandwich", None

        def spread(axes: Floats) -> Variability:
            axes = objective.underlying(summit.evaluation.point, axes)[2]
            cycles = split_covariance.cycles_like(likelihood, point, axes, block, self.rng)
            error = np.nanmax(cycles.error(axes))
            sentence = (
                f"The standard errors are Theorem 4's, from {cycles.count:,} simulated cycles, "
                f"with Monte Carlo errors of up to {error:.1%}."
            )
            if error < _ROUGH:
                notes.append(sentence)
            else:
                doubts.append(f"{sentence} For better ones, fit the exact likelihood.")
            n_cycles = likelihood.n_rows / block * cycles.share
            return Variability(n_cycles * cycles.V.mean(axis=0), n_cycles * cycles.A.mean(axis=0))

        return "expected", spread
