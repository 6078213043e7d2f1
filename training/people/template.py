"""MakeHuman's base mesh with its rig, and what the generator derives from it once.

Garments are drawn on this neutral figure and follow any body from there. Its landmarks, in metres: soles at z = -0.82,
ankles -0.75, knees -0.34, crotch -0.03, navel 0.19, shoulders 0.5, base of the neck 0.58, eyes 0.73, crown 0.85.
"""

import json
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ...core.labels import BODY, JOINTS
from ...core.mesh import vertex_areas, vertex_normals, weighted_rows
from ...core.rotation import rotation_between
from .makehuman import BASE_VERTICES, BODY_VERTICES, read_obj, read_target, read_texture
from .pieces import Piece

SIDES = {"l": "left", "r": "right"}
FINGERS = ("index", "middle", "ring", "pinky")

_REGIONS = {
    "head": "head", "neck": "neck", "spine_03": "chest", "clavicle": "chest", "spine": "abdomen", "pelvis": "hips",
    "upperarm": "{}_upper_arm", "lowerarm": "{}_forearm", "thigh": "{}_thigh", "calf": "{}_shin", "foot": "{}_foot",
    "ball": "{}_foot", **dict.fromkeys(("hand", "thumb", *FINGERS), "{}_hand"),
}  # fmt: skip
_JOINT_CUBES = {
    "pelvis": "pelvis", "spine": "spine-4", "chest": "spine-2", "neck": "neck", "head": "head", "head_top": "head-2",
    "shoulder": "shoulder", "elbow": "elbow", "wrist": "hand", "fingertip": "finger-3-4", "hip": "upper-leg",
    "knee": "knee", "ankle": "ankle", "toe": "toe-2-4",
}  # fmt: skip


class Template:
    """The neutral figure. Arrays have a row for each base vertex, helpers included, unless they say otherwise."""

    def __init__(self, folder: Path) -> None:
        self.vertices, faces, self.uvs = read_obj(folder / "3dobjs/base.obj")
        self.faces = faces[faces.max(axis=1) < BODY_VERTICES]
        self.groups = {
            name: np.concatenate([np.arange(first, last + 1) for first, last in ranges])
            for name, ranges in json.loads((folder / "mesh_metadata/basemesh_vertex_groups.json").read_bytes()).items()
        }
        self.lips = read_texture(folder / "textures/mpfb_lips.jpg", self.uvs)[:, 0]
        self.nearest_skin = KDTree(self.vertices[:BODY_VERTICES]).query(self.vertices)[1]
        self.target_files = {
            path.relative_to(folder / "targets").as_posix().partition(".")[0]: path
            for path in sorted((folder / "targets").rglob("*.target*"))
        }
        self._targets: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._read_rig(folder / "rigs/standard")

    def _read_rig(self, folder: Path) -> None:
        rig = json.loads((folder / "rig.game_engine.json").read_bytes())
        rig = rig.get("bones", rig)
        self.bones = ["pelvis"]  # Parents come first.
        for bone in self.bones:
            self.bones += [name for name in rig if rig[name]["parent"] == bone]
        self.parents = {bone: rig[bone]["parent"] for bone in self.bones[1:]}
        self._ends = {bone: [rig[bone][end]["cube_name"] for end in ("head", "tail")] for bone in self.bones}

        table = json.loads((folder / "weights.game_engine.json").read_bytes())["weights"]
        weights = np.zeros((BASE_VERTICES, len(self.bones)), np.float32)
        regions = np.zeros((len(self.bones), len(BODY)), np.float32)
        for index, bone in enumerate(self.bones):
            vertices, values = np.array(table[bone]).T
            weights[vertices.astype(int), index] = values
            region = next(name for prefix, name in _REGIONS.items() if bone.startswith(prefix))
            regions[index, BODY.id(region.format(SIDES.get(bone[-1])))] = 1
        unbound = weights.sum(axis=1) < 0.5
        weights[unbound] = weights[self.nearest_skin[unbound]]
        self.weights = weights / weights.sum(axis=1, keepdims=True)
        self.regions = self.weights @ regions

    def target(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        if name not in self._targets:
            self._targets[name] = read_target(self.target_files[name])
        return self._targets[name]

    def bone_ends(self, base: np.ndarray) -> dict[str, np.ndarray]:
        """(2, 3) the head and tail of each bone, on a morphed base mesh."""
        return {
            bone: np.stack([base[self.groups[cube]].mean(axis=0) for cube in cubes])
            for bone, cubes in self._ends.items()
        }

    def joints(self, base: np.ndarray) -> np.ndarray:
        """(len(JOINTS), 3) on a morphed or posed base mesh."""
        cubes = [
            f"joint-{_JOINT_CUBES[name]}" if name in _JOINT_CUBES else f"joint-{name[0]}-{_JOINT_CUBES[part]}"
            for name in JOINTS
            for part in [name.partition("_")[2]]
        ]
        return np.stack([base[self.groups[cube]].mean(axis=0) for cube in cubes])

    def share(self, *parts: str) -> np.ndarray:
        """How much each vertex belongs to the body regions whose names end so."""
        return self.regions[:, [name.endswith(parts) for name in BODY.names]].sum(axis=1)

    @cached_property
    def arms(self) -> np.ndarray:
        return self.share("arm", "hand")

    @cached_property
    def hanging(self) -> np.ndarray:
        """The vertices with the arms straight down, so that Z runs along every limb."""
        result, ends = self.vertices.copy(), self.bone_ends(self.vertices)
        for side, name in SIDES.items():
            shoulder, wrist = ends[f"upperarm_{side}"][0], ends[f"hand_{side}"][0]
            turned = (self.vertices - shoulder) @ rotation_between(wrist - shoulder, np.array([0, 0, -1])).T + shoulder
            share = self.share(f"{name}_upper_arm", f"{name}_forearm", f"{name}_hand")
            result += share[:, None] * (turned - self.vertices)
        return result

    @cached_property
    def along_arm(self) -> np.ndarray:
        """The distance from the shoulder: 0.23 at the elbow, 0.45 at the wrist, and negative off the arms."""
        return (0.5 - self.hanging[:, 2]) * self.arms - 0.06 * (1 - self.arms)

    @cached_property
    def blur(self) -> sparse.csr_array:
        """Averages values over about 3 cm of skin, however dense its vertices. Helpers take their nearest skin's."""
        skin = self.vertices[:BODY_VERTICES]
        normals, areas = vertex_normals(skin, self.faces), vertex_areas(skin, self.faces)
        thinned = np.unique(np.floor(np.column_stack([skin / 0.009, normals])), axis=0, return_inverse=True)[1].ravel()
        sources = np.unique(thinned, return_index=True)[1]
        distances, near = KDTree(np.column_stack([skin, normals * 0.02])[sources]).query(
            np.column_stack([skin, normals * 0.02]), 24
        )
        weights = np.exp(-((distances / 0.026) ** 2)) * np.bincount(thinned, areas)[near]
        return weighted_rows(sources[near], weights / weights.sum(axis=1, keepdims=True), BASE_VERTICES)[
            self.nearest_skin
        ]

    @cached_property
    def coarse_skin(self) -> Piece:
        bind = sparse.eye_array(BODY_VERTICES, BASE_VERTICES, dtype=np.float32, format="csr")
        return Piece("skin", self.vertices[:BODY_VERTICES], self.faces, bind)

    @cached_property
    def fine_skin(self) -> Piece:
        return self.coarse_skin.subdivided()
