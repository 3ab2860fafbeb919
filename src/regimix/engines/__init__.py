"""Where chunks run. An engine knows no model."""

from .cluster import Cluster
from .threads import Threads

__all__ = ["Cluster", "Threads"]
