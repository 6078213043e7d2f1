"""The borders between parts: smoothing them, and deciding the faces and new vertices that lie on them."""

import numpy as np

from .labels import MISSING
from .mesh import lengths, neighbour_mean
from .weights import body_height
from .welded import WeldedMesh, nearest_vertices


def smooth_borders(surface: WeldedMesh, labels: np.ndarray, width: float) -> np.ndarray:
    """(V,) labels without the teeth and specks that are narrower than about `width` body heights, or than an edge."""
    own = labels[surface.kept]
    corners = own.take(surface.faces)
    mixed = surface.faces[(corners != corners[:, :1]).any(axis=1)]
    if not len(mixed):
        return labels
    edge = np.median(lengths(surface.points[mixed[:, 0]] - surface.points[mixed[:, 1]]))
    rounds = int(np.clip((width * body_height(surface) / max(edge, 1e-30)) ** 2, 2, 200))
    mean = neighbour_mean(surface.faces, len(surface))
    band = np.zeros(len(surface), np.float32)
    band[mixed] = 1
    for _ in range(round(1.5 * rounds**0.5)):
        band = np.sign(mean @ band)
    rows = np.flatnonzero(band)
    mean = mean[rows][:, rows]
    parts, columns = np.unique(own[rows], return_inverse=True)
    votes = np.eye(len(parts), dtype=np.float32)[columns]
    for _ in range(rounds):
        votes = mean @ votes
    votes[np.arange(len(rows)), columns] *= 1.01  # A tie changes nothing.
    result = own.copy()
    result[rows] = parts[votes.argmax(axis=1)]
    return np.where((result != own)[surface.welded], result[surface.welded], labels)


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
