"""Where chunks run. An engine knows no model."""

from .cluster import Cluster
from .cuda import wants_card
from .threads import Threads

__all__ = ["Cluster", "Threads", "wants_card"]
