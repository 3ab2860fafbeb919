"""Cross-validation over labelled groups: it compares models, and calibrates their posteriors."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Floats, Integers
from ...models.mixture.passes import Passes

Candidate = tuple[Floats, "Family"]
