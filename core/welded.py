"""A mesh made ready for views: welded, centred, and with what several steps need computed once."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from .errors import HumansegError
from .mesh import as_columns, blocks, corner_areas, face_corners, lengths, vertex_areas, vertex_normals, weld
from .neighbours import kd_tree


class WeldedMesh:
    """`points` (W, 3) float32 are the distinct positions less `origin`, and `faces` the caller's triangles, in order.

    Values by point go back to the caller's vertices as `values[welded]`, and come from them as `values[kept]`.
    """

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        if not len(faces):
            raise HumansegError("the mesh has no faces to draw")
        self.kept, self.welded = weld(vertices)
        self.origin = vertices[faces[:: 1 + len(faces) // 1000, 0]].mean(axis=0, dtype=np.float64)
        columns = as_columns(vertices.take(self.kept, axis=0), self.origin)
        self.points = columns.T.copy()
        self.faces = self.welded.astype(np.int32).take(faces)
        corners = (face_corners(columns, self.faces[block]).astype(float) for block in blocks(len(faces)))
        if not any(corner_areas(some).any() for some in corners):
            raise HumansegError("the mesh's faces have no area")

    def __len__(self) -> int:
        return len(self.points)

    def merge(self, members: np.ndarray, group: np.ndarray) -> None:
        """Weld further: each point becomes the one `members[group]`. Faces that shrink to a point are dropped.

        Call it before reading `areas` or `normals`, which are computed once.
        """
        self.kept, self.welded, self.points = self.kept[members], group.take(self.welded), self.points[members]
        faces = group.astype(np.int32).take(self.faces)
        self.faces = faces.compress((faces[:, 0] != faces[:, 1]) | (faces[:, 0] != faces[:, 2]), axis=0)

    @cached_property
    def areas(self) -> np.ndarray:
        """(W,) each point's share of the surface."""
        return vertex_areas(self.points, self.faces)

    @cached_property
    def normals(self) -> np.ndarray:
        """(W, 3), on either side of the surface."""
        return vertex_normals(self.points, self.faces)

    @cached_property
    def outline(self) -> np.ndarray:
        """(N, 3) enough of the vertices to frame the person, in the caller's frame, less loose ones and far specks."""
        used = np.flatnonzero(self.areas)
        used = used[:: 1 + len(used) // 50_000]
        points, areas = self.points[used], self.areas[used]
        distances = lengths(points - np.average(points, axis=0, weights=areas))
        order = distances.argsort()
        bulk = distances[order[np.searchsorted(areas[order].cumsum(), 0.99 * areas.sum())]]
        return points[distances <= 1.5 * bulk] + self.origin

    def patches(self, labels: np.ndarray) -> np.ndarray:
        """(W,) the connected patch of one label that each point is in, numbered from 0. Label 0 joins nothing."""
        first, second, third = self.faces.T
        a, b, c = labels.take(self.faces).T
        # Two edges join the corners of a face, so the third is needed only where those two are cut.
        joined = [
            (first, second, (a == b) & (a != 0)),
            (second, third, (b == c) & (b != 0)),
            (third, first, (c == a) & (c != 0) & (a != b)),
        ]
        starts = np.concatenate([start[same] for start, _, same in joined])
        ends = np.concatenate([end[same] for _, end, same in joined])
        graph = sparse.coo_array((np.ones(len(starts), bool), (starts, ends)), (len(self), len(self)))
        return connected_components(graph, directed=False)[1]

    def nearest_along(self, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each point, the nearest point along the edges that is `known` (W,), and the distance to it.

        A known point is its own nearest. So is a point on an island with no known point, at an infinite distance.
        """
        nearest, distances = np.arange(len(self)), np.where(known, 0, np.inf)
        a, b, c = known.take(self.faces).T
        used, faces = np.unique(self.faces[~(a & b & c)], return_inverse=True)
        sources = np.flatnonzero(known[used])
        if len(sources):
            faces, points = faces.reshape(-1, 3), self.points[used]
            edges = (faces.ravel().astype(np.int32), faces[:, [1, 2, 0]].ravel().astype(np.int32))
            graph = sparse.csr_array((np.ones(faces.size), edges), (len(used), len(used)))
            graph.data = lengths(points[graph.tocoo().row] - points[graph.indices]).astype(np.float64)
            distances[used], _, found = dijkstra(graph, False, sources, return_predecessors=True, min_only=True)
            nearest[used[found >= 0]] = used[found[found >= 0]]
        return nearest, distances


def nearest_vertices(vertices: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """(Q,) the index of the vertex nearest to each query, at no cost where the two are the same array of points."""
    if np.array_equal(vertices, queries):
        return np.arange(len(queries))
    return kd_tree(vertices).query(queries)[1]
