"""Deal blocks out to the lanes of tiles."""

from ..arrays import Floats, Integers
from .compiler import kernel
from .vector_math import LANES


@kernel
def deal(
    starts: Integers,  # this and the next three are by block, as `Tiles` takes them
    lengths: Integers,
    opening: Integers,
    remaining: Integers,
    order: Integers,  # the blocks, longest first
    copies: int,  # lanes for each
    by_block: Integers,  # out (2, blocks): the tile, and the first lane
    by_lane: Integers,  # out (4, tiles, 16): the block, its first row, its length, its opening
    moves: Floats,  # out (tiles, 16)
    bounds: Integers,  # out (tiles + 1)
) -> tuple[int, int]:
    """Returns the rows that the blocks span, from the first of which `by_lane` counts.

    A spare lane has the last block's number, and no rows.
    """
    first, last = starts[0], 0
    for block in range(len(starts)):
        first, last = min(first, starts[block]), max(last, starts[block] + lengths[block])
    bounds[0], place, copy = 0, 0, 0
    for tile in range(len(moves)):
        bounds[tile + 1] = bounds[tile] + lengths[order[place]]
        for lane in range(LANES):
            block, used = order[min(place, len(order) - 1)], place < len(order)
            if used and not copy:
                by_block[0, block], by_block[1, block] = tile, lane
            by_lane[0, tile, lane], by_lane[1, tile, lane] = block, starts[block] - first
            by_lane[2, tile, lane] = lengths[block] * used
            by_lane[3, tile, lane] = opening[block] * used
            moves[tile, lane] = lengths[block] * used - (remaining[block] == 0)
            place, copy = (place + 1, 0) if copy + 1 == copies else (place, copy + 1)
    return first, last
