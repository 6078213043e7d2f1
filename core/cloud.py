"""The networks' input: points that each sum up a small cell of the surface, and their neighbours at each level."""

from dataclasses import dataclass

import numpy as np

from .mesh import unit, weighted_rows
from .neighbours import kd_tree, nearest
from .sampling import windowed_fps
from .seeds import spread_seeds
from .surface import SAMPLES
from .visibility import OuterSurface

# A point's features: position (3), mean normal (3), spread of the normals (6), curvature (6), and scalars (6).
FEATURES = 24
_I, _J = np.triu_indices(3)
_DIAGONAL = _I == _J


@dataclass(frozen=True)
class CloudShape:
    """How many points a network takes, and each level's number of neighbours. A level has a quarter of the last."""

    points: int = 4096
    neighbours: tuple[int, ...] = (8, 16, 16, 16)
    farthest: bool = False  # whether the points are picked by the paper's windowed farthest point sampling

    @property
    def samples(self) -> int:
        """How many surface samples the points are chosen from."""
        return max(SAMPLES, 4 * self.points)

    @property
    def sizes(self) -> list[int]:
        return [self.points // 4**level for level in range(len(self.neighbours))]


@dataclass
class Cloud:
    """The points are ordered so that each level is a prefix of the one before."""

    features: np.ndarray  # (N, FEATURES) float32
    graph: dict[str, np.ndarray]  # near{l}: within level l; down{l}: from l into l - 1; up{l}: from l - 1 into l
    cell: np.ndarray  # (samples,) the point that each surface sample belongs to

    @property
    def points(self) -> np.ndarray:
        return self.features[:, :3]

    @property
    def normals(self) -> np.ndarray:
        return self.features[:, 3:6]


def feature_transform(matrix: np.ndarray) -> np.ndarray:
    """(FEATURES, FEATURES): features times this are those of the surface turned or mirrored by a 3x3 matrix."""
    products = matrix[_I][:, _I] * matrix[_J][:, _J] + matrix[_I][:, _J] * matrix[_J][:, _I] * ~_DIAGONAL
    result = np.eye(FEATURES, dtype=np.float32)
    result[:3, :3] = result[3:6, 3:6] = matrix.T
    result[6:12, 6:12] = result[12:18, 12:18] = products.T
    return result


def _cell_features(surface: OuterSurface, seeds: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """Hems, folds and facets are finer than the points' spacing, so each point reports how its cell's normals vary."""
    sizes = np.maximum(np.bincount(cell, surface.areas, len(seeds)), surface.areas.min()).astype(np.float32)[:, None]
    shares = weighted_rows(cell[:, None], surface.areas[:, None] / sizes.take(cell, axis=0), len(seeds)).T

    def mean(values: np.ndarray) -> np.ndarray:
        return shares @ values

    origins = surface.points[seeds]
    points, normals = origins + mean(surface.points - origins.take(cell, axis=0)), mean(surface.normals)
    offsets = (surface.points - points.take(cell, axis=0)) * 100  # centimetres
    turns = surface.normals - normals.take(cell, axis=0)
    heights = np.einsum("ij,ij->i", offsets, unit(normals).take(cell, axis=0))
    turn_i, turn_j = turns[:, _I], turns[:, _J]
    spread = mean(turn_i * turn_j)
    reach = mean(np.einsum("ij,ij->i", offsets, offsets)[:, None]) + 0.05
    bend = mean(offsets[:, _I] * turn_j + offsets[:, _J] * turn_i) / reach
    variance = spread[:, _DIAGONAL].sum(axis=1, keepdims=True)
    bend_squared = (bend**2 * (2 - _DIAGONAL)).sum(axis=1, keepdims=True)
    roughness = np.maximum(variance - bend_squared * reach / 2, 0)  # What an even curvature does not explain.
    scalars = [
        (mean(surface.exposure[:, None]) - 0.7) * 4,
        np.log(variance + 5e-4) / 2 + 2,
        np.log(roughness + 5e-4) / 2 + 2.5,
        np.log(mean(heights[:, None] ** 2) + 1e-4) / 2 + 3,
        np.arcsinh(bend[:, _DIAGONAL].sum(axis=1, keepdims=True) * 8),
        np.log(sizes / sizes.mean()),
    ]
    tensors = [spread * 5 / np.sqrt(variance + 0.003), bend * 3 / (bend_squared + 0.002) ** 0.25]
    return np.concatenate([points, normals, *tensors, *scalars], axis=1, dtype=np.float32)


def _picks(surface: OuterSurface, among: np.ndarray, count: int, farthest: bool) -> np.ndarray:
    """The places in `among` of up to `count` evenly spread samples."""
    points, count = surface.points.take(among, axis=0), min(count, len(among))
    if farthest:
        return windowed_fps(points, count, 1500)
    return spread_seeds(points, surface.ranks.take(among), surface.area, count)


def make_cloud(surface: OuterSurface, shape: CloudShape, seeds: np.ndarray | None = None) -> Cloud:
    """The cloud of a surface. `seeds` are the samples at the cells' centres, if not evenly spread ones."""
    if seeds is None:
        seeds = np.resize(_picks(surface, np.arange(len(surface.points)), shape.points, shape.farthest), shape.points)
    for size, fewer in zip(shape.sizes, shape.sizes[1:]):
        first = _picks(surface, seeds[:size], fewer, shape.farthest)
        seeds[:size] = np.concatenate([seeds[first], np.delete(seeds[:size], first)])
    # On a lattice many samples lie midway between two seeds. A nudge to each seed decides those, and not rounding.
    nudged = surface.points[seeds] * (1 + 0.004 * surface.ranks[seeds, None])
    cell = nearest(kd_tree(nudged), surface.points)[1]
    features = _cell_features(surface, seeds, cell)

    graph = {}
    trees = [kd_tree(features[:size, :3]) for size in shape.sizes]
    for level, (tree, neighbours) in enumerate(zip(trees, shape.neighbours)):
        graph[f"near{level}"] = nearest(tree, tree.data, neighbours)[1]
        if level:
            graph[f"down{level}"] = nearest(trees[level - 1], tree.data, neighbours)[1]
            graph[f"up{level}"] = nearest(tree, trees[level - 1].data, 3)[1]
    return Cloud(features, graph, cell)
