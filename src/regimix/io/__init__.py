"""Read the commands' tables, and write them as CSV."""

from .header import AbsentColumnError
from .labels import categories
from .read import read_columns
from .times import parse_times
from .write import write_csv

__all__ = ["AbsentColumnError", "categories", "parse_times", "read_columns", "write_csv"]
