"""Samples of a surface where the lines of a lattice cross it, so that they depend on its shape and not on its faces."""

from dataclasses import dataclass

import numpy as np

from .mesh import blocks, cross_products, face_corners, unit
from .raster import barycentric, covered_pixels

_BITS = 10  # of each axis in a vertex's cell code
_AXIS_MASKS = [((1 << _BITS) - 1) << (_BITS * axis) for axis in range(3)]
_R2 = (0.7548776662466927, 0.5698402909980532)  # Multiples of these two spread evenly over a plane.


@dataclass
class Samples:
    """Points that each stand for a little of a surface."""

    points: np.ndarray  # (N, 3)
    normals: np.ndarray  # (N, 3)
    vertex: np.ndarray  # (N,) the nearest corner of the face that each lies on
    areas: np.ndarray  # (N,)
    ranks: np.ndarray  # (N,) in 0..1. Those below any value are evenly spread, and mirror images have the same.

    def __getitem__(self, index: np.ndarray) -> "Samples":
        arrays = (self.points, self.normals, self.vertex, self.areas, self.ranks)
        return Samples(*(array.take(index, axis=0) for array in arrays))

    @property
    def area(self) -> float:
        return float(self.areas.sum())

    @property
    def spacing(self) -> float:
        return float(np.sqrt(self.areas.mean()))


def _astride(columns: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The faces that lie across lattice planes of two kinds. No line meets the others, which are most of a scan's."""
    codes = np.zeros(columns.shape[1], np.int32)
    for block in blocks(len(codes)):
        for axis, values in enumerate(columns[:, block]):
            codes[block] |= np.ceil(values).astype(np.int32) << (_BITS * axis) & _AXIS_MASKS[axis]
    found = []
    for block in blocks(len(faces)):
        a, b, c = codes.take(faces[block], mode="wrap").T
        changes = (a ^ b) | (a ^ c)
        x, y, z = (changes & mask != 0 for mask in _AXIS_MASKS)
        found.append(faces[block].compress(x & y | z & (x | y), axis=0))
    return np.concatenate(found)


def _crossings(columns: np.ndarray, faces: np.ndarray) -> list[tuple[np.ndarray, ...]]:
    """For each axis, the `Samples` arrays of the faces that are more nearly square to it than to the others."""
    corners = face_corners(columns, faces)
    normals = np.stack(cross_products(corners))
    x, y, z = np.abs(normals)
    along_x = (x > y) & (x > z)
    result: list[tuple[np.ndarray, ...]] = []
    for axis, square in enumerate((along_x, ~along_x & (y > z), ~along_x & (y <= z) & (z > 0))):
        own, (u, v) = np.flatnonzero(square), np.delete(np.arange(3), axis)
        face, column, row = covered_pixels(corners[u].take(own, axis=1), corners[v].take(own, axis=1))
        face = own.take(face)
        hit = corners.take(face, axis=2)
        weights = barycentric(hit[u], hit[v], column, row)
        points = np.empty((len(face), 3), np.float32)
        points[:, u], points[:, v], points[:, axis] = column, row, (hit[axis] * weights).sum(axis=0)
        points += 0.5
        # Samples on one line rank by their distance along it.
        distances = np.abs(points, dtype=float)
        ranks = np.modf(distances[:, u] * _R2[0] + distances[:, v] * _R2[1] + axis / 3)[0]
        ranks += np.floor(distances[:, axis] * 16) * 1e-12
        facing = unit(normals.take(face, axis=1).T)
        vertex = faces.take(3 * face + weights.argmax(axis=0))
        result.append((points, facing, vertex, 1 / np.abs(facing[:, axis]), ranks))
    return result


def sample_surface(vertices: np.ndarray, faces: np.ndarray, spacing: float) -> Samples:
    """Where the faces are crossed by lines along the axes, `spacing` apart. Each face takes the lines of one axis.

    The lines miss the origin by half a spacing, so a mesh mirrored in any axis has the mirrored samples.
    """
    columns = np.multiply(vertices.T, 1 / spacing, dtype=np.float32, order="C")
    columns -= 0.5
    faces = _astride(columns, faces)
    parts = [part for block in blocks(len(faces) + 1) for part in _crossings(columns, faces[block])]
    points, normals, vertex, areas, ranks = map(np.concatenate, zip(*parts))
    return Samples(points * np.float32(spacing), normals, vertex, areas * np.float32(spacing**2), ranks)
