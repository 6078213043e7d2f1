"""A body in the rest pose while it is dressed, from the skin outward."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ...core.mesh import neighbour_mean, unit, vertex_normals, weighted_rows
from .assets import Assets
from .bodies import Body
from .makehuman import BASE_VERTICES, BODY_VERTICES
from .pieces import Piece
from .shapes import grid_mesh, noise, ramp
from .wearables import Wearable

_OVERLAP = 0.008  # How far the layer below runs on under a hem.


class Figure:
    """Fields are arrays over the base mesh: about the distance to a garment's border, and negative inside it."""

    def __init__(self, rng: np.random.Generator, assets: Assets, body: Body, style: str, held_out: bool) -> None:
        self.rng, self.assets, self.body, self.held_out = rng, assets, body, held_out
        self.template = template = assets.template
        self.low_poly, self.fine = style == "low_poly", style in ("smooth", "scan")
        self.base = body.base
        self.ends = template.bone_ends(self.base)
        self.skin = self._own_skin()
        self.smooth_skin = 2 * (blurred := template.blur @ self.skin) - template.blur @ blurred
        self.normals = unit(template.blur @ vertex_normals(self.smooth_skin, template.faces))
        self.height = np.zeros(BASE_VERTICES, np.float32)  # of what is already worn
        self.topology = template.fine_skin if self.fine else template.coarse_skin
        colours = self.topology.bind @ assets.skin_colours(rng)
        self.pieces = [replace(self.topology, vertices=self.topology.bind @ self.skin, colours=colours)]
        self._hidden = [np.zeros(BASE_VERTICES, np.float32)]

    def _own_skin(self) -> np.ndarray:
        """The skin by base vertex, with more or less relief than MakeHuman's, so that no one relief means skin."""
        rng, template = self.rng, self.template
        skin = self.base[template.nearest_skin]
        blurred = template.blur @ skin
        normals = unit(template.blur @ vertex_normals(skin, template.faces))
        relief = np.einsum("ij,ij->i", skin - 2 * blurred + template.blur @ blurred, normals)
        mirrored = np.abs(template.hanging[:, :1]) * [1, 0, 0] + template.hanging * [0, 1, 1]
        lift = relief * rng.uniform(-1, 0.9) + noise(rng, mirrored, (0.13, 0.13, 0.2)) * rng.uniform(0, 0.003)
        lift += noise(rng, mirrored, 0.07) * rng.uniform(0, 0.0009)
        if self.body.stylised:  # Sculpted limbs and trunks are lumpier or plainer than real ones.
            lift += noise(rng, mirrored, (0.25, 0.25, 0.3)) * rng.uniform(0, 0.007) - relief * rng.uniform(0, 0.5)
        if self.body.heavy:
            x, y, z = template.vertices.T
            for _ in range(rng.integers(4)):
                line = rng.uniform(0.08, 0.36) + rng.uniform(-2, 3) * x**2 + rng.uniform(-0.2, 0.4) * y
                above = (z - line) / rng.uniform(0.012, 0.03)
                extent = ramp(noise(rng, mirrored, 0.5), -0.7, 0.7) * (1 - template.arms)
                lift += rng.uniform(0.004, 0.016) * (above - 0.3) * np.exp(-(above**2)) * extent
        lift *= 1 - template.share("head", "hand", "foot")
        return (skin + normals * lift[:, None]).astype(np.float32)[template.nearest_skin]

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def level(self, neutral_z: float) -> float:
        """The height on this body of a height on the neutral figure."""
        gaps = (np.abs(self.template.vertices[:, 2] - neutral_z) + self.template.arms)[:BODY_VERTICES]
        near = np.argpartition(gaps, 40)[:40]
        return float((self.base[near, 2] - self.template.vertices[near, 2]).mean() + neutral_z)

    def outside(self, mask: np.ndarray) -> np.ndarray:
        """(N, 3) the outside of what is worn over those base vertices."""
        return (self.skin + self.normals * self.height[:, None])[:BODY_VERTICES][mask[:BODY_VERTICES]]

    def add(self, piece: Piece, field: np.ndarray | None = None, height: np.ndarray | None = None) -> None:
        """Put a piece on. What lies within its field is hidden, and later layers go over its height."""
        if not len(piece.faces):
            return
        if field is not None:
            for hidden in self._hidden:
                hidden[field < -_OVERLAP] = 1
            if height is not None:
                self.height = np.maximum(self.height, height * (field < 0.015)).astype(np.float32)
        self.pieces.append(piece)
        self._hidden.append(np.zeros(BASE_VERTICES, np.float32))

    def shell(self, label: str, field: np.ndarray, positions: np.ndarray) -> Piece:
        """The skin's faces within a field, moved to `positions` (base vertices, 3)."""
        piece = replace(self.topology, label=label).cut(field)
        return replace(piece, vertices=piece.bind @ positions.astype(np.float32))

    def add_shell(self, label: str, field: np.ndarray, height: np.ndarray | float) -> None:
        """A layer that follows the body at a height, with its borders closed down to the skin."""
        heights = np.broadcast_to(height, len(field))
        piece = self.shell(label, field, self.skin + self.normals * heights[:, None])
        self.add(piece.with_rim(piece.bind @ self.skin), field, heights)

    def bound(self, label: str, grid: np.ndarray, onto: np.ndarray, closed: bool = True) -> Piece:
        """A procedural surface that moves with the nearest of the base vertices `onto` (a mask or indices)."""
        vertices, faces = grid_mesh(grid, closed)
        candidates = np.arange(BASE_VERTICES)[onto]
        distances, near = KDTree(self.base[candidates]).query(vertices, list(range(1, min(4, len(candidates)) + 1)))
        weights = 1 / (distances + 0.005)
        bind = weighted_rows(candidates[near], weights / weights.sum(axis=1, keepdims=True), BASE_VERTICES)
        return Piece(label, vertices, faces, bind)

    def add_rigid(self, label: str, grid: np.ndarray, bone: str) -> None:
        """A procedural surface that one bone carries."""
        carrier = self.template.weights[:BODY_VERTICES, self.template.bones.index(bone)].argmax()
        self.add(self.bound(label, grid, np.array([carrier])))

    def wearable(self, category: str, probability: float) -> Wearable | None:
        """With that chance a fitted asset to wear instead of a procedural one. Held-out people always take it."""
        if self.held_out or self.chance(probability):
            return self.assets.wearable(self.rng, category, self.held_out)
        return None

    def wear(self, wearable: Wearable, cuts: dict[str, np.ndarray] | None = None) -> None:
        """Put on a fitted garment, lower parts first. `cuts` gives, by class, a field that shortens it."""
        template = self.template
        parts = sorted(zip(wearable.pieces(self.base), wearable.heights), key=lambda part: part[0].label != "pants")
        below, added = self.height, []
        for piece, height in parts:
            field = np.where(template.blur @ (height > 0).astype(np.float32) > 0.93, -1.0, 0.0) + (height == 0)
            if (cut := (cuts or {}).get(piece.label)) is not None:
                piece, field = piece.cut(cut), np.maximum(field, cut)
            if not len(piece.faces):
                continue
            if self.fine and len(piece.faces) < 5000:
                piece = piece.subdivided()
            normals, under = unit(piece.bind @ self.normals), piece.bind @ below
            clear = np.einsum("ij,ij->i", piece.vertices - piece.bind @ self.skin, normals)
            push = np.clip(under + 0.003 - clear, 0, under + 0.004) + self.rng.uniform(0, 0.003)
            piece.vertices += normals * (neighbour_mean(piece.faces, len(push)) @ push)[:, None].astype(np.float32)
            added.append((piece, field, np.maximum(height, below + 0.004)))
        earlier = len(self._hidden)
        for piece, field, height in added:
            self.add(piece, field, height)
        for hidden in self._hidden[earlier:]:  # The parts of one wearable already fit each other.
            hidden[:] = 0

    def visible_pieces(self) -> list[Piece]:
        """The pieces without what later layers hide, which would poke through once posed."""
        pieces = [
            piece.around(piece.bind @ hidden < 0.99) if hidden.any() else piece
            for piece, hidden in zip(self.pieces, self._hidden)
        ]
        return [piece for piece in pieces if len(piece.faces)]
