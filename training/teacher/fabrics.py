"""Random colours and patterns for cloth and hair, as sRGB in 0..1 at points (P, 3) of an unposed person, in metres."""

import colorsys

import numpy as np

from ..people.shapes import choose, log_uniform, noise, ramp

_EVERYDAY = np.array(
    [(0.07, 0.07, 0.08), (0.12, 0.12, 0.13), (0.2, 0.2, 0.22), (0.45, 0.45, 0.46), (0.7, 0.7, 0.7), (0.9, 0.9, 0.88),
     (0.82, 0.82, 0.85), (0.1, 0.13, 0.25), (0.62, 0.55, 0.42), (0.3, 0.33, 0.2), (0.3, 0.2, 0.13), (0.4, 0.1, 0.13)]
)  # fmt: skip
_DENIM = np.array([(0.1, 0.14, 0.24), (0.24, 0.33, 0.48), (0.52, 0.62, 0.72)])
_HAIR = np.array(
    [(0.05, 0.05, 0.05), (0.09, 0.08, 0.07), (0.14, 0.1, 0.08), (0.22, 0.15, 0.1), (0.36, 0.25, 0.16), (0.5, 0.24, 0.1),
     (0.58, 0.46, 0.3), (0.8, 0.68, 0.46), (0.6, 0.59, 0.57)]
)  # fmt: skip


def mix(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Colours (P, 3) that go from the first to the second as `share` (P,) goes from 0 to 1."""
    return first + (second - first) * share[:, None]


def any_colour(rng: np.random.Generator) -> np.ndarray:
    """Half of all clothes are black, white, grey or drab."""
    if rng.random() < 0.5:
        return rng.choice(_EVERYDAY) * rng.uniform(0.8, 1.1) + rng.normal(0, 0.012, 3)
    return np.array(colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.1, 0.9), rng.uniform(0.25, 0.95)))


def denim_colour(rng: np.random.Generator) -> np.ndarray:
    return rng.choice(_DENIM) * rng.uniform(0.8, 1.2) + rng.normal(0, 0.012, 3)


def hair_colour(rng: np.random.Generator) -> np.ndarray:
    return any_colour(rng) if rng.random() < 0.08 else rng.choice(_HAIR) * rng.uniform(0.7, 1.25)


def hair(rng: np.random.Generator, points: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Strands or curls, with a sheen."""
    width = rng.uniform(0.007, 0.02)
    length = width if rng.random() < 0.3 else rng.uniform(0.05, 0.3)
    warped = points + noise(rng, points, 0.1)[:, None] * rng.uniform(0, 0.008)
    strands = noise(rng, warped, (width, width, length), 24) + 0.6 * noise(rng, warped, (0.04, 0.04, 3 * length), 12)
    shade = np.exp(strands * rng.uniform(0.06, 0.3) + noise(rng, points, 0.15) * rng.uniform(0, 0.2))
    return colour * shade[:, None] + (np.maximum(strands, 0) * rng.uniform(0, 0.04))[:, None]


def cloth(rng: np.random.Generator, points: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """A garment of mostly that colour, with a pattern, details, and the creases that a scan's texture holds."""
    result = _pattern(rng, points, np.broadcast_to(colour, points.shape))
    x, y, z = points.T
    if rng.random() < 0.25:  # A print or a badge.
        size = log_uniform(rng, 0.03, 0.16)
        offsets = np.abs(points - points[rng.integers(len(points))] * (rng.random(), 1, 1))
        inside = (offsets < (size, 0.1, size * rng.uniform(0.3, 1.2))).all(axis=1)
        for _ in range(rng.integers(1, 4)):
            result = mix(result, any_colour(rng), inside * ramp(noise(rng, points, size * rng.uniform(0.2, 1)), 0, 0.3))
    if rng.random() < 0.25:  # A zip, a row of buttons, or a tie.
        line = (np.abs(x) < log_uniform(rng, 0.004, 0.03)) & (y < y.mean())
        result = mix(result, any_colour(rng), line * (np.sin(z * 80) > rng.choice([-2, 0.8])))
    if rng.random() < 0.6:  # Seams and pockets.
        seams = np.abs(noise(rng, points, rng.permutation([0.4, 0.8, 3]), 3) - rng.normal(0, 0.5)) < 0.04
        result = result * (1 + seams * rng.uniform(-0.4, 0.25))[:, None]
    creases = np.abs(noise(rng, points, rng.permutation([0.05, 0.2, 0.25]) * rng.uniform(0.7, 2)))
    shade = (np.minimum(creases, 0.7) - 0.5) * rng.uniform(0, 0.5) * ramp(noise(rng, points, 0.5), -0.7, 1)
    shade += noise(rng, points, 0.25) * rng.uniform(0, 0.1) + rng.normal(0, log_uniform(rng, 0.005, 0.08), len(points))
    return result * np.exp(shade)[:, None] + shade[:, None] * 0.04


def _pattern(rng: np.random.Generator, points: np.ndarray, result: np.ndarray) -> np.ndarray:
    kind = choose(rng, plain=58, stripes=9, checks=8, blotches=12, dots=3, panels=10)
    period = log_uniform(rng, 0.015, 0.15)
    waves = np.sin(points * (2 * np.pi / period) + rng.uniform(0, 7, 3))
    other = any_colour(rng)
    if kind == "stripes":
        return mix(result, other, ramp(waves[:, rng.choice([0, 2, 2])] - rng.uniform(-0.3, 0.8), -0.1, 0.1))
    if kind == "checks":
        return mix(result, other, ramp(waves[:, [0, 2]] - rng.uniform(0, 0.8), -0.1, 0.1).mean(axis=1))
    if kind == "dots":
        return mix(result, other, ramp(waves[:, 0] * waves[:, 2], 0.6, 0.8))
    if kind == "blotches":
        for _ in range(rng.integers(1, 4)):
            field = noise(rng, points, period * 1.5, 16) - rng.uniform(0.2, 1.3)
            result = mix(result, any_colour(rng), ramp(field, -0.1, 0.1))
    if kind == "panels":
        field = noise(rng, np.column_stack([np.abs(points[:, 0]), points[:, 1:]]), rng.permutation([0.7, 2, 9]), 2)
        result = mix(result, other, np.abs(field - rng.normal(0, 0.6)) < rng.choice([0.12, 0.6]))
    return result
