"""Labels as vertex weights: hard, or blended across the borders between parts."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from .labels import MISSING
from .mesh import adjacency, islands, lengths
from .welded import WeldedMesh

FULL = 255  # Weights are whole 255ths: Blender sets one weight a call, so few distinct values means few calls.
INFLUENCES = 4  # What game engines allow a vertex.
_REACH = 0.025  # How far a blend goes on each side of a border, in body heights.


class Weights(NamedTuple):
    """Column 0 is each vertex's own label, and no other column weighs more. Each row of `levels` sums to FULL."""

    ids: np.ndarray  # (V, K) uint8; MISSING where unused
    levels: np.ndarray  # (V, K) uint8

    def take(self, rows: np.ndarray | slice) -> "Weights":
        return Weights(self.ids[rows], self.levels[rows])


def hard_weights(labels: np.ndarray) -> Weights:
    """Each vertex wholly in its own part."""
    return Weights(labels[:, None], np.full((len(labels), 1), FULL, np.uint8))


def body_height(surface: WeldedMesh) -> float:
    """About the person's height, however they lie and whatever stray vertices there are."""
    offsets = surface.points - np.average(surface.points, axis=0, weights=surface.areas)
    return 3.6 * float(np.sqrt(np.average(lengths(offsets) ** 2, weights=surface.areas)))


def smooth_weights(
    surface: WeldedMesh, labels: np.ndarray, reach: np.ndarray | None = None, blends: np.ndarray | None = None
) -> Weights:
    """Weights for the caller's vertices that fade with the distance along the surface from each part's border.

    `reach` (256,) is how far each part's fade goes on each side, and `blends` (256, 256) says which parts may share
    a vertex. Vertices at one position get the same weights, so seams stay shut, and the tessellation does not matter.
    """
    own, count = labels[surface.kept], len(surface)
    reach = np.full(256, _REACH * body_height(surface)) if reach is None else reach
    blends = np.ones((256, 256), bool) if blends is None else blends.copy()
    blends[MISSING] = blends[:, MISSING] = False
    graph, parts = _border_graph(surface, own, blends, reach.max())

    ids = np.full((count, INFLUENCES), MISSING, np.uint8)
    shares = np.zeros((count, INFLUENCES), np.float32)
    ids[:, 0], shares[:, 0] = own, 1
    for part in parts:
        distances = dijkstra(graph, indices=count + part, limit=reach[part])[:count]
        near = np.flatnonzero(distances < reach[part])
        rise = 0.5 + 0.5 * np.sin(distances[near] * (np.pi / 2 / reach[part]))
        inside = own[near] == part
        shares[near[inside], 0] = rise[inside]
        outside = ~inside & blends[part, own[near]]
        rows, share = near[outside], 1 - rise[outside]
        columns = 1 + shares[rows, 1:].argmin(axis=1)
        stronger = share > shares[rows, columns]
        cells = rows[stronger], columns[stronger]
        ids[cells], shares[cells] = part, share[stronger]
    levels = (shares * (FULL / shares.sum(axis=1, keepdims=True))).astype(np.uint8)
    levels[:, 0] = FULL - levels[:, 1:].sum(axis=1)
    ids[levels == 0] = MISSING
    return Weights(ids, levels).take(surface.welded)


def _border_graph(
    surface: WeldedMesh, labels: np.ndarray, blends: np.ndarray, reach: float
) -> tuple[sparse.csr_array, list[int]]:
    """Edge lengths, with a node W + p for each part p that leads to the middle of its border edges; and those parts."""
    count = len(surface)
    edges = adjacency(surface.faces, count).tocoo()
    crossing = np.flatnonzero(labels[edges.row] != labels[edges.col])
    crossing = crossing[blends[labels[edges.row[crossing]], labels[edges.col[crossing]]]]
    starts, ends = np.concatenate([edges.coords, _bridges(surface, reach / 4)], axis=1)
    spans = lengths(surface.points.take(starts, axis=0) - surface.points.take(ends, axis=0))

    crossing = np.tile(crossing[spans[crossing].argsort()], 2)
    parts = labels[starts[crossing]].astype(np.intp)
    targets = np.concatenate([np.split(starts[crossing], 2)[0], np.split(ends[crossing], 2)[0]])
    _, shortest = np.unique(parts * count + targets, return_index=True)  # A sparse array would add up repeats.
    spans = np.concatenate([spans, spans[crossing[shortest]] / 2], dtype=np.float64)
    starts = np.concatenate([starts, count + parts[shortest]]).astype(np.int32)
    ends = np.concatenate([ends, targets[shortest]]).astype(np.int32)
    return sparse.csr_array((spans, (starts, ends)), (count + 256, count + 256)), np.unique(parts).tolist()


def _bridges(surface: WeldedMesh, gap: float) -> np.ndarray:
    """(2, N) links, both ways, between separate pieces that lie close, so that a button bends with its shirt."""
    pieces = islands(surface.faces, len(surface))
    if not pieces.any():
        return np.empty((2, 0), np.int32)
    # One point for each piece in each cell, or a dense piece would be all of its own neighbours.
    keys = pieces.astype(np.int64)
    for cells in np.floor(surface.points / gap).astype(np.int64).T:
        keys = keys << 12 | cells & 4095
    chosen = np.unique(keys, return_index=True)[1]
    points = surface.points[chosen]
    distances, found = KDTree(points).query(points, 8, distance_upper_bound=2 * gap)
    rows, columns = np.nonzero(np.isfinite(distances))
    links = np.stack([chosen[rows], chosen[found[rows, columns]]])
    links = links[:, pieces[links[0]] != pieces[links[1]]]
    return np.unique(np.concatenate([links, links[::-1]], axis=1), axis=1)
