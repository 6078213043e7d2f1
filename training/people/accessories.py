"""Collars, belts, scarves, gloves, bags and held props."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.mesh import unit
from .figure import Figure
from .makehuman import BODY_VERTICES
from .patterns import off_limbs
from .shapes import blob, choose, curve, log_uniform, noise, outward, tube


def _round_neck(figure: Figure, gap: float, opening: float, dip: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A path round the base of the neck, its outward directions, and the base vertices that carry it."""
    template = figure.template
    base, top = figure.ends["neck_01"]
    neck = (template.share("neck") > 0.6)[:BODY_VERTICES]
    radius = np.median(np.abs(figure.skin[:BODY_VERTICES][neck, 0])) * 1.55
    theta = np.linspace(opening, 2 * np.pi - opening, 28)
    path = base + (top - base) * [0, 0.1, -0.05] + outward(theta) * (radius + gap) * [1, 1.12, 1]
    path[:, 2] -= dip * np.cos(theta) + dip * 0.6
    carriers = (template.vertices[:, 2] > 0.45) & (template.share("chest") > 0.5)
    return path, outward(theta), np.flatnonzero(carriers[:BODY_VERTICES])


def add_collar(figure: Figure, label: str) -> None:
    rng = figure.rng
    path, away, carriers = _round_neck(
        figure, rng.uniform(0.005, 0.018), rng.uniform(0.1, 0.7), rng.uniform(0.01, 0.03)
    )
    up, stand, spread = np.array([0, 0, 1]), rng.uniform(0.015, 0.045), rng.uniform(0.01, 0.045)
    rows = [path - up * 0.02, path + up * stand, path + up * stand + away * 0.007, path + away * spread - up * 0.012]
    figure.add(figure.bound(label, np.array([*rows, path - up * 0.025]), carriers, closed=False))


def add_neck_roll(figure: Figure, label: str, hood: bool) -> None:
    """A scarf, or a hood that lies on the back."""
    rng = figure.rng
    thickness = rng.uniform(0.018, 0.04)
    path, away, carriers = _round_neck(figure, thickness * 0.7, 0.3 * hood, rng.uniform(0.005, 0.03))
    behind = np.maximum(away[:, 1], 0) * hood
    path += np.outer(behind, [0, 0.03, -0.025])
    grids = [tube(path + np.array([0, 0, 0.01]), thickness * (1 - 0.4 * hood + behind * rng.uniform(0.5, 1.1)), 14)]
    front = figure.outside((figure.template.share("chest") > 0.5) & (np.abs(figure.template.vertices[:, 0]) < 0.1))
    for x in rng.uniform(-0.07, 0.07, 0 if hood else rng.integers(3)):
        y = front[:, 1].min() - 0.012
        tail = curve(path[0], [x, y - 0.02, path[0, 2] - 0.07], [x, y, path[0, 2] - rng.uniform(0.2, 0.45)])
        width = blob((rng.uniform(0.03, 0.06), 0.012, 0), 3, 12)[3]
        grids.append(tail[:, None] + width * np.r_[0, np.ones(10), 0][:, None, None])
    for grid in grids:
        figure.add(figure.bound(label, grid + noise(rng, grid, (0.12, 0.12, 0.04))[..., None] * 0.003, carriers))


def add_belt(figure: Figure, label: str, height: float) -> None:
    rng, (_, y, z) = figure.rng, figure.template.vertices.T
    field = off_limbs(figure.template, np.abs(z - height - 0.1 * y) - rng.uniform(0.012, 0.019), 0.1)
    figure.add_shell(label, field, figure.height + rng.uniform(0.002, 0.008))


def add_gloves(figure: Figure) -> None:
    field = figure.rng.uniform(0.3, 0.44) - figure.template.along_arm
    cuff = np.clip(0.47 - figure.template.along_arm, 0, 0.04) * figure.rng.uniform(0.05, 0.3)
    figure.add_shell("{}_glove", field, figure.height + figure.rng.uniform(0.0015, 0.004) + cuff)


def add_wristband(figure: Figure) -> None:
    template, rng = figure.template, figure.rng
    field = np.abs(template.along_arm - rng.uniform(0.4, 0.43)) - rng.uniform(0.008, 0.018)
    field[template.vertices[:, 0] * rng.choice([-1, 1]) < 0] = 0.1
    figure.add_shell("accessory", field, figure.height + rng.uniform(0.004, 0.012))


