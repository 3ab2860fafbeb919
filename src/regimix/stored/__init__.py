"""Data that is not in memory: on disk, or on the workers of a cluster."""

from .base import Origin, Stored
from .opening import as_stored, scan
from .shares import Share, Shares
from .table import Table
from .writing import write

__all__ = ["Origin", "Share", "Shares", "Stored", "Table", "as_stored", "scan", "write"]
