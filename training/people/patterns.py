"""Where garments end: random fields on the neutral figure (see `Template` for its landmarks)."""

import numpy as np

from .shapes import choose, noise, ramp
from .template import Template


def off_limbs(template: Template, field: np.ndarray, on_arms: float) -> np.ndarray:
    """A field for the trunk and legs, with one value on the arms, which hang beside them."""
    return np.where(template.arms > 0.5, on_arms, field)


def sleeves(rng: np.random.Generator, template: Template, kind: str) -> np.ndarray:
    x, _, z = template.vertices.T
    if kind == "none":
        hole = 1 - np.hypot((np.abs(x) - 0.2) / rng.uniform(0.045, 0.11), (z - 0.51) / rng.uniform(0.13, 0.19))
        return np.maximum(0.08 * hole, template.along_arm + 0.005)
    length = rng.uniform(*{"short": (0.04, 0.2), "middle": (0.2, 0.38), "long": (0.41, 0.465)}[kind])
    return template.along_arm - length


def neckline(rng: np.random.Generator, template: Template, kind: str) -> np.ndarray:
    x, y, z = template.vertices.T
    above = np.maximum(z - 0.25 * y - rng.uniform(0.61, 0.64), 0.1 * (template.share("head") - 0.4))
    if kind == "high":
        return above
    if kind == "strapless":
        return z - rng.uniform(0.42, 0.47) + 0.15 * y
    width, front, back, power = {
        "crew": (rng.uniform(0.062, 0.082), rng.uniform(0.045, 0.075), rng.uniform(0.0, 0.02), 2),
        "v": (rng.uniform(0.07, 0.1), rng.uniform(0.09, 0.22), rng.uniform(0.005, 0.03), 1.1),
        "low": (rng.uniform(0.08, 0.13), rng.uniform(0.09, 0.18), rng.uniform(0.02, 0.18), rng.uniform(1.7, 5)),
    }[kind]
    depth = back + (front - back) * ramp(y, 0.03, -0.06) + 0.005
    hole = 1 - (np.abs(x / width) ** power + (np.maximum(0.595 - z, 0) / depth) ** power) ** (1 / power)
    return np.maximum(0.08 * np.maximum(hole, -0.6) + np.minimum(z - 0.3, 0), np.maximum(above, z - 0.605))


def hem(rng: np.random.Generator, template: Template, height: float) -> np.ndarray:
    """Negative above a slightly uneven line round the trunk."""
    x, y, z = template.vertices.T
    line = height + rng.normal(0.03, 0.08) * y + rng.uniform(-0.3, 1) * x**2
    return off_limbs(template, line + noise(rng, template.vertices, 0.3) * rng.uniform(0, 0.006) - z, -0.1)


def top(rng: np.random.Generator, template: Template, hem_height: float, sleeve: str, neck: str) -> np.ndarray:
    fields = [hem(rng, template, hem_height), sleeves(rng, template, sleeve), neckline(rng, template, neck)]
    return np.max(fields, axis=0)


def leg_ends(rng: np.random.Generator, template: Template, kind: str) -> np.ndarray:
    x, y, z = template.vertices.T
    if kind == "briefs":
        return (-0.06 + np.abs(x) * rng.uniform(0.5, 1.0) - rng.uniform(0, 0.3) * y - z) * 0.8
    height = rng.uniform(*{"short": (-0.36, -0.06), "middle": (-0.66, -0.36), "long": (-0.775, -0.68)}[kind])
    return height + rng.uniform(0, 0.2) * (np.abs(x) - 0.12) * (kind == "short") - z


def trousers(rng: np.random.Generator, template: Template, waist: float, length: str) -> np.ndarray:
    _, y, z = template.vertices.T
    return off_limbs(template, np.maximum(z - waist - rng.uniform(0, 0.25) * y, leg_ends(rng, template, length)), 0.1)


def random_cuts(rng: np.random.Generator, template: Template, keep_waist: bool) -> dict[str, np.ndarray]:
    """Fields, by class, that shorten fitted garments, so that none teaches one fixed length."""
    uncut = np.full(len(template.vertices), -1.0)
    sleeve = choose(rng, uncut=10, none=2, short=4, middle=2)
    upper = uncut if sleeve == "uncut" else sleeves(rng, template, sleeve)
    if rng.random() < 0.15:
        upper = np.maximum(upper, neckline(rng, template, choose(rng, v=1, low=1)))
    cropped = hem(rng, template, rng.uniform(0.13, 0.33)) if not keep_waist and rng.random() < 0.2 else uncut
    skirt = hem(rng, template, rng.uniform(-0.5, -0.1)) if rng.random() < 0.4 else uncut
    legs = leg_ends(rng, template, choose(rng, short=3, middle=1)) if rng.random() < 0.35 else uncut
    return {
        "top": np.maximum(upper, cropped), "coat": upper, "dress": np.maximum(upper, skirt), "skirt": skirt,
        "pants": legs,
    }  # fmt: skip
