"""The Morton curve, and farthest point sampling in windows along it."""

from itertools import pairwise

import numpy as np

from .mesh import as_columns, blocks, squared_lengths

MAX_WINDOW = 5000
_BITS = 10  # of each axis in a Morton code
_SPREAD: np.ndarray = np.bitwise_or.reduce(
    [((np.arange(1 << _BITS, dtype=np.uint32) >> bit) & 1) << (3 * bit) for bit in range(_BITS)]
)
_BUCKET = 64  # points in a row along the curve, which a pick measures all or none of
_AT_ONCE = 500_000  # points, in whole windows: about what stays in the cache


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
            codes[block] |= (_SPREAD << shift).take(((values - start) * scale).astype(np.intp), mode="clip")
    return codes


def _sorting_order(codes: np.ndarray) -> np.ndarray:
    """A stable argsort of whole numbers from 0, 16 bits at a time: numpy sorts those by radix, which is much faster."""
    order = codes.astype(np.uint16).argsort(kind="stable")
    for shift in range(16, int(codes.max(initial=0)).bit_length(), 16):
        order = order.take((codes >> shift).astype(np.uint16).take(order).argsort(kind="stable"))
    return order


def grouped(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first member of each group of equal codes, in the codes' order, and each item's group."""
    order = _sorting_order(codes)
    starts = np.diff(codes.take(order), prepend=-1) != 0
    group = np.empty(len(codes), np.int32)
    group[order] = np.cumsum(starts, dtype=np.int32) - 1
    return order[starts], group


def morton_order(points: np.ndarray) -> np.ndarray:
    """The indices that sort the points along the Morton curve."""
    return _sorting_order(morton_codes(points))


def windowed_fps(points: np.ndarray, count: int, window: int = MAX_WINDOW) -> np.ndarray:
    """The indices of exactly `count` distinct points, by farthest point sampling in windows of the Morton order.

    Windows are equal in size to within a point, and hold at most `window`. The result has each window's first pick,
    then each one's second and so on, so any prefix of it is a sample of the whole cloud too.
    """
    total = len(points)
    if not 0 < count <= total:
        raise ValueError(f"cannot take {count} of {total} points")
    windows = -(-total // window)
    bounds = np.arange(windows + 1) * total // windows
    sizes = np.diff(bounds)
    columns = as_columns(points, points[0])
    order, rounds = morton_order(columns.T), -(-count // windows)
    slots = np.arange(-(-sizes.max() // _BUCKET) * _BUCKET)
    chosen = np.empty((rounds, windows), np.intp)
    step = max(1, _AT_ONCE // len(slots))
    for first in range(0, windows, step):
        part = slice(first, first + step)
        members = order.take(bounds[:-1][part, None] + slots, mode="clip")
        chosen[:, part] = members.take(
            _farthest(columns.take(members, axis=1, mode="wrap"), slots >= sizes[part, None], rounds)
        )
    # The last round takes what is still needed, evenly from the windows that have a point left.
    able = np.flatnonzero(sizes >= rounds)
    needed = count - (rounds - 1) * windows
    return np.concatenate([chosen[:-1].ravel(), chosen[-1, able[np.arange(needed) * len(able) // needed]]])


def _farthest(columns: np.ndarray, padding: np.ndarray, rounds: int) -> np.ndarray:
    """(rounds, W) the picks within each of (3, W, S) windows, from its first point on, counted through them all.

    A pick changes nothing in a bucket of points whose box is farther from it than the bucket's worst covered point is
    from an earlier pick. Soon that is nearly every bucket, and only the others are measured.
    """
    buckets, points = columns.reshape(3, -1, _BUCKET), columns.reshape(3, -1)
    starts = np.arange(0, padding.size, _BUCKET)
    low, high = (end.reduceat(points, starts, axis=1).reshape(3, len(padding), -1) for end in (np.minimum, np.maximum))
    nearest = np.where(padding, np.float32(-np.inf), np.float32(np.inf)).reshape(-1, _BUCKET)  # squared distances
    worst = np.full(low.shape[1:], np.inf, np.float32)  # the largest of those in each bucket
    each = worst.shape[1]
    firsts = np.arange(len(padding)) * each
    picks = np.tile(firsts * _BUCKET, (rounds, 1))
    for last, following in pairwise(picks):
        nearest.put(last, -np.inf)
        at = points.take(last, axis=1)[..., None]
        reached = np.flatnonzero(squared_lengths(np.minimum(np.maximum(at, low), high) - at) <= worst)
        offsets = buckets.take(reached, axis=1)
        offsets -= at.take(reached // each, axis=1)
        nearest[reached] = nearer = np.minimum(squared_lengths(offsets), nearest.take(reached, axis=0))
        worst.put(reached, np.maximum.reduceat(nearer.ravel(), starts[: len(reached)]))
        bucket = firsts + worst.argmax(axis=1)
        following[:] = bucket * _BUCKET + nearest.take(bucket, axis=0).argmax(axis=1)
    return picks
