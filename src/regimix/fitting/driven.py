"""What formulas add to `fit_hmm`."""

from typing import Any

from ..arrays import Floats
from ..covariates import Covariates, Design
from ..families import Family
from ..families.parts import designs_of
from ..models import HMM, terms
from ..models.intake import Intake
from ..models.logits import LogitLayout
from ..models.logits.model import NO_BLOCKS
from ..models.points import Layout
from ..models.series import Series
from . import logit_structure
from .plan import Plan, require_same, require_used, roughly_fitted


def read(
    form: Family, start: HMM | None, formulas: Any, intake: Intake
) -> tuple[Series, Family, Design | None, HMM | None]:
    """The series, the family with its formulas, that of the moves, and the start to match."""
    if start is not None and start.designs:
        require_same(formulas, form, start.driving)
        return start._series(intake), form, start.driving, start
    require_used(data := intake.options.get("data"), formulas)
    if formulas is None or not (plan := Plan.of(formulas, form, has_moves=True)).texts:
        return intake.series(form), form, None, start
    series, columns = intake.arranged(form), intake.columns
    covariates = terms.timed(Covariates.read(data, plan.texts, [*columns, *series.source]), series)
    designs, matrices = plan.learnt(covariates, series.source)
    form, driving = plan.family(form, designs), designs.get(plan.driving or "")
    series = terms.with_terms(series, covariates, designs_of(form), driving, matrices).encoded(form)
    if start is None:
        return series, roughly_fitted(form, series.columns), driving, None
    return series, form, driving, start.with_emission(form)


def require_valid(form: Family, driving: Design | None, block: Any, cov_type: str | None) -> None:
    """Refuse a split fit that would be biased, and an expectation that cannot be taken."""
    if driving and block is not None:
        raise ValueError(NO_BLOCKS)
    designs = [design for _, design in designs_of(form)] + ([driving] if driving else [])
    if any(design.feedback for design in designs) and (block is not None or cov_type == "expected"):
        raise ValueError(
            "A formula reads the observations themselves, which rules out split fits and the "
            'expected information. Leave out `block` and cov_type="expected".'
        )


def start_point(layout: Layout, start: HMM) -> Floats:
    if isinstance(layout, LogitLayout):
        return layout.centring.done(logit_structure.start_point(layout, start))
    return layout.centring.done(start.point)


def enlarged(top: tuple[Layout, Floats] | None, layout: Layout) -> Floats | None:
    """A smaller model's maximum as a point of `layout`."""
    if top is None or (isinstance(layout, LogitLayout) and not layout.moves.allowed.all()):
        return None
    smaller, point = top
    larger = smaller.enlarged(smaller.centring.undone(point), layout.n_states)
    if isinstance(layout, LogitLayout) and not isinstance(smaller, LogitLayout):  # one state
        larger = layout.from_constant(larger)
    return layout.centring.done(larger)
