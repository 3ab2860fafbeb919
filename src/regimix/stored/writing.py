from typing import Any


def write(out: Any, pieces: Any, n_rows: int, names: Any) -> Any:
    raise NotImplementedError
