"""Meshes that are not one whole person: parts of one, two together, furniture and other things."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.labels import BODY
from .assets import Assets
from .person import generate
from .shapes import blob, choose, column, curve, grid_mesh, loft, log_uniform, noise, tube

Mesh = tuple[np.ndarray, np.ndarray]

_PARTS = (("head",), ("head", "neck"), ("head", "neck", "chest"), ("hand",), ("foot",), ("hand", "arm"),
          ("hips", "thigh", "shin", "foot"), ("chest", "abdomen", "hips"))  # fmt: skip


def _joined(meshes: list[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in meshes])
    return np.concatenate([v for v, _ in meshes]), np.concatenate([f + start for (_, f), start in zip(meshes, starts)])


def _furniture(rng: np.random.Generator) -> list[np.ndarray]:
    """A table, a chair or a four-legged animal."""
    (x, y, z), leg, boxiness = (
        rng.uniform([0.18, 0.18, 0.015], [0.5, 0.3, 0.2]),
        rng.uniform(0.3, 0.7),
        rng.uniform(2, 30),
    )
    thick = log_uniform(rng, 0.012, 0.07)
    grids = [blob((x, y, z), boxiness)]
    grids += [
        blob((thick, thick, leg / 2), boxiness) + np.array([a * x, b * y, -leg / 2])
        for a in (-0.8, 0.8)
        for b in (-0.8, 0.8)
    ]
    if rng.random() < 0.7:
        half = rng.uniform([0.015, 0.1, 0.1], [0.15, y + 0.01, 0.4])
        grids.append(blob(half, boxiness) + np.array([x, 0, half[2]]))
    return grids


def _thing(rng: np.random.Generator) -> list[np.ndarray]:
    kind = choose(rng, furniture=3, solid=2, sliver=2, lathe=1.5, heap=3)
    if kind == "furniture":
        return _furniture(rng)
    if kind == "solid":
        return [blob(np.exp(rng.normal(0, rng.uniform(0, 0.9), 3)), rng.choice([2, 4, 60]), 48)]
    if kind == "sliver":  # a rod or a sheet
        thickness = log_uniform(rng, 0.0005, 0.1)
        width = thickness if rng.random() < 0.7 else log_uniform(rng, thickness, 1)
        return [blob((thickness, width, 1), rng.choice([2, 60]), int(rng.choice([8, 48])))]
    if kind == "lathe":
        centres = column(np.zeros(2), np.linspace(rng.uniform(0.3, 4), 0, 24))
        return [loft(centres, np.exp(0.5 * noise(rng, centres, 1.5))[:, None] * np.full(24, 0.3))]
    return [
        blob(rng.uniform(0.05, 0.5, 3), rng.uniform(2, 10)) + rng.normal(0, 0.3, 3)
        if rng.random() < 0.5
        else tube(curve(*rng.normal(0, 0.5, (3, 3))), log_uniform(rng, 0.02, 0.15))
        for _ in range(rng.integers(1, 9))
    ]


def generate_non_person(seed: int, assets: Assets, held_out: bool = False) -> Mesh:
    rng = np.random.default_rng([seed, held_out, 1])

    def someone() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        person = generate(int(rng.integers(2**40)), assets, held_out, choose(rng, game=2, low_poly=1, smooth=1))
        return person.vertices, person.faces, person.body

    kind = choose(rng, thing=4, part=3, pair=3)
    if kind == "thing":
        vertices, faces = _joined([grid_mesh(grid) for grid in _thing(rng)])
        return vertices + noise(rng, vertices, 0.5)[:, None] * 0.03 * (rng.random() < 0.3), faces
    vertices, faces, body = someone()
    if kind == "part":
        parts = _PARTS[rng.integers(len(_PARTS))]
        ids = [
            i for i, name in enumerate(BODY.names) if name.endswith(parts) and (len(parts) > 2 or "right" not in name)
        ]
        kept = np.isin(body, ids)[faces[:, 0]]
        return vertices, faces[kept if kept.any() else body[faces[:, 0]] == BODY.id("head")]
    others, other_faces, _ = someone()
    turn, apart = Rotation.from_euler("z", rng.normal(0, 1.5, (2, 1))).as_matrix()
    distance = log_uniform(rng, 0.35, 2 if rng.random() < 0.7 else 30)
    return _joined([(vertices, faces), (others @ turn.T + apart[0] * distance, other_faces)])
