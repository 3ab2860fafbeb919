"""Read and write the CSV files of the commands."""

from .labels import categories
from .read import read_columns
from .write import write_csv

__all__ = ["categories", "read_columns", "write_csv"]
