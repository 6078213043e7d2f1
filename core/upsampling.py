"""Carrying the network's probabilities from the cloud's points to every vertex."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .cloud import Cloud
from .coherence import by_island, cell_purity, is_garment, is_skin
from .labels import BODY, FINE, SKIN_OF_REGION, LabelSet
from .mesh import blocks, islands, product, unit, weighted_rows
from .neighbours import kd_tree, nearest, nearest_three
from .sampling import grouped, morton_codes
from .visibility import OuterSurface
from .welded import WeldedMesh

_DENSE = 200_000  # welded vertices; a denser mesh has several to each surface sample
_NEAR = 6  # points of the cloud that a sample takes its values from
_PARTS, _REGIONS = slice(len(FINE)), slice(len(FINE), None)


@dataclass
class VertexProbabilities:
    """Vertices at one position, or close together and far from any border, share a node."""

    values: np.ndarray  # (nodes, fine classes + body regions)
    node: np.ndarray  # (V,)

    def of_nodes(self, labels: LabelSet) -> np.ndarray:
        """(nodes, C) in a label set. Background gets none."""
        parts, regions = self.values[:, _PARTS], self.values[:, _REGIONS]
        values = regions.copy() if labels is BODY else product(parts, labels.merge_matrix)
        values[:, 0] = 0
        return values

    def best(self, labels: LabelSet) -> tuple[np.ndarray, np.ndarray]:
        """(V,) twice: the likeliest class, and its probability."""
        values = self.of_nodes(labels)[:, 1:]
        ids = values.argmax(axis=1)
        confidence = np.minimum(values[np.arange(len(ids)), ids], 1)
        return (ids + 1).astype(np.uint8).take(self.node), confidence.take(self.node)


def to_samples(cloud: Cloud, surface: OuterSurface, values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """Values (points, C) interpolated on the surface samples, or those `among`, from nearby points that face their way.

    That keeps a hand's label off the thigh that it touches, and makes borders follow creases.
    """
    which = slice(None) if among is None else among
    near = cloud.graph["near0"][:, :_NEAR].take(cloud.cell[which], axis=0)
    offsets = cloud.points.T.take(near.T, axis=1) - surface.points[which].T.copy()[:, None]
    agreement = np.einsum("ckn,cn->kn", unit(cloud.normals).T.take(near.T, axis=1), surface.normals[which].T.copy())
    squares = np.einsum("ckn,ckn->kn", offsets, offsets) * (len(cloud.points) / surface.area)  # in points' spacings
    weights = np.exp(np.maximum(2 * agreement - 2.5 * squares, -60))
    return weighted_rows(near, (weights / weights.sum(axis=0)).T, len(values)) @ values


def _winners(values: np.ndarray) -> np.ndarray:
    """(N,) one number for each row's likeliest class and region."""
    return values[:, _PARTS].argmax(axis=1) * 256 + values[:, _REGIONS].argmax(axis=1)


