"""Carrying the network's probabilities from the cloud's points to every vertex."""

import numpy as np
from scipy import sparse

from .cloud import Cloud
from .coherence import by_island, cell_purity, is_garment, is_skin
from .dense_upsampling import by_cells
from .labels import FINE, SKIN_OF_REGION
from .mesh import islands, weighted_rows
from .neighbours import kd_tree, nearest_three
from .probabilities import PARTS, REGIONS, VertexProbabilities, to_samples
from .sampling import grouped, morton_codes
from .visibility import OuterSurface
from .welded import WeldedMesh

_DENSE = 200_000  # welded vertices; a denser mesh has several to each surface sample


def _by_distance(points: np.ndarray, surface: OuterSurface, values: np.ndarray) -> VertexProbabilities:
    """From the three nearest samples."""
    near, weights = nearest_three(kd_tree(surface.points), points)
    return VertexProbabilities(values, np.arange(len(points)), weighted_rows(near, weights, len(values)))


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
        values[:, PARTS] = by_island(values[:, PARTS], on, purity**2 * surface.exposure)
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
    parts = result[source[hidden], PARTS]
    result[hidden, PARTS] = parts
    skin = np.concatenate([hidden[is_skin(parts)], np.flatnonzero(buried[island] & is_garment(result[:, PARTS]))])
    result[skin, PARTS] = result[skin, REGIONS] @ np.eye(len(FINE), dtype=np.float32)[SKIN_OF_REGION]
    return VertexProbabilities(result, mesh.welded)


def to_vertices(
    points: np.ndarray, faces: np.ndarray, surface: OuterSurface, cloud: Cloud, values: np.ndarray
) -> VertexProbabilities:
    """Probabilities on the cloud's points, carried to the vertices `points`, which are in the surface's frame."""
    dense = (len(faces) // 2 or len(points)) > _DENSE
    if dense and (surface.hidden < 0.05 or not len(faces)):
        return by_cells(points, surface, cloud, values)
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
