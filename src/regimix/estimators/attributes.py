"""hmmlearn's writable attributes, as a model to use or as the start of a fit."""

import pickle
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array, Floats
from ..families import Family
from ..fitting import HMMFit, options
from ..models import HMM
from ..parameters import checked, whole_number
from .settings import Settings

_LEAST = 1e-13  # moves no sum of probabilities, and is far from underflow


class NotFittedError(ValueError, AttributeError):
    """Both, like scikit-learn's."""


class Attributes(Settings, ABC):
    """An attribute's first letter stands for it in `params` and `init_params`."""

    startprob_: Floats
    transmat_: Floats
    # Each emission attribute's kind of parameter. The first says where the states lie.
    _kinds: ClassVar[dict[str, str]]
    _kept: tuple[Any, HMM] | None = None

    @property
    def model_(self) -> HMM:
        """The model that the attributes now describe."""
        try:
            attributes = {name: getattr(self, name) for name in self._names}
        except AttributeError:
            missing = [name for name in self._names if not hasattr(self, name)]
            raise NotFittedError(f"Call fit first, or set {', '.join(missing)}.") from None
        # Checking them takes longer than scoring a short series, but they may change in place.
        state = pickle.dumps(attributes), self.n_components, getattr(self, "covariance_type", "")
        if self._kept is None or self._kept[0] != state:
            self._kept = state, self._model(**attributes)
        return self._kept[1]

    @property
    def _names(self) -> dict[str, str]:
        return {"startprob_": "initial", "transmat_": "transition", **self._kinds}

    def _model(self, startprob_: Any, transmat_: Any, **emission: Any) -> HMM:
        r = self.n_components
        initial = checked(startprob_, "startprob_", "probability", 1)
        transition = checked(transmat_, "transmat_", "probability", 2)
        for name, value in {"startprob_": initial, "transmat_": transition, **emission}.items():
            if np.shape(value)[:1] != (r,):
                raise ValueError(f"{name} has shape {np.shape(value)}, but n_components is {r}.")
        return HMM(self._emission(**emission), transition, initial)

    def _adopt(self, fit: HMMFit) -> None:
        """hmmlearn's EM never quite reaches 0, so programs count on an estimate ruling out no new
        data, and on a later fit being able to raise it."""
        point = np.where(fit.status == "boundary", fit.params.clip(lower=_LEAST), fit.params)
        model = fit.model.with_point(point)
        self.startprob_, self.transmat_ = model.initial.copy(), model.transition.copy()
        self._adopt_emission(model.emission)

    def _fit_options(self, X: Array) -> dict[str, Any]:
        """Climb from the states' given places, or else search. Either way, zeros stay zero."""
        r = whole_number(self.n_components, "n_components")
        options.choice(self.implementation, "implementation", ["log", "scaling"])
        given, held = self._given(), self._held()
        chain = {"startprob_": np.full(r, 1 / r), "transmat_": 0.5 * np.eye(r) + 0.5 / r}
        search, rough = self._search(X)
        start = self._model(**chain | rough | given)
        fixed = {
            p.name: value
            for p, value in zip(start.parameters(), start.point, strict=True)
            if p.kind.rpartition(".")[2] in held or (p.support == "probability" and value == 0)
        }
        located = next(iter(self._kinds)) in given
        return search | {"states": r, "start": start if located else None, "fixed": fixed}

    def _given(self) -> dict[str, Any]:
        kept = (name for name in self._names if name[0] not in self.init_params)
        return {name: getattr(self, name) for name in kept if hasattr(self, name)}

    def _held(self) -> list[str]:
        held = [name for name in self._names if name[0] not in self.params]
        for name in held:
            if name not in self._given():
                raise ValueError(
                    f"params={self.params!r} holds {name} fixed, but at no given value. Set "
                    f'{name} and leave "{name[0]}" out of init_params, or add it to params.'
                )
        return [self._names[name] for name in held]

    @abstractmethod
    def _emission(self, **attributes: Any) -> Family:
        """The family that these attributes describe."""

    @abstractmethod
    def _adopt_emission(self, emission: Any) -> None:
        """Set the attributes from a fitted family."""

    @abstractmethod
    def _search(self, X: Array) -> tuple[dict[str, Any], dict[str, Any]]:
        """The options that name the family to `fit_hmm`, and a plain value for each attribute."""

    @abstractmethod
    def _n_emission_params(self, emission: Family) -> int: ...
