"""Reading MakeHuman's files. They are in decimetres with Y up; what is returned is in metres with Z up."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import sparse

from ...core.mesh import weighted_rows

Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]], np.float32)  # `points @ Y_UP` has Z up
TO_METRES = Y_UP / 10
BASE_VERTICES = 19158
BODY_VERTICES = 13380  # The rest are helpers that garments and joints are bound to.


def read_obj(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices in the file's order, which bindings refer to; triangles; and one UV for each vertex."""
    rows = [line.split() for line in path.read_text("utf-8").splitlines() if line.strip()]
    vertices = np.array([row[1:4] for row in rows if row[0] == "v"], np.float32) @ TO_METRES
    uvs = np.array([row[1:3] for row in rows if row[0] == "vt"] or [["0", "0"]], np.float32)
    polygons = [[f"{corner}/".split("/") for corner in row[1:]] for row in rows if row[0] == "f"]
    fans = [(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)]
    corners = np.array([[(int(corner[0]), int(corner[1] or 1)) for corner in fan] for fan in fans]) - 1
    vertex_uvs = np.zeros((len(vertices), 2), np.float32)
    vertex_uvs[corners[..., 0]] = uvs[corners[..., 1]]
    return vertices, corners[..., 0], vertex_uvs


def read_texture(path: Path, uvs: np.ndarray) -> np.ndarray:
    """(V, 3) sRGB in 0..1 at the UVs."""
    pixels = np.asarray(Image.open(path).convert("RGB"))
    rows, columns = ((np.array([1 - uvs[:, 1], uvs[:, 0]]).T % 1) * (np.array(pixels.shape[:2]) - 1)).astype(int).T
    return pixels[rows, columns].astype(np.float32) / 255


def read_target(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The base vertices that a morph target moves, and by how much."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        rows = np.array([line.split() for line in file if line[0].isdigit()], np.float32).reshape(-1, 4)
    return rows[:, 0].astype(np.intp), rows[:, 1:] @ TO_METRES


@dataclass
class Fitting:
    """How a wearable follows the base mesh: the content of a .mhclo file."""

    mesh_file: Path
    anchors: sparse.csr_array  # (V, BASE_VERTICES); weights may be negative
    offsets: np.ndarray  # (V, 3) in MakeHuman's space
    scales: dict[int, tuple[int, int, float]]  # axis: two base vertices, and their distance when the offsets were made

    def fit(self, base: np.ndarray) -> np.ndarray:
        """(V, 3) the wearable's vertices on a morphed base mesh."""
        scale = np.ones(3, np.float32)
        for axis, (a, b, distance) in self.scales.items():
            scale[axis] = abs(Y_UP[axis] @ (base[a] - base[b])) * 10 / distance
        return self.anchors @ base + (self.offsets * scale) @ TO_METRES


def read_fitting(path: Path) -> Fitting:
    text = path.read_text("utf-8").partition("\ndelete_verts")[0]
    rows = [line.split() for line in text.splitlines() if line.strip()]
    keys = {row[0]: row[1:] for row in rows if not row[0].isdigit()}
    table = np.array([row if len(row) == 9 else row * 3 + [1] + [0] * 5 for row in rows if row[0].isdigit()], float)
    scales = {axis: keys[f"{name}_scale"] for axis, name in enumerate("xyz") if f"{name}_scale" in keys}
    return Fitting(
        mesh_file=path.with_name(keys["obj_file"][0]),
        anchors=weighted_rows(table[:, :3].astype(np.intp), table[:, 3:6], BASE_VERTICES),
        offsets=table[:, 6:].astype(np.float32),
        scales={axis: (int(a), int(b), float(distance)) for axis, (a, b, distance) in scales.items()},
    )
