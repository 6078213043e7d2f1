"""Procedural cloth, from skin-tight to baggy: its shape over the body, its folds and its trimmings."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import map_coordinates

from ...core.mesh import lengths, unit, vertex_normals
from .figure import Figure
from .makehuman import BODY_VERTICES
from .shapes import angles, column, hang, loft, log_uniform, noise, outward, ramp, wrap
from .template import SIDES


@dataclass
class Cloth:
    slack: float  # 0 is skin-tight and 1 is baggy
    thickness: float
    folds: float  # their height

    @classmethod
    def random(cls, figure: Figure, tight: float) -> "Cloth":
        """A cloth that is skin-tight with that chance. Folds are drawn apart from the fit, and may be absent."""
        rng = figure.rng
        slack = rng.uniform(0, 0.12) if figure.chance(tight * (1 if figure.fine else 1.4)) else rng.beta(1.8, 1.7)
        thickness = log_uniform(rng, 0.001, 0.006) + slack * rng.uniform(0, 0.012) + 0.002 * figure.low_poly
        plain = figure.chance(0.15 if figure.fine else 0.45)
        return cls(slack, thickness, 0.0 if plain else log_uniform(rng, 0.0013, 0.005) * (1 + 2.5 * slack))


def _draped(figure: Figure, positions: np.ndarray, amount: float, tuck: float, ease: float) -> np.ndarray:
    """Cloth on the trunk that bridges its hollows, and falls from the chest and the shoulder blades."""
    template = figure.template
    z = template.vertices[:, 2]
    share = ramp(template.arms, 0.4, 0.02) * ramp(z, 0.53, 0.43) * ramp(z, -0.08, -0.01)
    heights = np.linspace(figure.level(0.46), figure.level(-0.04), 24)
    centre = (figure.ends["pelvis"][0] + figure.ends["spine_02"][0]) / 2 - [0, 0.02, 0]
    trunk = ((template.arms < 0.1) & (z > -0.06) & (z < 0.5))[:BODY_VERTICES]
    radii = hang(wrap(positions[:BODY_VERTICES][trunk], column(centre, heights), 32, 0.012), tuck) + ease
    offsets = (positions - centre) * [1, 1, 0]
    rows = np.clip((positions[:, 2] - heights[0]) / (heights[1] - heights[0]), 0, len(heights) - 1)
    columns = (np.arctan2(offsets[:, 0], -offsets[:, 1]) / np.pi + 1) * 16
    wanted = map_coordinates(radii, [rows, columns], order=1, mode="grid-wrap")
    return positions + unit(offsets) * (np.maximum(wanted - lengths(offsets), 0) * share * amount)[:, None]


def _tubular(figure: Figure, positions: np.ndarray, legs: bool, slack: float) -> np.ndarray:
    """Sleeves or trouser legs that keep their width where the limb narrows."""
    rng, template = figure.rng, figure.template
    bones, parts = (("thigh", "calf"), ("thigh", "shin", "foot"))
    if not legs:
        bones, parts = (("upperarm", "lowerarm"), ("upper_arm", "forearm", "hand"))
    along = (0.05 - template.vertices[:, 2]) / 0.8 if legs else template.along_arm / 0.45
    start = 1 + slack * rng.uniform(0, 0.3 if legs else 0.55)
    end = 0.35 + slack**0.5 * rng.uniform(0.2, 0.7 if legs else 0.9) + 0.5 * figure.chance(0.05)
    for side, name in SIDES.items():
        share = template.share(*(f"{name}_{part}" for part in parts))
        joints = np.array([figure.ends[f"{bones[0]}_{side}"][0], *figure.ends[f"{bones[1]}_{side}"]])
        radial = np.zeros_like(positions)
        upper = ramp(along, 0.6, 0.42)[:, None]
        for a, b, weight in ((joints[0], joints[1], upper), (joints[1], joints[2], 1 - upper)):
            axis = unit(b - a)
            radial += weight * (positions - a - np.outer((positions - a) @ axis, axis))
        radius = lengths(radial)
        girth = np.median(radius[:BODY_VERTICES][((share > 0.5) & (np.abs(along - 0.25) < 0.08))[:BODY_VERTICES]])
        wanted = girth * (start + (end - start) * np.clip((along - 0.2) / 0.8, 0, 1))
        extra = np.logaddexp(0, (wanted - radius) / 0.004) * 0.004 * share * ramp(along, 0, 0.25)
        positions = positions + unit(radial) * (extra * min(1, slack * 6))[:, None]
    return positions


def _shape(figure: Figure, cloth: Cloth, field: np.ndarray, legs: bool) -> np.ndarray:
    """(base vertices, 3) where the cloth lies over each of them, before folds."""
    rng, blur, normals = figure.rng, figure.template.blur, figure.normals
    under = np.maximum(figure.height, blur @ (blur @ figure.height) * 1.3)
    least = under + cloth.thickness

    def cleared(positions: np.ndarray, skin: np.ndarray, weight: np.ndarray | float = 1) -> np.ndarray:
        clear = np.einsum("ij,ij->i", positions - skin, normals)
        return positions + normals * (np.maximum(least - clear, 0) * weight)[:, None]

    positions = (figure.smooth_skin + normals * least[:, None]).astype(np.float32)
    for _ in range(rng.integers(1, 4) + int(6 * cloth.slack)):  # Tension: across hollows, never into the body.
        pull = np.einsum("ij,ij->i", blur @ positions - positions, normals)
        positions = cleared(positions + normals * pull[:, None], figure.smooth_skin)
    taut = positions
    if cloth.slack > 0.08 or figure.chance(0.75):
        amount = rng.uniform(0.5, 1) if legs else min(1, 0.75 + 2 * cloth.slack)
        ease = cloth.slack * rng.uniform(0, 0.008 if legs else 0.025)
        positions = _draped(figure, positions, amount, 0.03 if legs else 0.012 * (1 - cloth.slack) ** 4, ease)
    positions = _tubular(figure, positions, legs, cloth.slack)
    positions += (blur @ (2 * positions - blur @ positions) - positions) * 0.7
    if figure.chance(0.25):  # Gathered at cuffs and waistbands.
        positions = taut + (positions - taut) * (0.1 + 0.9 * ramp(field, -0.01, -rng.uniform(0.04, 0.1)))[:, None]
    return cleared(positions, figure.skin, ramp(field, -0.05, -0.02))


def folds(rng: np.random.Generator, points: np.ndarray, cloth: Cloth) -> np.ndarray:
    """The height of the folds at points of the figure with its arms down: hanging, bunched and slanting ones."""
    result = np.zeros(len(points), np.float32)
    if not cloth.folds:
        return result
    x, _, z = points.T
    size = rng.uniform(0.7, 1.4) * (0.8 + cloth.slack)
    bunched = 0.25 + sum(np.exp(-(((z - at) / 0.07) ** 2)) * rng.uniform(0, 1.3) for at in (0.24, 0.07, -0.34, -0.7))
    slanting = np.column_stack([points[:, :2], z + np.abs(x) * rng.uniform(-1.2, 1.2)])
    for where, wavelength, strength in (
        (points, (0.09, 0.09, 0.5), cloth.slack * rng.uniform(0, 1.6)),
        (points, (0.2, 0.2, 0.06), bunched * rng.uniform(0.3, 1)),
        (slanting, (0.3, 0.3, 0.09), rng.uniform(0, 0.9)),
    ):
        wave = noise(rng, where, np.array(wavelength) * size)
        ridges = np.exp(-2 * wave**2) * 1.6 - 0.5 if rng.random() < 0.5 else np.abs(wave) - 0.6
        result += ridges * strength * ramp(noise(rng, points, 0.35, 5), -1.2, 0.8)
    return result * cloth.folds


def _creases(rng: np.random.Generator, points: np.ndarray, faces: np.ndarray, slack: float) -> np.ndarray:
    """The height of short, sharp creases, in bunches. Tight cloth has them too: it pulls them level."""
    bunches = rng.integers(len(points), size=rng.integers(6, 32))
    sizes = rng.integers(1, 6, len(bunches))
    count = sizes.sum()
    normals = np.repeat(vertex_normals(points, faces)[bunches], sizes, axis=0)
    slants = np.repeat(rng.normal(0, 0.3 + slack, len(bunches)), sizes) + rng.normal(0, 0.15, count)
    level = unit(np.cross(normals, [0, 0.01, 1]))
    along = level * np.cos(slants)[:, None] + np.cross(normals, level) * np.sin(slants)[:, None]
    across = np.cross(normals, along)
    centres = np.repeat(points[bunches], sizes, axis=0) + (along + across) * rng.normal(0, 0.03, (count, 1))
    widths = rng.uniform(0.006, 0.012 + 0.01 * slack, count)
    u, v, depth = (
        points @ axis.T.astype(np.float32) - np.einsum("ij,ij->i", centres, axis).astype(np.float32)
        for axis in (along / rng.uniform(0.03, 0.11, (count, 1)), across / widths[:, None], normals / 0.06)
    )
    v += u * u * rng.normal(0, 0.6, count).astype(np.float32)
    profile = (1 + v * rng.normal(0, 1, count).astype(np.float32)) * np.exp(-np.minimum(u * u + v * v + depth**2, 30))
    return profile @ (widths * rng.uniform(0.3, 1, count) * rng.uniform(0.2, 0.55 + 0.4 * slack)).astype(np.float32)


def _trimmings(figure: Figure, points: np.ndarray, inside: np.ndarray, legs: bool) -> np.ndarray:
    """The height of cuffs, pockets, plackets, seams and quilting at points that lie `inside` metres from a border."""
    rng = figure.rng
    x, y, z = points.T
    result = np.zeros(len(points))
    if figure.chance(0.45):
        result += (inside < rng.uniform(0.015, 0.05)) * rng.uniform(0.001, 0.007)
    if figure.chance(0.4):
        low, high = (0, 1) if legs else (-1, 1)
        result += ((np.abs(x) < rng.uniform(0.01, 0.022)) & (y < -0.03) & (low < z) & (z < high)) * rng.normal(0, 0.004)
    for _ in range(rng.poisson(1.0 if legs else 0.5)):
        spots = [(0.08, 0.1, 0.03), (0.2, -0.02, -0.18), (0.11, -0.08, 0.05)]
        spot = (spots if legs else [(0.08, -0.12, 0.41), (0.09, -0.11, 0.14), (0, -0.12, 0.17)])[rng.integers(3)]
        box = np.abs(np.column_stack([np.abs(x), y, z]) - spot) < [
            rng.uniform(0.04, 0.07),
            0.06,
            rng.uniform(0.04, 0.08),
        ]
        result += box.all(axis=1) * log_uniform(rng, 0.002, 0.015)
    if not legs and figure.body.female and figure.body.adult and figure.chance(0.25):  # A bra shows through.
        result += (np.abs(z - rng.uniform(0.34, 0.38)) < rng.uniform(0.015, 0.04)) * rng.normal(0, 0.003)
    if figure.chance(0.3):
        result += np.exp(-(((y + 0.015) / 0.006) ** 2)) * rng.normal(0, 0.002)
    if not legs and figure.chance(0.06):
        result += np.abs(np.sin(z * rng.uniform(25, 60))) ** 0.6 * rng.uniform(0.005, 0.02)
    return result


def add_garment(
    figure: Figure, label: str, field: np.ndarray, cloth: Cloth, legs: bool = False, tucked: bool = False
) -> None:
    """A top or trousers within a field."""
    rng = figure.rng
    positions = _shape(figure, cloth, field, legs)
    if tucked:
        free = np.maximum(ramp(figure.template.vertices[:, 2], 0.12, rng.uniform(0.2, 0.28)), figure.template.arms)
        positions = figure.skin + (positions - figure.skin) * np.maximum(free, 0.15)[:, None]
    piece = figure.shell(label, field, positions)
    if not len(piece.faces):
        return
    points, inside, skin = piece.bind @ figure.template.hanging, -(piece.bind @ field), piece.bind @ figure.skin
    lift = folds(rng, points, cloth)
    if not figure.low_poly and figure.chance(0.8 if figure.fine else 0.3):
        lift += _creases(rng, points, piece.faces, cloth.slack)
    lift = np.where(lift < 0, lift * ramp(inside, 0, 0.05), lift) + _trimmings(figure, points, inside, legs)
    vertices = piece.vertices + vertex_normals(piece.vertices, piece.faces) * lift[:, None]
    under = skin + piece.bind @ (figure.normals * figure.height[:, None])
    if figure.fine and figure.chance(0.6 if cloth.slack < 0.2 else 0.25):  # A hem that a scanner has rounded off.
        rounded = ramp(inside, -0.004, rng.uniform(0.006, 0.02))[:, None]
        vertices = under + (vertices - under) * (0.15 + 0.85 * rounded)
    piece = replace(piece, vertices=vertices.astype(np.float32))
    if figure.chance(0.85):
        piece = piece.with_rim(skin)
    height = np.einsum("ij,ij->i", positions - figure.skin, figure.normals) + cloth.folds
    figure.add(piece, field, height)


def add_skirt(figure: Figure, label: str, waist: float, bottom: float, cloth: Cloth, opening: float = 0) -> None:
    """Cloth round both legs between two heights of the neutral figure, open at the front by `opening` radians."""
    rng, template = figure.rng, figure.template
    z = template.vertices[:, 2]
    rings, around = (40, 96) if figure.fine else (14, 40)
    centres = column(figure.ends["pelvis"][0], np.linspace(figure.level(waist), figure.level(bottom), rings))
    drop = (centres[0, 2] - centres[:, 2])[:, None]
    radii = wrap(figure.outside((template.arms < 0.1) & (z < waist + 0.03) & (z > -0.74)), centres, around)
    radii = hang(radii, rng.uniform(0, 0.1) * drop[1, 0]) + cloth.thickness * ramp(drop, -0.01, 0.04)
    radii += cloth.slack * rng.uniform(0, 0.45) * drop ** rng.uniform(0.7, 1.2)
    ring = outward(angles(around))
    pleats = noise(rng, ring, rng.uniform(0.25, 0.9)) if figure.chance(0.8) else np.sin(angles(around) * (around // 5))
    radii += pleats * cloth.folds * rng.uniform(1, 7) * drop * min(1, 0.2 + 2 * cloth.slack) + cloth.folds * drop * 2
    grid = loft(centres, radii)
    grid += ring * folds(rng, grid.reshape(-1, 3), cloth).reshape(rings, around, 1) * 0.5
    grid[..., 2] += noise(rng, ring, 4) * drop * rng.uniform(0, 0.05)
    grid = np.concatenate([loft(centres[:1], radii[:1] - 0.012), grid])
    if figure.chance(0.5):
        grid = np.concatenate([grid, grid[-1:] - ring * rng.uniform(0.005, 0.04)])
    if opening:
        grid = np.roll(grid, around // 2, axis=1)[:, np.abs(np.roll(angles(around), around // 2)) > opening]
    piece = figure.bound(label, grid, template.groups["helper-skirt"], closed=not opening)
    field = np.where(template.arms > 0.5, 0.1, np.maximum(z - waist, bottom + 0.07 - z))
    if opening:
        field = np.maximum(field, np.where(template.vertices[:, 1] < 0, 0.12 - np.abs(template.vertices[:, 0]), -1))
    figure.add(piece, field, figure.height + cloth.thickness + 0.008 + 0.25 * np.maximum(waist - z, 0) * cloth.slack)


def add_cloak(figure: Figure, cloth: Cloth) -> None:
    """A cape, poncho or robe that falls from the shoulders, clear of the body, and goes with the arms."""
    rng, template = figure.rng, figure.template
    z, bottom = template.vertices[:, 2], rng.uniform(-0.75, 0.2)
    rings, around = (44, 96) if figure.fine else (18, 40)
    centres = column(
        figure.ends["spine_03"][0], np.interp(np.linspace(0, 1, rings) ** 1.5, [0, 1], [figure.level(0.6), bottom])
    )
    drop = (centres[0, 2] - centres[:, 2])[:, None]
    under = (z < 0.61) & (z > bottom - 0.05) & (template.along_arm < rng.uniform(0, 0.13))
    radii = hang(wrap(figure.outside(under), centres, around), rng.uniform(0, 0.004)) + 0.015
    ring = outward(angles(around))
    radii += drop * (cloth.slack * 0.1 + np.abs(noise(rng, ring, rng.uniform(0.4, 1.2))) * rng.uniform(0.005, 0.05))
    opening = rng.uniform(0.2, 2) * figure.chance(0.5)
    front_first = np.roll(np.arange(around), around // 2)
    grid = loft(centres, radii)[:, front_first[np.abs(angles(around)[front_first]) >= opening]]
    carriers = np.concatenate([np.flatnonzero((under & (z > 0))[:BODY_VERTICES]), template.groups["helper-skirt"]])
    figure.add(figure.bound("coat", grid, carriers, closed=not opening))
