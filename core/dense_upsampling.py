"""Upsampling for a dense single layer or point cloud, in which only the vertices near a border need a search."""

import numpy as np
from scipy import sparse

from .cloud import Cloud
from .mesh import blocks, squared_lengths, weighted_rows
from .neighbours import kd_tree, nearest
from .probabilities import NEAR, PARTS, REGIONS, VertexProbabilities, to_samples
from .sampling import grouped, morton_codes
from .visibility import OuterSurface


def _winners(values: np.ndarray) -> np.ndarray:
    """(N,) one number for each row's likeliest class and region."""
    return values[:, PARTS].argmax(axis=1) * 256 + values[:, REGIONS].argmax(axis=1)


def _sites(cloud: Cloud, surface: OuterSurface, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fewer places than the samples, the values there, and the site of each sample.

    A point of the cloud whose neighbours all agree with it stands for its samples. The other samples are sites too.
    """
    winners = _winners(values)
    calm = (winners[cloud.graph["near0"][:, :NEAR]] == winners[:, None]).all(axis=1)
    others = np.flatnonzero(~calm[cloud.cell])
    site = (calm.cumsum() - 1)[cloud.cell]
    site[others] = calm.sum() + np.arange(len(others))
    places = np.vstack([cloud.points[calm], surface.points[others]])
    return places, np.vstack([values[calm], to_samples(cloud, surface, values, others)]), site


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
    weights = 1 / (squared_lengths(offsets) + 1e-7)
    return weighted_rows(near, (weights / weights.sum(axis=0)).T, len(places))


def by_cells(points: np.ndarray, surface: OuterSurface, cloud: Cloud, values: np.ndarray) -> VertexProbabilities:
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
    return VertexProbabilities(values, node, sparse.vstack([means, weights]))
