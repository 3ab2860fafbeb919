"""`fit_mixture`."""

from collections.abc import Iterable, Mapping
from operator import methodcaller
from typing import Any, Literal

import numpy as np

from ...engines import Threads
from ...estimation.stages import Progress
from ...families import MVNormal
from ...families.field_effect import FieldEffect
from ...models.mixture import Mixture
from ...models.mixture.reading import read
from ...models.mixture.stored_data import StoredData
from ...parameters import whole_number
from .. import options, selection
from ..conclusion import COV_TYPES
from ..result import announced
from . import forms, pooling, regression, structure
from .conclusion import conclusion
from .labels import class_names, in_order_of
from .observed import Observed
from .problem import Problem
from .result import MixtureFit


def fit_mixture(
    y: Any,
    family: str | Mapping[Any, str] | None = None,
    classes: int | Iterable[int] | None = None,
    *,
    groups: Any = None,
    labels: Any = None,
    trials: Any = None,
    exposure: Any = None,
    data: Any = None,
    formulas: Mapping[str, str] | None = None,
    start: Mixture | None = None,
    tied: Iterable[Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    covariance: Literal["full", "diagonal", "spherical", "shared"] | None = None,
    cov_type: Literal["observed", "expected", "sandwich"] | None = None,
    max_iter: int = 200,
    seed: int | np.random.Generator | None = 0,
    threads: int | None = None,
    device: Literal["cpu"] = "cpu",
    progress: Progress | None = None,
) -> MixtureFit:
    """Fit a mixture in which all the rows of a group share one class, with standard errors.

    Args:
        y: Rows in any order, as for `fit_hmm`, or a `GroupStatistics`. NaN is a missing value.
            Stored rows and Dask collections are read a share at a time.
        family: A name such as "poisson" or "mvnormal", or a dict with one for each column. By
            default a field effect, which lets groups of a class differ; without groups, normal.
        classes: Their number, by default that of the labels. Unlabelled ones come back in order of
            the first column's mean. Several numbers, such as range(1, 5), are compared by BIC.
        groups: Each row's group id. Without it, each row is a group.
        labels: Each row's class, None or NaN where unknown; or a dict from group id to class.
            With statistics, one for each group. With no `family`, cross-validation then chooses
            the model and calibrates its probabilities.
        trials: For "binomial": one number, or one for each row.
        exposure: For counts: what each row's mean is multiplied by.
        data: A frame with the covariates, unless `y` holds them.
        formulas: What depends on covariates, such as {"mean": "~ x"}. `family` is then "normal"
            by default.
        start: A model to climb from, in place of the search. It supplies `family` and `classes`.
        tied: Kinds of parameter that all classes share, such as ["sd"], or lists of full names.
        fixed: Known values, such as {"sd[0]": 1.0}.
        covariance: The form of the "mvnormal" matrices, by default "full". A field effect has one
            matrix between groups ("shared"), or one for each class ("full").
        cov_type: "observed" or "expected" information, which trust the model, or a "sandwich",
            which holds when rows of a group are correlated and is the default with groups.
        max_iter: The most steps that one climb may take, by EM and again by Newton's method.
        seed: Seeds the search. It is fixed by default, so a call repeats.
        threads: By default, every core. The result does not depend on it.
        device: Where the passes run.
        progress: Called now and then with the current task and the share of the work done.
    """
    options.choice(device, "device", ["cpu"])
    options.choice(cov_type or "observed", "cov_type", COV_TYPES)
    options.choice(covariance or "full", "covariance", options.COVARIANCES)
    max_steps, orders = whole_number(max_iter, "max_iter"), selection.orders(classes, "classes")
    if orders and (start is not None or labels is not None):
        raise ValueError("To compare numbers of classes by BIC, leave out `start` and `labels`.")
    family = "normal" if formulas and family is None and start is None else family
    frame, data = data, read(y, groups, Threads(threads), labels, trials=trials, exposure=exposure)
    if isinstance(labels, Mapping) and not data.has_groups:
        data = data.in_memory("A dict of labels", "Give `labels` one value per row.")
    if not isinstance(data, StoredData) and data.given is None:
        data = data.with_columns(options.held)
    notes: list[str] = []
    if start is None:
        form = forms.pooled_form(family, data, covariance, notes)
    else:
        start = forms.adapted_start(start, family, classes, data, covariance)
        form, classes = start.emission, start.n_classes
    data, form, start = regression.read(form, start, formulas, frame, data)
    # The variants of a default labelled fit need normal groups, whatever their gaps.
    has_variants = family is None and labels is not None and isinstance(form, MVNormal)
    grouping = "normal_groups" if has_variants and not data.loses_a_column else "groups"
    observed = Observed.of(data, methodcaller(grouping, form), labels)
    passes, named = observed.passes, observed.named
    if classes is None and not named:
        raise ValueError("Give the number of `classes`, or `labels` for some groups.")
    if classes is None and len(named) == 1:
        raise ValueError(
            f'Every label is "{named[0]}", so every group would be too. Label some groups of '
            "another class, or give the number of `classes`."
        )
    if named[:2] == [-1, 0] and len(observed.labelled) == len(passes):
        notes.append("The label -1 is a class here. If it means unknown, write None or NaN.")
    classes = len(named) if classes is None else classes
    most = max(orders) if orders else whole_number(classes, "classes")
    class_names(named, most)
    structure.require_tractable(form, most)
    if (n_groups := len(passes)) < most:
        raise ValueError(
            f"The data has {n_groups} observed {'group' if data.has_groups else 'row'}(s), which "
            f"cannot show {most} classes. Use more data, or fewer classes."
        )
    problem = Problem(
        passes,
        observed.at_hand(data),
        named,
        family is None,
        pooling.barrier(form, data) if isinstance(form, FieldEffect) else None,
        start and in_order_of(named, start),
        {"tied": tied, "fixed": fixed, "covariance": covariance},
        max_steps,
        np.random.default_rng(seed),
        notes + forms.on_losses(passes.groups, data),
    )

    if problem.is_weighted(most) and cov_type not in (None, "sandwich"):
        raise ValueError('The default labelled fit is weighted, so it needs cov_type="sandwich".')

    def solve(n_classes: int, smaller: Any, report: Progress) -> tuple[MixtureFit, Any, Any]:
        solution = problem.solve(n_classes, smaller, report)
        fit = conclusion(problem, solution, data, observed, cov_type)
        return fit, lambda: fit.loglik - fit.doubt, solution

    return announced(selection.best_of(orders, most, "classes", progress, solve))
