"""One piece of a person (the skin, a garment, a prop), and the mesh edits that keep it bound to the base mesh."""

from dataclasses import dataclass, replace

import fast_simplification
import numpy as np
from scipy import sparse

from ...core.mesh import neighbour_mean, weighted_rows
from ...core.neighbours import kd_tree


def _with_edge_points(count: int, edges: np.ndarray, shares: np.ndarray) -> sparse.csr_array:
    """The matrix that keeps `count` vertices and adds one on each edge, that share of the way along."""
    added = weighted_rows(edges, np.column_stack([1 - shares, shares]), count)
    return sparse.vstack([sparse.eye_array(count, dtype=np.float32, format="csr"), added], format="csr")


def _number_edges(starts: np.ndarray, ends: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct edges (E, 2), and for each given edge the id of a new vertex on it."""
    keys = np.minimum(starts, ends).astype(np.int64) * count + np.maximum(starts, ends)
    distinct, index = np.unique(keys, return_inverse=True)
    return np.column_stack(np.divmod(distinct, count)), index.reshape(starts.shape) + count


def decimate(vertices: np.ndarray, faces: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A mesh of about `count` faces, and the nearest old vertex to each of its vertices."""
    # Its error thresholds are absolute: in metres it collapses edges in any order instead of the flattest first.
    fewer, faces = fast_simplification.simplify(vertices.astype(np.float64) * 20, faces, target_count=count)
    fewer /= 20
    nearest = kd_tree(vertices).query(fewer)[1]
    return fewer.astype(np.float32), faces, nearest


@dataclass
class Piece:
    """A mesh in the rest pose. `bind @ values` carries anything known on the base mesh over to its vertices."""

    label: str  # a fine class, where "{}" stands for the side; or "skin"
    vertices: np.ndarray
    faces: np.ndarray
    bind: sparse.csr_array  # (V, base vertices)
    colours: np.ndarray | None = None

    def mixed(self, matrix: sparse.csr_array, faces: np.ndarray) -> "Piece":
        """The piece whose vertices are the mixes of ours in the rows of `matrix`."""
        colours = None if self.colours is None else matrix @ self.colours
        return Piece(self.label, matrix @ self.vertices, faces, matrix @ self.bind, colours)

    def _picked(self, index: np.ndarray, faces: np.ndarray) -> "Piece":
        colours = None if self.colours is None else self.colours[index]
        return Piece(self.label, self.vertices[index], faces, self.bind[index], colours)

    def keep(self, kept_faces: np.ndarray | slice) -> "Piece":
        """Only those faces, and the vertices that they use."""
        faces = self.faces[kept_faces]
        used = np.zeros(len(self.vertices), bool)
        used[faces] = True
        return self._picked(np.flatnonzero(used), (np.cumsum(used) - 1)[faces])

    def around(self, vertex_mask: np.ndarray) -> "Piece":
        """Only the faces that touch those vertices."""
        a, b, c = self.faces.T
        return self.keep(vertex_mask[a] | vertex_mask[b] | vertex_mask[c])

    def cut(self, field: np.ndarray) -> "Piece":
        """The part where a field on the base mesh is negative, with a clean border through the faces."""
        piece = self.around(self.bind @ field < 0)
        values, count = piece.bind @ field, len(piece.vertices)
        inside = (values < 0)[piece.faces]
        whole = inside.all(axis=1)
        tip_inside = inside[~whole].sum(axis=1) == 1
        first = (inside[~whole] == tip_inside[:, None]).argmax(axis=1)  # The corner that is alone on its side.
        tip, b, c = np.take_along_axis(piece.faces[~whole], (first[:, None] + np.arange(3)) % 3, axis=1).T
        edges, (on_b, on_c) = _number_edges(np.stack([tip, tip]), np.stack([b, c]), count)
        shares = values[edges[:, 0]] / (values[edges[:, 0]] - values[edges[:, 1]])
        faces = [
            piece.faces[whole],
            np.column_stack([tip, on_b, on_c])[tip_inside],
            np.column_stack([on_b, b, c])[~tip_inside],
            np.column_stack([on_b, c, on_c])[~tip_inside],
        ]
        return piece.mixed(_with_edge_points(count, edges, shares), np.concatenate(faces)).keep(slice(None))

    def subdivided(self) -> "Piece":
        """Each face split in four, and smoothed."""
        count = len(self.vertices)
        edges, middles = _number_edges(self.faces, self.faces[:, [1, 2, 0]], count)
        (a, b, c), (ab, bc, ca) = self.faces.T, middles.T
        faces = np.column_stack([a, ab, ca, b, bc, ab, c, ca, bc, ab, bc, ca]).reshape(-1, 3)
        split = _with_edge_points(count, edges, np.full(len(edges), 0.5))
        return self.mixed(neighbour_mean(faces, split.shape[0]) @ split, faces)

    def decimated(self, count: int) -> "Piece":
        """The piece with about `count` faces, if it has more."""
        if count >= len(self.faces):
            return self
        vertices, faces, nearest = decimate(self.vertices, self.faces, count)
        return replace(self._picked(nearest, faces), vertices=vertices)

    def with_rim(self, targets: np.ndarray) -> "Piece":
        """A strip of faces from each open border to where `targets` (V, 3) puts its vertices."""
        count = len(self.vertices)
        ends = self.faces[:, [1, 2, 0]].ravel()
        directed = sparse.csr_array((np.ones(len(ends), np.int8), (self.faces.ravel(), ends)), (count, count))
        a, b = (directed > directed.T).nonzero()
        border, copies = np.unique(np.stack([a, b]), return_inverse=True)
        new_a, new_b = copies.reshape(2, -1) + count
        strip = np.column_stack([b, a, new_a, b, new_a, new_b]).reshape(-1, 3)
        piece = self._picked(np.concatenate([np.arange(count), border]), np.concatenate([self.faces, strip]))
        piece.vertices[count:] = targets[border]
        return piece
