"""Read and write the CSV files of the commands."""

from .header import AbsentColumnError
from .labels import categories
from .read import read_columns
from .write import write_csv

__all__ = ["AbsentColumnError", "categories", "read_columns", "write_csv"]
