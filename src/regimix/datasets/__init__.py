"""Example data."""

from pathlib import Path
from typing import Any

EARTHQUAKES = Path(__file__).with_name("earthquakes.csv")


def earthquakes() -> Any:
    """The world's earthquakes of magnitude 7 or more in each year, 1900-2006, as a pandas series.

    Credit: US Geological Survey (public domain). The counts are those in hmmlearn's examples.
    """
    import pandas as pd

    return pd.read_csv(EARTHQUAKES, index_col="year")["count"]
