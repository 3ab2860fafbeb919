"""Refuse terms that the data cannot tell apart, by name."""

import numpy as np

from .design import Design

_LEAST = 1e-8  # the share of a term's variation that must be its own; less is lost in rounding


def require_independent(design: Design) -> None:
    if not design.varying:
        raise ValueError(f'"{design.formula}" is constant in this data. Leave it out.')
    moments, terms = design.moments(design.centre), np.array(design.terms)
    size = np.sqrt(moments.diagonal())
    if (constant := size <= 1e-15 * abs(design.mean)).any():
        raise ValueError(
            f'{terms[constant][0]} is constant in the rows that "{design.formula}" applies to, so '
            "it has no effect to estimate. Leave it out."
        )
    cosines = moments / size / size[:, None]
    for last in range(1, len(terms)):
        shares = np.linalg.solve(cosines[:last, :last], cosines[last, :last])
        if 1 - shares @ cosines[last, :last] < _LEAST:
            others = ", ".join(terms[:last][abs(shares) > 1e-3])
            raise ValueError(
                f'In "{design.formula}", {terms[last]} is collinear with {others}, so their '
                "effects cannot be told apart. Leave one out; for powers, use poly(x, 3)."
            )
