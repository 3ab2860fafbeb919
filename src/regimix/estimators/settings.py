"""hmmlearn's arguments, and what scikit-learn asks of an estimator, without needing either."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from ..data import suggestion

# hmmlearn's priors and floors, each with the value at which it does nothing.
_NEUTRAL = dict.fromkeys(["startprob_prior", "transmat_prior", "emissionprob_prior"], 1)
_NEUTRAL |= dict.fromkeys(["means_prior", "means_weight", "lambdas_prior", "lambdas_weight"], 0)
_NEUTRAL |= {"min_covar": 0, "covars_prior": 0, "covars_weight": 1}


@dataclass(init=False, eq=False, repr=False)
class Settings:
    """Each field is an argument of the constructor."""

    n_components: int = 1
    algorithm: str = "viterbi"
    random_state: Any = None
    n_iter: int = 200
    tol: float = 1e-2  # a fit goes on to the maximum, so any tolerance is met
    verbose: bool = False
    params: str = ""
    init_params: str = ""
    implementation: str = "log"  # either gives the same results

    def __init__(self, n_components: int = 1, **arguments: Any) -> None:
        self.set_params(n_components=n_components, **arguments)

    def __repr__(self) -> str:
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if value != getattr(type(self), name)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **arguments: Any) -> Self:
        known, title = list(self.get_params()), type(self).__name__
        for name, value in arguments.items():
            if name in known:
                setattr(self, name, value)
            elif name not in _NEUTRAL:
                raise ValueError(f"{title} has no argument {name}. {suggestion(name, known)}")
            elif np.any(np.not_equal(value, _NEUTRAL[name])):
                raise ValueError(
                    f"{title} cannot honour {name}={value!r}: it maximises the likelihood, with "
                    f"no prior and no floor. Leave {name} out."
                )
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags  # only scikit-learn calls this

        return Tags("density_estimator", TargetTags(False), input_tags=InputTags(allow_nan=True))