def _sites(cloud: Cloud, surface: OuterSurface, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fewer places than the samples, the values there, and the site of each sample.

    A point of the cloud whose neighbours all agree with it stands for its samples. The other samples are sites too.
    """
    winners = _winners(values)
    calm = (winners[cloud.graph["near0"][:, :_NEAR]] == winners[:, None]).all(axis=1)
    others = np.flatnonzero(~calm[cloud.cell])
    site = (calm.cumsum() - 1)[cloud.cell]
    site[others] = calm.sum() + np.arange(len(others))
    places = np.vstack([cloud.points[calm], surface.points[others]])
    return places, np.vstack([values[calm], to_samples(cloud, surface, values, others)]), site


def _by_distance(points: np.ndarray, surface: OuterSurface, values: np.ndarray) -> VertexProbabilities:
    """From the three nearest samples."""
    near, weights = nearest_three(kd_tree(surface.points), points)
    return VertexProbabilities(weighted_rows(near, weights, len(values)) @ values, np.arange(len(points)))


def _agreed(
    codes: np.ndarray, sample_codes: np.ndarray, group: np.ndarray, winners: np.ndarray, shift: int
) -> np.ndarray:
    """For each Morton code, a `group` of the samples in its cell, if it has some and their `winners` agree; else -1."""
    table, cells = np.zeros(1 << (30 - shift), np.int32), sample_codes >> shift
    np.maximum.at(table, cells, group + 1)
    winner = np.empty(group.max() + 2, winners.dtype)
    winner[group + 1] = winners
    table[cells[winners != winner[table.take(cells)]]] = 0
    found = np.empty(len(codes), np.intp)
    for block in blocks(len(codes)):
        found[block] = table.take(codes[block] >> shift, mode="wrap") - 1
    return found


def _site_weights(points: np.ndarray, codes: np.ndarray, places: np.ndarray) -> sparse.csr_array:
    """(points, places) by inverse square distance, to four places near the cell of 4 mm that each point is in."""
    members, cell = grouped(codes >> 3)
    near = nearest(kd_tree(places), points[members], 4, slack=0.5)[1].take(cell, axis=0)
    offsets = places.T.take(near.T, axis=1) - points.T[:, None]
    weights = 1 / (np.einsum("ckn,ckn->kn", offsets, offsets) + 1e-7)
    return weighted_rows(near, (weights / weights.sum(axis=0)).T, len(places))


def _by_cells(points: np.ndarray, surface: OuterSurface, cloud: Cloud, values: np.ndarray) -> VertexProbabilities:
    """From the samples in the same cell of 14 mm, where they agree. Elsewhere by distance, in cells of 2 mm.

    A cell that no sample fell in follows another in its cell of 28 mm, if the samples in that agree.
    """
    places, values, site = _sites(cloud, surface, values)
    bulk, winners = surface.points * 1.05, _winners(values)[site]
    codes, sample_codes = morton_codes(points, bulk), morton_codes(surface.points, bulk)
    _, cell = grouped(sample_codes >> 9)
    sizes = np.bincount(cell).astype(np.float32)
    means = sparse.csr_array((1 / sizes[cell], (cell, site)), (len(sizes), len(places)))
    node = _agreed(codes, sample_codes, cell, winners, 9)
    rest = np.flatnonzero(node < 0)
    node[rest] = wider = _agreed(codes.take(rest), sample_codes, cell, winners, 12)
    rest = rest[wider < 0]
    finer, finer_node = grouped(codes.take(rest))
    node[rest] = finer_node + len(sizes)
    weights = _site_weights(points[rest[finer]], codes[rest[finer]], places)
    return VertexProbabilities(sparse.vstack([means, weights]) @ values, node)


def _along_surface(
    mesh: WeldedMesh, island: np.ndarray, surface: OuterSurface, cell: np.ndarray, values: np.ndarray
) -> VertexProbabilities:
    """From the samples on each vertex's own faces; else from those nearby on its island; else along the island."""
    owner, points = mesh.welded[surface.vertex], surface.points
    on, exposed = island[owner], surface.exposure >= 0.3
    areas = np.bincount(island, mesh.areas) / surface.area
    buried = (areas > 0.005) & (np.bincount(on, exposed, len(areas)) < 0.05 * len(on) * areas)
    if on.any():
        # Where layers meet, a cell's label is that of the outer one, so it must not spread down the inner one.
        purity = cell_purity(cell, on)
        values[:, _PARTS] = by_island(values[:, _PARTS], on, purity**2 * surface.exposure)
        trusted = (purity >= 0.8) & exposed
        trusted |= (np.bincount(on, trusted) < 0.1 * np.bincount(on))[on]
        owner, points, values = owner[trusted], points[trusted], values[trusted]
    counts = np.bincount(owner, minlength=len(mesh))
    rest = np.flatnonzero(counts == 0)
    near, weights = nearest_three(kd_tree(points), mesh.points[rest] + mesh.origin)
    own = island[owner[near]] == island[rest, None]
    known = counts > 0
    known[rest] = own.any(axis=1)
    weights *= own | ~known[rest, None]
    weights /= weights.sum(axis=1, keepdims=True)
    shares = np.concatenate([1 / counts[owner], weights.ravel()], dtype=np.float32)
    places = np.concatenate([owner, rest.repeat(3)]), np.concatenate([np.arange(len(owner)), near.ravel()])
    result = sparse.csr_array((shares, places), (len(mesh), len(values))) @ values

    # A hidden layer is what it is where it shows, and a large one that never shows from under a garment is skin.
    # Hidden skin is that of the body region that it lies in.
    source, distances = mesh.nearest_along(known)
    hidden = np.flatnonzero(~known & np.isfinite(distances))
    parts = result[source[hidden], _PARTS]
    result[hidden, _PARTS] = parts
    skin = np.concatenate([hidden[is_skin(parts)], np.flatnonzero(buried[island] & is_garment(result[:, _PARTS]))])
    result[skin, _PARTS] = result[skin, _REGIONS] @ np.eye(len(FINE), dtype=np.float32)[SKIN_OF_REGION]
    return VertexProbabilities(result, mesh.welded)


def to_vertices(
    points: np.ndarray, faces: np.ndarray, surface: OuterSurface, cloud: Cloud, values: np.ndarray
) -> VertexProbabilities:
    """Probabilities on the cloud's points, carried to the vertices `points`, which are in the surface's frame."""
    dense = (len(faces) // 2 or len(points)) > _DENSE
    if dense and (surface.hidden < 0.05 or not len(faces)):
        return _by_cells(points, surface, cloud, values)
    values = to_samples(cloud, surface, values)
    if not len(faces):
        return _by_distance(points, surface, values)
    reach = 2 * np.abs(surface.points).max()  # Welding is to a share of the whole size, which strays must not set.
    mesh = WeldedMesh(points.clip(-reach, reach), faces)
    a, b, c = mesh.faces.T
    mesh.faces = mesh.faces.compress((a != b) & (b != c) & (c != a), axis=0)  # The others are lines, and join nothing.
    island = islands(mesh.faces, len(mesh))
    if dense:  # An island's vertices in one cell of 4 mm count as one.
        cells = morton_codes(mesh.points, surface.points * 1.05 - mesh.origin) >> 3
        members, group = grouped(island.astype(np.int64) << 27 | cells)
        mesh.merge(members, group)
        island = island[members]
    return _along_surface(mesh, island, surface, cloud.cell, values)
