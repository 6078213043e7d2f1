"""The surface that can be seen from outside, and which way it faces, without trusting the faces' winding."""

from dataclasses import dataclass

import numpy as np

from .lattice import Samples
from .mesh import product, unit

_PIXEL = 2.0  # in sample spacings: large enough that a layer leaves few pixels empty
_GRAZING = 0.25  # A view counts for a point only if its cosine with the normal is larger.
_HIDDEN = 0.09  # Exposure up to this is light that leaked between the samples of the layer above.
_MOST_PIXELS = 1024


@dataclass
class OuterSurface(Samples):
    """Samples whose normals point outward."""

    exposure: np.ndarray  # (N,) about the share of the sky that each one sees
    hidden: float  # the share of the whole surface that was dropped


def _view_axes() -> np.ndarray:
    """(12, 3, 3) frames whose last axes spread evenly; each is looked along from both ends.

    A mirror in any axis leaves them the same, so a symmetric figure is seen the same on both sides.
    """
    depth, right = np.array([1, 1, 1 + np.sqrt(2)]), np.array([1.0, -1, 0])
    frame = unit(np.stack([right, np.cross(depth, right), depth]))
    signs = [(1, 1, 1), (-1, 1, 1), (1, -1, 1), (1, 1, -1)]
    return np.array([np.roll(frame, shift, axis=1) * sign for shift in range(3) for sign in signs], np.float32)


def exposure(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """(N,) twice: how much of the sky each sample sees on its normal's side, and on the other."""
    points, normals = (np.ascontiguousarray(each.T, np.float32) for each in (samples.points, samples.normals))
    points = points - points.mean(axis=1, keepdims=True)
    points /= np.float32(max(_PIXEL * samples.spacing, np.abs(points).max() * 2 / _MOST_PIXELS))
    total, signed, possible = np.zeros((3, points.shape[1]), np.float32)
    for axes in _view_axes():
        (x, y, depth), (slope_x, slope_y, facing) = (product(each.T, axes.T).T for each in (points, normals))
        column, row = np.rint(x), np.rint(y)
        weight = np.abs(facing)
        counts = weight > _GRAZING
        # Compare depths at the pixel's centre, along each sample's own plane, to tell close layers apart.
        depth += ((x - column) * slope_x + (y - row) * slope_y) * counts / np.copysign(weight + 1e-9, facing)
        row -= row.min()
        pixels = ((column - column.min()) * (row.max() + 1) + row).astype(np.intp)
        slack = 0.25 / np.maximum(weight, _GRAZING)
        seen = []
        for distance in (-depth, depth):
            nearest = np.full(pixels.max() + 1, np.inf, np.float32)
            np.minimum.at(nearest, pixels, distance + slack)
            seen.append((distance <= nearest.take(pixels)).astype(np.float32))
        weight *= counts
        total += (seen[0] + seen[1]) * weight
        signed += (seen[0] - seen[1]) * np.copysign(weight, facing)
        possible += weight
    return (total + signed) / (2 * possible), (total - signed) / (2 * possible)


def outer_surface(samples: Samples) -> OuterSurface:
    """Drop the samples of hidden layers, and turn each normal to the side that is seen more."""
    front, back = exposure(samples)
    most = np.maximum(front, back)
    seen = np.flatnonzero(most > _HIDDEN)
    kept = samples[seen]
    kept.normals *= np.where(front >= back, np.float32(1), np.float32(-1))[seen, None]
    return OuterSurface(**vars(kept), exposure=most[seen], hidden=1 - len(seen) / len(most))
