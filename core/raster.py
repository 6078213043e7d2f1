"""A z-buffer in numpy, for pictures that need no GL. Points are (V, 3): column, row and depth, all in pixels."""

import numpy as np
from scipy import ndimage

from .mesh import blocks, face_corners

EMPTY = -1
_DEPTH_STEPS = (1 << 20) - 2  # With a 32-bit index, a key stays exact in the float64 that ndimage works in.
_NOTHING = (1 << 52) - 1


def covered_pixels(
    xs: np.ndarray, ys: np.ndarray, shape: tuple[int, int] | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The triangle, column and row of each pixel inside triangles with corners (3, N), and inside a picture if given.

    A pixel on an edge between two triangles goes to one of them.
    """
    rows, columns = shape or (None, None)
    top, heights = _covered(ys.min(axis=0), ys.max(axis=0), rows)
    face, row = _expand(top, heights * (_covered(xs.min(axis=0), xs.max(axis=0), columns)[1] > 0))
    # Where each row of each triangle crosses its three edges, the same from either end. NaN where it misses one.
    x, y = xs.take(face, axis=1), ys.take(face, axis=1) - row.astype(ys.dtype)
    next_x, next_y = x[[1, 2, 0]], y[[1, 2, 0]]
    crossings = (x * next_y - next_x * y) / np.where((y <= 0) != (next_y <= 0), next_y - y, np.nan)
    span, column = _expand(*_covered(np.fmin.reduce(crossings), np.fmax.reduce(crossings), columns))
    return face.take(span), column, row.take(span)


def draw_triangles(points: np.ndarray, faces: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(rows, columns) the nearest face at each pixel, or EMPTY. Both sides of a face are drawn."""
    buffer, axes = np.full(shape[0] * shape[1], _NOTHING), points.T.copy()
    for block in blocks(len(faces)):
        corners = face_corners(axes, faces[block])
        face, columns, rows = covered_pixels(corners[0], corners[1], shape)
        xs, ys, depths = corners.take(face, axis=2)
        depths = (depths * barycentric(xs, ys, columns, rows)).sum(axis=0)
        np.minimum.at(buffer, rows * shape[1] + columns, _keys(depths, block.start + face, shape))
    return _indices(buffer.reshape(shape))


def draw_points(points: np.ndarray, radius: int, shape: tuple[int, int]) -> np.ndarray:
    """(rows, columns) the nearest point at each pixel, each drawn as a disc, or EMPTY."""
    buffer = np.full(shape, _NOTHING)
    inside = np.flatnonzero(((points[:, :2] >= 0) & (points[:, :2] < shape[::-1])).all(axis=1))
    columns, rows = points[inside, :2].astype(np.intp).T
    np.minimum.at(buffer.ravel(), rows * shape[1] + columns, _keys(points[inside, 2], inside, shape))
    disc = np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) < radius + 0.5
    return _indices(ndimage.minimum_filter(buffer, footprint=disc))


def barycentric(xs: np.ndarray, ys: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(3, N) the weights of triangles' corners (3, N) at pixels inside them."""
    x, y = xs - columns.astype(xs.dtype), ys - rows.astype(ys.dtype)
    areas = np.abs(x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]) + 1e-12
    return areas / areas.sum(axis=0)


def _covered(low: np.ndarray, high: np.ndarray, size: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The first pixel from `low` up to `high` that is in a picture of that size, and how many there are."""
    first, end = (np.ceil(value if size is None else value.clip(0, size)).astype(np.intp) for value in (low, high))
    return first, end - first


def _expand(firsts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of consecutive numbers: which run each number is in, and the number."""
    runs = np.repeat(np.arange(len(counts)), counts)
    return runs, np.arange(len(runs)) + (firsts - counts.cumsum() + counts)[runs]


def _keys(depths: np.ndarray, indices: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Integers that sort by depth and carry an index. Depths may span eight times the picture's size about 0."""
    return ((depths / (8 * max(shape)) + 0.5).clip(0, 1) * _DEPTH_STEPS).astype(np.int64) << 32 | indices


def _indices(buffer: np.ndarray) -> np.ndarray:
    return np.where(buffer == _NOTHING, EMPTY, buffer & 0xFFFFFFFF)
