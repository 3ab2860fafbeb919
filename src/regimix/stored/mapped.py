"""Arrays that lie in a file as they would in memory: .npy files, and NumPy's memory maps."""

import mmap
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..data import pieces
from .changes import File, changed, readable
from .table import Key, Table, arranged, array_columns

_MOST_COPIED = 1 << 25  # values


class _Layout(NamedTuple):
    file: File
    offset: int  # of the first row's first value, in bytes
    dtype: Any
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def rows(self, rows: slice) -> Array:
        """A share is copied, since a map kills the process if its file is then cut short."""
        shape = (rows.stop - rows.start, *self.shape[1:])
        offset = self.offset + rows.start * self.strides[0]
        with self.file.unchanged(), readable(self.file.path):
            if not shape[0]:
                return np.empty(shape, self.dtype)
            whole = np.memmap(self.file.path, mode="r")
            view = _plain(np.ndarray(shape, self.dtype, whole, offset, self.strides))
            if view.size > _MOST_COPIED:
                return view
            if view.flags.c_contiguous:
                return np.fromfile(self.file.path, self.dtype, view.size, offset=offset).reshape(
                    shape
                )
            return view.copy()

    def read(self, rows: slice, key: Key) -> Any:
        return arranged(self.rows(rows), key)


class ArrayFile(Table):
    """Made from a map, of which it keeps only where the values lie."""

    def __init__(self, view: Array, file: File) -> None:
        title = str(file.path)
        super().__init__(title, [0, *view.shape[:1]], *array_columns(title, view.shape, view.dtype))
        self.paths, self._layout = [file.path], _layout(view, file)
        self.is_mapped = view.dtype.isnative

    def read(self, rows: slice) -> Any:
        return self.task(rows)()

    def task(self, rows: slice) -> Any:
        return partial(self._layout.read, self.bounded(rows), self.key)


class Map(Table):
    """A caller's map, which is read as any array is: its file may since have gone."""

    def __init__(self, view: Array) -> None:
        path = whole_map(view).filename
        title = str(path or "The memory map")
        super().__init__(title, [0, *view.shape[:1]], *array_columns(title, view.shape, view.dtype))
        self._map, self._view, self.is_mapped = view, _plain(view), view.dtype.isnative
        self._file = File.at(path) if path and (path := Path(path)).is_file() else None
        self.paths = [self._file.path] if self._file else []

    def read(self, rows: slice) -> Any:
        file = self._file
        if file and file.path.exists() and file.path.stat().st_size < file.size:
            raise changed(self.title)  # reading past its end would kill the process
        return arranged(self._view[rows], self.key)

    def task(self, rows: slice) -> Any:
        if self._in_file is None:
            return self.sent(rows)
        return partial(self._in_file.read, self.bounded(rows), self.key)

    def __reduce__(self) -> Any:
        if self._in_file is None:
            raise ValueError(
                f"{self.title} no longer holds what its memory map does. Save the array, and "
                "open it again."
            )
        state = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return object.__new__, (ArrayFile,), state | {"_layout": self._in_file}

    def __copy__(self) -> "Map":
        twin = object.__new__(Map)
        vars(twin).update(vars(self))
        return twin

    @cached_property
    def _in_file(self) -> _Layout | None:
        """Where others find these values. Only a look at all of them shows that they will."""
        whole = whole_map(self._map)
        if self._file is None or self._file.size < whole.offset + whole.nbytes:
            return None
        layout = _layout(self._map, self._file)
        for rows in map(self.bounded, pieces(len(self))):
            if layout.rows(rows).tobytes() != self._view[rows].tobytes():
                return None
        return layout


def open_npy(path: Path) -> ArrayFile:
    with readable(path):
        file = File.at(path)
        view = np.load(path, mmap_mode="r", allow_pickle=False)
    return ArrayFile(view, file)


def whole_map(view: Any) -> Any:
    """The np.memmap that an array is a view of, or None."""
    while isinstance(view, np.ndarray):
        if isinstance(view, np.memmap) and isinstance(view.base, mmap.mmap):
            return view
        view = view.base
    return None


def _plain(view: Array) -> Array:
    """The same memory, as an array that will not be taken for stored data again."""
    return np.lib.stride_tricks.as_strided(view)


def _layout(view: Array, file: File) -> _Layout:
    whole = whole_map(view)
    offset = whole.offset + view.ctypes.data - whole.ctypes.data
    return _Layout(file, offset, view.dtype, view.shape, view.strides)
