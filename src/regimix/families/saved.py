"""A family from its description in a saved fit."""

from typing import Any

from .base import Family, as_label
from .independent import Independent
from .regression import Regression
from .zero_inflated import ZeroInflated


def family_from(description: dict[str, Any]) -> Family:
    """The reverse of `Family.describe`."""
    arguments = dict(description)
    return _built(Family.named(arguments.pop("family")), arguments)


def _built(kind: Any, arguments: dict[str, Any]) -> Any:
    if kind is Independent:
        return Independent({as_label(key): family_from(part) for key, part in arguments["parts"]})
    if issubclass(kind, ZeroInflated):
        mass = arguments.pop("zero_mass")
        return ZeroInflated(_built(kind.inflates, arguments), mass)
    return Regression.restored(kind, arguments) if "formulas" in arguments else kind(**arguments)
