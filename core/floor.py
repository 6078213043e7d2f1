"""Finding a floor that is too large to leave under a person. The networks are trained on smaller ones."""

import numpy as np

from .lattice import Samples
from .mesh import product

_LEAST_SHARE = 0.3  # of the whole area
_TRIES = 48


def floor_plane(samples: Samples) -> tuple[np.ndarray, float] | None:
    """If something stands on a large flat sheet: the way up, and the height along it that the sheet stays under."""
    few = samples[np.flatnonzero(samples.ranks < max(0.03, np.partition(samples.ranks, 8)[8]))]
    slack = 0.04 * np.sqrt(few.points.var(axis=0).sum())

    def on_plane(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """(planes, samples) bool."""
        heights = product(few.points, normals.T).T - (normals * points).sum(axis=1, keepdims=True)
        return (np.abs(heights) <= slack) & (np.abs(product(few.normals, normals.T).T) > 0.8)

    tried = few[few.ranks.argsort()[:_TRIES]]
    on = max(on_plane(tried.points, tried.normals), key=lambda inside: few.areas @ inside)
    for _ in range(3):  # A scanned floor is rough, so one sample's normal is only a start.
        if on.sum() < 3:
            return None
        middle = few.points[on].mean(axis=0)
        up = np.linalg.eigh(np.cov(few.points[on].T))[1][:, 0]
        on = on_plane(middle[None], up[None])[0]
    if few.areas @ on < _LEAST_SHARE * few.area:
        return None
    heights = (samples.points - middle) @ up
    if heights.max() < -heights.min():
        up, heights = -up, -heights
    top = heights.max()
    level = 0.015 * top
    # A wide brim or the back of a boxy figure is flat too, but has much on both sides, or little on either.
    if heights.min() < -0.06 * top or top <= 0.5 * np.sqrt(samples.areas @ (heights > level)) or top <= slack:
        return None
    return up, float(middle @ up + level)
