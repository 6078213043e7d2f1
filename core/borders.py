"""The borders between parts: smoothing them, and deciding the faces and new vertices that lie on them."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from .labels import MISSING
from .mesh import lengths, neighbour_mean, sum_by
from .weights import body_height
from .welded import WeldedMesh, nearest_vertices


def smooth_borders(surface: WeldedMesh, labels: np.ndarray, width: float) -> np.ndarray:
    """(V,) labels without the teeth and specks that are narrower than about `width` body heights, or than an edge."""
    own = labels[surface.kept]
    corners = own.take(surface.faces)
    mixed = surface.faces[(corners != corners[:, :1]).any(axis=1)]
    if not len(mixed):
        return labels
    edge = float(np.median(lengths(surface.points[mixed[:, 0]] - surface.points[mixed[:, 1]])))
    present = np.bincount(own) > 0
    columns = (np.cumsum(present) - 1)[own]
    votes = np.eye(present.sum(), dtype=np.float32).take(columns, axis=0)
    height = body_height(surface)
    votes = _blurred(votes, surface.points, surface.faces, max(edge, 1e-5 * height), width * height)
    votes[np.arange(len(own)), columns] *= 1.01  # A tie changes nothing.
    result = np.flatnonzero(present).astype(np.uint8)[votes.argmax(axis=1)]
    return np.where((result != own)[surface.welded], result[surface.welded], labels)


def _blurred(values: np.ndarray, points: np.ndarray, faces: np.ndarray, edge: float, width: float) -> np.ndarray:
    """Values by point, averaged along the surface over about `width`, where edges are about `edge` long.

    That takes (width / edge) squared rounds of averaging with neighbours, so a fine mesh has most of it done on a
    coarser one, and the time stays linear.
    """
    mean, rounds = neighbour_mean(faces, len(points)), max(int((width / edge) ** 2), 2)
    if rounds > 30:
        cells = (np.floor(points / (3 * edge)).astype(np.int64) & 1023) @ (1, 1 << 10, 1 << 20)
        within = mean.copy()
        within.data[np.repeat(cells, np.diff(mean.indptr)) != cells.take(mean.indices)] = 0
        within.eliminate_zeros()
        count, group = connected_components(within, directed=False)  # Layers that share a cell stay apart.
        sizes, coarse = np.bincount(group).astype(np.float32)[:, None], group.take(faces)
        coarse = coarse[(coarse[:, 0] != coarse[:, 1]) | (coarse[:, 0] != coarse[:, 2])]
        values, points = (sum_by(group, array, count) / sizes for array in (values, points))
        values, rounds = _blurred(values, points, coarse, 2.5 * edge, width).take(group, axis=0), 5
    for _ in range(rounds):
        values = mean @ values
    return values


def face_labels(corner_labels: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(F,) the commonest label among each face's corners (L,), where the faces' first corners are `starts` (F,)."""
    best, most = np.full(len(starts), MISSING, np.uint8), np.zeros(len(starts), np.int32)
    for label in np.flatnonzero(np.bincount(corner_labels)[:MISSING]):
        counts = np.add.reduceat(corner_labels == label, starts, dtype=np.int32)
        best[counts > most] = label
        np.maximum(most, counts, out=most)
    return best


def nearest_known(vertices: np.ndarray, faces: np.ndarray, known: np.ndarray) -> np.ndarray:
    """(V,) the nearest `known` vertex to each: along the surface, or through the air from a piece that has none."""
    result = np.arange(len(vertices))
    if len(faces):
        surface = WeldedMesh(vertices, faces)
        sources = np.full(len(surface), -1)
        sources[surface.welded[known]] = result[known]
        result = np.where(known, result, sources[surface.nearest_along(sources >= 0)[0]][surface.welded])
    if (lost := (result < 0) | ~known[result]).any():
        result[lost] = np.flatnonzero(known)[nearest_vertices(vertices[known], vertices[lost])]
    return result