def _lumpy(figure: Figure, half_sizes: np.ndarray) -> np.ndarray:
    rng = figure.rng
    grid = blob(half_sizes, rng.uniform(2.3, 7), 40 if figure.fine else 16)
    return grid + unit(grid) * (noise(rng, grid, rng.uniform(0.06, 0.2)) * rng.uniform(0, 0.005))[..., None]


def add_bag(figure: Figure) -> None:
    rng, template = figure.rng, figure.template
    x, _, z = template.vertices.T
    kind = choose(rng, back=1, side=1)
    if kind == "back":
        half = rng.uniform([0.1, 0.04, 0.12], [0.18, 0.11, 0.25])
        back = figure.outside(template.share("chest") > 0.5)[:, 1].max()
        centre = np.array([0, back + half[1] - 0.025, figure.level(rng.uniform(0.48, 0.56)) - half[2]])
        strap = np.maximum(np.abs(np.abs(x) - 0.1 - np.maximum(0.45 - z, 0) * 0.4) - 0.018, 0.3 - z)
        figure.add_rigid("accessory", _lumpy(figure, half) + centre, "spine_03")
        for _ in range(rng.poisson(1.2)):  # Pockets.
            spot = centre + half * [rng.uniform(-1, 1), rng.uniform(0.6, 1), rng.uniform(-0.7, 0.7)]
            figure.add_rigid("accessory", _lumpy(figure, half * rng.uniform(0.25, 0.6, 3)) + spot, "spine_03")
        if figure.chance(0.3):
            roll = np.linspace([-1, 0, 0], [1, 0, 0], 6) * rng.uniform(0.15, 0.25) + centre + [0, 0, half[2] + 0.03]
            figure.add_rigid("accessory", tube(roll, rng.uniform(0.04, 0.07), 14), "spine_03")
    else:
        sign, half = rng.choice([-1, 1]), rng.uniform([0.025, 0.06, 0.05], [0.06, 0.17, 0.14])
        hip = figure.outside((np.abs(z - 0.03) < 0.05) & (template.arms < 0.1))[:, 0].max()
        grid = _lumpy(figure, half) + np.array(
            [sign * (hip + half[0] - 0.01), 0, figure.level(rng.uniform(-0.05, 0.12))]
        )
        turn = Rotation.from_euler("z", rng.normal(0, 0.5)).as_matrix()
        figure.add_rigid("accessory", grid @ turn.T, "pelvis")
        strap = np.maximum(np.abs(sign * x * 0.86 + (z - 0.38) * 0.5) - 0.014, 0.1 - z)
    if figure.chance(0.7):
        figure.add_shell("accessory", off_limbs(template, np.maximum(strap, z - 0.59), 0.1), figure.height + 0.007)


def add_prop(figure: Figure) -> None:
    """A stick, a ball, a box or a case in one hand."""
    rng, ends = figure.rng, figure.ends
    side = rng.choice(["l", "r"])
    wrist, knuckle = ends[f"hand_{side}"][0], ends[f"middle_01_{side}"][0]
    across, along = unit(ends[f"index_01_{side}"][0] - ends[f"pinky_01_{side}"][0]), unit(knuckle - wrist)
    palm = unit(np.cross(along, across)) * (1 if side == "l" else -1)
    kind = choose(rng, stick=3, ball=1, box=3, case=2)
    if kind == "stick":
        axis = unit(across + along * rng.uniform(0, 1.5))
        path = np.linspace(-rng.uniform(0.05, 0.4), rng.uniform(0.1, 0.8), 12)[:, None] * axis
        radii = log_uniform(rng, 0.008, 0.03) * (1 + (np.arange(12) > rng.integers(6, 14)) * rng.uniform(0, 2))
        grid = tube(path, radii) + palm * 0.025
    elif kind == "ball":
        radius = rng.uniform(0.035, 0.13)
        grid = blob(np.full(3, radius)) + palm * (radius + 0.01)
    else:
        half = rng.uniform([0.06, 0.1, 0.025], [0.16, 0.22, 0.08])
        half = half if kind == "case" else rng.uniform([0.04, 0.02, 0.006], [0.14, 0.09, 0.035])
        offset = along * (half[0] + 0.05) if kind == "case" else palm * (half[2] + 0.012) + along * half[0] / 2
        grid = _lumpy(figure, half) @ np.stack([along, np.cross(palm, along), palm]) + offset
    figure.add_rigid("accessory", grid + knuckle, f"hand_{side}")
