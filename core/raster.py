"""A z-buffer in numpy, for pictures that need no GL. Points are (V, 3): column, row and depth, all in pixels."""

import numpy as np
from scipy import ndimage

EMPTY = -1
_BLOCK = 1 << 14  # Triangles drawn at once.
_DEPTH_STEPS = (1 << 20) - 2  # With a 32-bit index, a key stays exact in the float64 that ndimage works in.
_NOTHING = (1 << 52) - 1


def draw_triangles(points: np.ndarray, faces: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(rows, columns) the nearest face at each pixel, or EMPTY. Both sides of a face are drawn."""
    buffer = np.full(shape[0] * shape[1], _NOTHING)
    x, y, z = np.ascontiguousarray(points.T)
    for start in range(0, len(faces), _BLOCK):
        corners = np.ascontiguousarray(faces[start : start + _BLOCK].T, np.intp)
        xs, ys = x[corners], y[corners]
        top, heights = _covered(ys.min(axis=0), ys.max(axis=0), shape[0])
        seen = np.flatnonzero(heights * _covered(xs.min(axis=0), xs.max(axis=0), shape[1])[1])
        face, row = _expand(top[seen], heights[seen])
        face = seen[face]
        # Where each row of each face crosses its three edges, as (column, depth). NaN where it misses one.
        a = np.stack([xs.take(face, 1), ys.take(face, 1), z[corners.take(face, 1)]])
        b = a.take([1, 2, 0], 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            along = (row - a[1]) / (b[1] - a[1])
            column, depth = (a + (b - a) * np.where((along >= 0) & (along <= 1), along, np.nan))[::2]
        ends = np.stack([np.nan_to_num(column, nan=np.inf).argmin(0), np.nan_to_num(column, nan=-np.inf).argmax(0)])
        (left, right), (near, far) = (np.nan_to_num(np.take_along_axis(v, ends, 0), nan=-1) for v in (column, depth))
        span, columns = _expand(*_covered(left - 1e-3, right + 1e-3, shape[1]))
        slope = (far - near) / np.maximum(right - left, 1e-2)
        depths = near[span] + slope[span] * (columns - left[span])
        np.minimum.at(buffer, row[span] * shape[1] + columns, _keys(depths, start + face[span], shape))
    return _indices(buffer.reshape(shape))


def draw_points(points: np.ndarray, radius: int, shape: tuple[int, int]) -> np.ndarray:
    """(rows, columns) the nearest point at each pixel, each drawn as a disc, or EMPTY."""
    buffer = np.full(shape, _NOTHING)
    inside = np.flatnonzero(((points[:, :2] >= 0) & (points[:, :2] < shape[::-1])).all(axis=1))
    columns, rows = points[inside, :2].astype(np.intp).T
    np.minimum.at(buffer.ravel(), rows * shape[1] + columns, _keys(points[inside, 2], inside, shape))
    disc = np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) < radius + 0.5
    return _indices(ndimage.minimum_filter(buffer, footprint=disc))


def barycentric(corners: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(N, 3) the weights of triangles' corners (N, 3, 3) at pixels inside them."""
    x, y = corners[..., 0] - columns[:, None], corners[..., 1] - rows[:, None]
    areas = np.abs(x[:, [1, 2, 0]] * y[:, [2, 0, 1]] - x[:, [2, 0, 1]] * y[:, [1, 2, 0]]) + 1e-12
    return areas / areas.sum(axis=1, keepdims=True)


def _covered(low: np.ndarray, high: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The first pixel from `low` to `high` that is in the picture, and how many there are."""
    first = np.ceil(low.clip(0, size)).astype(np.intp)
    return first, np.maximum(np.floor(high.clip(-1, size - 1)).astype(np.intp) - first + 1, 0)


def _expand(firsts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of consecutive numbers: which run each number is in, and the number."""
    runs = np.repeat(np.arange(len(counts)), counts)
    return runs, np.arange(len(runs)) + (firsts - counts.cumsum() + counts)[runs]


def _keys(depths: np.ndarray, indices: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Integers that sort by depth and carry an index. Depths may span eight times the picture's size about 0."""
    return ((depths / (8 * max(shape)) + 0.5).clip(0, 1) * _DEPTH_STEPS).astype(np.int64) << 32 | indices


def _indices(buffer: np.ndarray) -> np.ndarray:
    return np.where(buffer == _NOTHING, EMPTY, buffer & 0xFFFFFFFF)
