"""Move values between row order and tiles, where each lane carries another block.

`starts` and `lengths` are (tiles, 16): each block's first row and its number of rows, longest
first. Squares of 8 lanes by 8 cells are turned in registers, and ragged edges go cell by cell.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..arrays import Floats, Integers
from .compiler import kernel
from .vector_math import LANES

SIDE = 8
_STEPS = np.arange(SIDE) * LANES


@kernel
def to_tiles(
    rows: Floats, starts: Integers, lengths: Integers, bounds: Integers, out: Floats
) -> None:
    """Fill `out` (steps, 16) from `rows` (n,). Past its end, a block holds missing values."""
    for tile in range(len(starts)):
        for step in range(bounds[tile], bounds[tile + 1], SIDE):
            first, count = step - bounds[tile], min(SIDE, bounds[tile + 1] - step)
            for low in range(0, LANES, SIDE):
                if lengths[tile, low + SIDE - 1] >= first + SIDE:
                    _turn(rows, first, starts[tile, low:], out, step * LANES + low, _STEPS, np.inf)
                    continue
                for lane in range(low, low + SIDE):
                    row, left = starts[tile, lane] + first, lengths[tile, lane] - first
                    for t in range(count):
                        out[step + t, lane] = rows[row + t] if t < left else np.nan


@kernel
def to_rows(
    tiled: Floats,
    starts: Integers,
    lengths: Integers,
    bounds: Integers,
    work: Integers,
    out: Floats,
) -> None:
    """Fill `out` (n, r) from probabilities (r, steps, 16), which rounding may take past 1.

    `work` has room for 8 r + 16 offsets.
    """
    r, cells, targets = len(tiled), work[LANES:], work[:LANES]
    for cell in range(SIDE * r):
        cells[cell] = (cell % r * tiled.shape[1] + cell // r) * LANES
    for tile in range(len(starts)):
        for lane in range(LANES):
            targets[lane] = starts[tile, lane] * r
        for step in range(bounds[tile], bounds[tile + 1], SIDE):
            first = step - bounds[tile]
            for low in range(0, LANES, SIDE):
                if lengths[tile, low + SIDE - 1] >= first + SIDE:
                    for cell in range(0, SIDE * r, SIDE):
                        source, target = step * LANES + low, first * r + cell
                        _turn(tiled, source, cells[cell:], out, target, targets[low:], 1.0)
                    continue
                for lane in range(low, low + SIDE):
                    for t in range(min(SIDE, lengths[tile, lane] - first)):
                        for j in range(r):
                            row = starts[tile, lane] + first + t
                            out[row, j] = min(tiled[j, step + t, lane], 1.0)


@intrinsic  # type: ignore[untyped-decorator]
def _turn(
    typing: Any, source: Any, at: Any, reads: Any, target: Any, to: Any, writes: Any, most: Any
) -> Any:
    """target.flat[to + writes[a] + b] = min(source.flat[at + reads[b] + a], most), for a, b < 8."""
    line, order = ir.VectorType(ir.DoubleType(), SIDE), ir.VectorType(ir.IntType(32), SIDE)
    zipped = [n // 2 + n % 2 * SIDE for n in range(2 * SIDE)]
    halves = order(zipped[:SIDE]), order(zipped[SIDE:])

    def lower(context: Any, build: Any, signature: Any, values: Any) -> Any:
        def addresses(n: int) -> list[Any]:
            data, offsets = (
                context.make_array(signature.args[m])(context, build, values[m]).data
                for m in (n, n + 2)
            )
            first = build.gep(data, [values[n + 1]])
            each = (build.load(build.gep(offsets, [ir.IntType(64)(a)])) for a in range(SIDE))
            return [build.bitcast(build.gep(first, [offset]), line.as_pointer()) for offset in each]

        lines = [build.load(address, align=8) for address in addresses(0)]
        for _ in range(3):  # three perfect shuffles are a transposition
            pairs = zip(lines[: SIDE // 2], lines[SIDE // 2 :], strict=True)
            lines = [build.shuffle_vector(*pair, half) for pair in pairs for half in halves]
        cap = build.insert_element(line(None), values[6], ir.IntType(32)(0))
        cap = build.shuffle_vector(cap, cap, order(None))
        for x, address in zip(lines, addresses(3), strict=True):
            build.store(build.select(build.fcmp_ordered("<", cap, x), cap, x), address, align=8)
        return context.get_dummy_value()

    if all(array.layout == "C" for array in (source, reads, target, writes)):
        return types.none(source, types.intp, reads, target, types.intp, writes, most), lower
    return None
