"""Procedural surfaces and noise. A surface is a grid (rings, points on a ring, 3) until `grid_mesh` gives it faces."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from ...core.mesh import unit, weld


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 at `start`, easing to 1 at `end`."""
    t = np.clip((values - start) / (end - start), 0, 1)
    return t * t * (3 - 2 * t)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def choose(rng: np.random.Generator, **weights: float) -> str:
    """One of the names, drawn by weight."""
    odds = np.array(list(weights.values()), float)
    return str(rng.choice(list(weights), p=odds / odds.sum()))


def noise(rng: np.random.Generator, points: np.ndarray, wavelength: ArrayLike, waves: int = 8) -> np.ndarray:
    """A smooth random field with unit variance at (..., 3) points. The wavelength may differ by axis."""
    vectors = unit(rng.normal(size=(waves, 3))) * rng.uniform(0.6, 1.5, (waves, 1)) * 2 * np.pi / np.asarray(wavelength)
    phases = points.astype(np.float32) @ vectors.T.astype(np.float32) + rng.uniform(0, 7, waves).astype(np.float32)
    return np.sin(phases) @ np.full(waves, (2 / waves) ** 0.5, np.float32)


def angles(count: int) -> np.ndarray:
    """Once round a ring: 0 is the front (-Y), and positive is toward +X."""
    return np.linspace(-np.pi, np.pi, count, endpoint=False)


def outward(theta: np.ndarray) -> np.ndarray:
    """(..., 3) the level direction of each angle."""
    return np.stack([np.sin(theta), -np.cos(theta), 0 * theta], axis=-1)


def grid_mesh(grid: np.ndarray, closed: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and faces of a grid. Rings that run top to bottom in the order of `angles` face outward."""
    index = np.arange(grid[..., 0].size).reshape(grid.shape[:2])
    if closed:
        index = np.column_stack([index, index[:, 0]])
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    kept, welded = weld(grid.reshape(-1, 3))  # A ring with no radius is one vertex.
    faces = welded[np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)]
    return grid.reshape(-1, 3)[kept].astype(np.float32), faces[(faces != faces[:, [1, 2, 0]]).all(axis=1)]


def wrap(points: np.ndarray, centres: np.ndarray, around: int, band: float = 0.015) -> np.ndarray:
    """(rings, around) the radii of a taut string round the points that are level with each centre."""
    theta = angles(around)
    directions = outward(theta)
    reach = np.empty((len(centres), around))
    for ring, centre in enumerate(centres):
        gaps = np.abs(points[:, 2] - centre[2])
        reach[ring] = ((points[gaps <= gaps.min() + band] - centre) @ directions.T).max(axis=0)
    cosines = np.maximum(np.cos(theta[:, None] - theta), 1e-3)
    return (np.maximum(reach, 0.01)[:, None] / cosines).min(axis=2)


def hang(radii: np.ndarray, tuck: float) -> np.ndarray:
    """Radii of cloth that falls over them, top ring first, and comes back in by at most `tuck` a ring."""
    slack = tuck * np.arange(len(radii))[:, None]
    return gaussian_filter1d(np.maximum.accumulate(radii + slack) - slack, 1, axis=0, mode="nearest")


def column(centre: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(rings, 3) points over `centre`."""
    return np.column_stack([np.tile(centre[:2], (len(heights), 1)), heights])


def loft(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Level rings with (rings, around) radii."""
    return centres[:, None] + radii[..., None] * outward(angles(radii.shape[1]))


def tube(path: np.ndarray, radii: ArrayLike, around: int = 10) -> np.ndarray:
    """A tube with closed ends along a path that bends mostly in one plane."""
    tangents = unit(np.gradient(path, axis=0))
    flat = np.linalg.svd(tangents)[2][-1]
    second = unit(np.cross(tangents, flat))
    theta = angles(around)[:, None]
    rings = np.cos(theta) * np.cross(second, tangents)[:, None] - np.sin(theta) * second[:, None]
    rings = rings * np.broadcast_to(radii, len(path))[:, None, None] + path[:, None]
    return np.concatenate([0 * rings[:1] + path[0], rings, 0 * rings[:1] + path[-1]])


def curve(start: ArrayLike, control: ArrayLike, end: ArrayLike, count: int = 12) -> np.ndarray:
    """Points on a quadratic Bezier curve."""
    t = np.linspace(0, 1, count)[:, None]
    return (1 - t) ** 2 * np.asarray(start) + 2 * t * (1 - t) * np.asarray(control) + t**2 * np.asarray(end)


def blob(half_sizes: ArrayLike, boxiness: float = 2.0, around: int = 24) -> np.ndarray:
    """An ellipsoid about the origin at boxiness 2, and nearly a box at 10."""
    polar = np.linspace(0, np.pi, around // 2 + 1)[:, None, None]
    sphere = np.sin(polar) * outward(angles(around)) + np.cos(polar) * [0, 0, 1]
    return sphere / np.linalg.norm(sphere, boxiness, axis=-1, keepdims=True) * np.asarray(half_sizes)
