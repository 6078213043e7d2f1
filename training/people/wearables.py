"""A MakeHuman wearable: its mesh, its fitting, and the skin that it hides."""

import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ...core.lattice import sample_surface
from ...core.mesh import vertex_normals
from .makehuman import BODY_VERTICES, read_fitting, read_obj, read_texture
from .pieces import Piece
from .template import Template

# A wearable's folder, or the name of one of its parts: the fine class.
LABELS = {
    "upper": "top", "swimsuit": "top", "coat": "coat", "dress": "dress", "full-outfit": "top", "pants": "pants",
    "briefs": "pants", "overalls": "pants", "skirt": "skirt", "shoes": "{}_shoe", "socks": "{}_sock", "hair": "hair",
    "hat": "hat", "glasses": "glasses", "mask": "accessory", "teeth": "teeth", "tongue": "tongue",
}  # fmt: skip


class Wearable:
    def __init__(self, path: Path, template: Template) -> None:
        self.template = template
        self.fitting = read_fitting(path)
        vertices, faces, uvs = read_obj(self.fitting.mesh_file)
        texture = next(path.parent.glob("diffuse.*"), None)
        bind = self.fitting.anchors.maximum(0)
        bind = sparse.csr_array(sparse.diags_array(1 / bind.sum(axis=1)) @ bind, dtype=np.float32)
        label = "top" if "hood_down" in path.stem else LABELS[path.parent.parent.name]
        self._whole = Piece(label, vertices, faces, bind, read_texture(texture, uvs) if texture else None)
        self._parts = {label: np.ones(len(faces), bool)}
        if (parts_file := path.with_suffix(".parts.json")).exists():
            parts = json.loads(parts_file.read_bytes())
            face_parts = np.array(parts["vertex_label"])[faces[:, 0]]
            self._parts = {LABELS[name]: face_parts == index for index, name in enumerate(parts["labels"])}

    def pieces(self, base: np.ndarray) -> list[Piece]:
        """Its parts, fitted to a morphed base mesh."""
        vertices = self.fitting.fit(base)
        return [replace(self._whole, label=name, vertices=vertices).keep(mask) for name, mask in self._parts.items()]

    @cached_property
    def heights(self) -> list[np.ndarray]:
        """For each part, how far it lies over each base vertex of the neutral figure; 0 where it does not."""
        template = self.template
        skin = template.vertices[:BODY_VERTICES]
        normals = vertex_normals(skin, template.faces)
        steps = np.array([-0.006, 0.003, 0.01, 0.02, 0.033, 0.047, 0.062, 0.08, 0.1])
        reach = np.where(template.share("thigh", "shin") > 0.5, 0.1, 0.035)[:BODY_VERTICES]
        result = []
        for piece in self.pieces(template.vertices):
            cloth = KDTree(sample_surface(piece.vertices, piece.faces, 0.005).points)
            distances = cloth.query(skin + steps[:, None, None] * normals, distance_upper_bound=0.009)[0]
            distances[steps[:, None] > reach] = np.inf
            height = np.maximum(steps[distances.argmin(axis=0)], 0.003) * np.isfinite(distances).any(axis=0)
            result.append(height[template.nearest_skin].astype(np.float32))
        return result
