"""Read and write the CSV files of the commands."""

from regimix.io.read import read_columns
from regimix.io.write import write_csv

__all__ = ["read_columns", "write_csv"]
