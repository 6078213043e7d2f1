"""The Morton curve, and farthest point sampling in windows along it."""

from itertools import pairwise

import numpy as np

from .mesh import blocks

MAX_WINDOW = 5000
_BITS = 10  # of each axis in a Morton code
_SPREAD: np.ndarray = np.bitwise_or.reduce(
    [((np.arange(1 << _BITS, dtype=np.uint32) >> bit) & 1) << (3 * bit) for bit in range(_BITS)]
)
_TO_ROW = np.diag(np.array([-2, -2, -2, 1, 1], np.float32))[[0, 1, 2, 4, 3]]


def morton_codes(points: np.ndarray, bulk: np.ndarray | None = None) -> np.ndarray:
    """(N,) uint32: the interleaved bits of each point's cell, with x highest, in a cube that holds them all.

    Given the points `bulk`, the cube holds those instead, and a point outside it is in the nearest cell.
    """
    columns = (points if bulk is None else bulk).T
    low, high = (np.array([end(column) for column in columns], points.dtype) for end in (np.min, np.max))
    scale = ((1 << _BITS) - 0.5) / (float((high - low).max()) or 1.0)
    codes = np.zeros(len(points), np.uint32)
    for block in blocks(len(points)):
        for values, start, shift in zip(points[block].T, low, (2, 1, 0)):
            codes[block] |= _SPREAD.take(((values - start) * scale).astype(np.intp), mode="clip") << shift
    return codes


def sort_codes(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices that sort uint32 codes, and the sorted codes. Much faster than an argsort."""
    keys = codes.astype(np.uint64) << np.uint64(32) | np.arange(len(codes), dtype=np.uint64)
    keys.sort()
    return (keys & np.uint64(0xFFFFFFFF)).view(np.int64), keys >> np.uint64(32)


def morton_order(points: np.ndarray) -> np.ndarray:
    """The indices that sort the points along the Morton curve."""
    return sort_codes(morton_codes(points))[0]


def windowed_fps(points: np.ndarray, count: int, window: int = MAX_WINDOW) -> np.ndarray:
    """The indices of exactly `count` distinct points, by farthest point sampling in windows of the Morton order.

    Windows are equal in size to within a point, and hold at most `window`. The result has each window's first pick,
    then each one's second and so on, so any prefix of it is a sample of the whole cloud too. It takes time in
    proportion to `count * window`.
    """
    total = len(points)
    if not 0 < count <= total:
        raise ValueError(f"cannot take {count} of {total} points")
    windows = -(-total // window)
    bounds = np.arange(windows + 1) * total // windows
    sizes = np.diff(bounds)
    slots = np.arange(sizes.max())
    padding = slots >= sizes[:, None]
    members = morton_order(points)[np.where(padding, 0, slots) + bounds[:-1, None]]
    rounds = -(-count // windows)
    picks = np.empty((rounds, windows), np.intp)
    block = max(1, 50000 // len(slots))  # As many windows at once as stay in the cache.
    for start in range(0, windows, block):
        part = slice(start, start + block)
        picks[:, part] = _farthest(points.take(members[part], axis=0), padding[part], rounds)
    chosen = members[np.arange(windows), picks]
    # The last round takes what is still needed, evenly from the windows that have a point left.
    able = np.flatnonzero(sizes >= rounds)
    needed = count - (rounds - 1) * windows
    return np.concatenate([chosen[:-1].ravel(), chosen[-1, able[np.arange(needed) * len(able) // needed]]])


def _farthest(windows: np.ndarray, padding: np.ndarray, rounds: int) -> np.ndarray:
    """(rounds, W) the picks within each of (W, S, 3) windows, starting at its first point."""
    # |a - b|^2 is the product of (a, |a|^2, 1) and (-2b, 1, |b|^2), so a round is one matrix product.
    columns = np.ones((len(windows), 5, windows.shape[1]), np.float32)
    local = columns[:, :3]
    for axis in range(3):
        local[:, axis] = windows[..., axis] - windows[:, :1, axis]
    columns[:, 3] = np.einsum("wcs,wcs->ws", local, local)
    nearest = np.where(padding, np.float32(-np.inf), np.float32(np.inf))
    each = np.arange(len(windows))
    picks = np.zeros((rounds, len(windows)), np.intp)
    for last, following in pairwise(picks):
        np.minimum(nearest, (columns[each, None, :, last] @ _TO_ROW @ columns)[:, 0], out=nearest)
        nearest[each, last] = -np.inf
        nearest.argmax(axis=1, out=following)
    return picks
