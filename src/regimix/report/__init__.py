"""A fit as one self-contained HTML file."""

from .document import sections, write

__all__ = ["sections", "write"]
