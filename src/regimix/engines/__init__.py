"""Where chunks run. An engine knows no model."""

from .threads import Threads

__all__ = ["Threads"]
