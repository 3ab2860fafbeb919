"""Times of rows: read them, find their step, and lay the rows out one step apart."""

from .steps import ROW
from .timeline import Timeline
from .times import index_times, read_times

__all__ = ["ROW", "Timeline", "index_times", "read_times"]
