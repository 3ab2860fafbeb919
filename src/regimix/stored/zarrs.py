"""Zarr arrays, and groups whose arrays are the columns of a table."""

from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from .changes import Checksums, changed, readable
from .table import Key, Table, arranged, array_columns, framed, listed

MARKERS = ("zarr.json", ".zarray", ".zgroup")  # one of these is in every Zarr folder


class Zarr(Table):
    def __init__(self, node: Any) -> None:
        zarr = library()
        if isinstance(node.store, zarr.storage.LocalStore):
            self.paths = [node.store.root.absolute() / node.path]
        title = str(self.paths[0]) if self.paths else "The Zarr data"
        self._checksums = Checksums(title)
        if isinstance(node, zarr.Array):
            self._arrays = {None: node}
            names, key = array_columns(title, node.shape, node.dtype)
        else:
            with readable(title):
                self._arrays = dict(sorted(node.arrays()))
            key = names = list(self._arrays)
            shapes = {array.shape for array in self._arrays.values()}
            if len(shapes) != 1 or len(min(shapes)) != 1:
                raise ValueError(
                    f"{title} is a group, but not of columns of one length: its arrays are "
                    f"{names[:20]}. Add the name of one array to the path."
                )
        arrays = list(self._arrays.values())
        n_rows, chunk = arrays[0].shape[0], max(array.chunks[0] for array in arrays)
        super().__init__(title, [*range(0, n_rows, chunk or 1), n_rows], names, key)

    def read(self, rows: slice) -> Any:
        rows = self.bounded(rows)
        piece = _read(self.title, self._needed(), rows, self.key)
        return self._checksums.checked(piece, rows, self.key)

    def task(self, rows: slice) -> Any:
        rows, needed = self.bounded(rows), self._needed()
        if self.paths:
            shapes = {name: array.shape for name, array in needed.items()}
            return partial(_open_and_read, self.paths[0], shapes, rows, self.key)
        if isinstance(next(iter(needed.values())).store, library().storage.MemoryStore):
            return self.sent(rows)
        return partial(_read, self.title, needed, rows, self.key)

    def _needed(self) -> dict[Any, Any]:
        if None in self._arrays:
            return self._arrays
        return {name: self._arrays[name] for name in listed(self.key)}


def open_zarr(path: Path) -> Zarr:
    return Zarr(_open(path))


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in MARKERS)


def library() -> ModuleType:
    try:
        import zarr
    except ModuleNotFoundError:
        raise ValueError("Zarr data needs an extra. Run: pip install 'regimix[zarr]'") from None
    return zarr


def _open(path: Path) -> Any:
    zarr = library()
    with readable(path):
        return zarr.open(path.absolute(), mode="r")


def _open_and_read(path: Path, shapes: dict[Any, Any], rows: slice, key: Key) -> Any:
    """Open it anew: on a worker that cannot see it, every chunk would read as zeros."""
    arrays = {name: _open(path if name is None else path / name) for name in shapes}
    if shapes != {name: array.shape for name, array in arrays.items()}:
        raise changed(str(path))
    return _read(str(path), arrays, rows, key)


def _read(title: str, arrays: dict[Any, Any], rows: slice, key: Key) -> Any:
    with readable(title):
        blocks = {name: arranged(array[rows], None) for name, array in arrays.items() if name}
        return framed(blocks, key) if blocks else arranged(arrays[None][rows], key)
