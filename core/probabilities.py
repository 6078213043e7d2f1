"""The network's probabilities, on the surface's samples and on the vertices."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .cloud import Cloud
from .labels import BODY, FINE, LabelSet
from .mesh import product, squared_lengths, unit, weighted_rows
from .visibility import OuterSurface

NEAR = 6  # points of the cloud that a sample takes its values from
PARTS, REGIONS = slice(len(FINE)), slice(len(FINE), None)


@dataclass
class VertexProbabilities:
    """Vertices at one position, or close together and far from any border, share a node."""

    values: np.ndarray  # (rows, fine classes + body regions)
    node: np.ndarray  # (V,)
    mixes: sparse.csr_array | None = None  # (nodes, rows), unless each node is a row

    def of_nodes(self, labels: LabelSet) -> np.ndarray:
        """(nodes, C) in a label set. Background gets none."""
        parts, regions = self.values[:, PARTS], self.values[:, REGIONS]
        values = regions.copy() if labels is BODY else product(parts, labels.merge_matrix)
        values[:, 0] = 0
        return values if self.mixes is None else self.mixes @ values

    def best(self, labels: LabelSet) -> tuple[np.ndarray, np.ndarray]:
        """(V,) twice: the likeliest class, and its probability."""
        values = self.of_nodes(labels)
        ids = np.maximum(values.argmax(axis=1), 1)
        confidence = np.minimum(values.take(ids + np.arange(0, values.size, len(labels))), 1)
        return ids.astype(np.uint8).take(self.node, mode="wrap"), confidence.take(self.node, mode="wrap")


def to_samples(cloud: Cloud, surface: OuterSurface, values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """Values (points, C) interpolated on the surface samples, or those `among`, from nearby points that face their way.

    That keeps a hand's label off the thigh that it touches, and makes borders follow creases.
    """
    which = slice(None) if among is None else among
    near = cloud.graph["near0"][:, :NEAR].take(cloud.cell[which], axis=0)
    offsets = cloud.points.T.take(near.T, axis=1) - surface.points[which].T.copy()[:, None]
    agreement = np.einsum("ckn,cn->kn", unit(cloud.normals).T.take(near.T, axis=1), surface.normals[which].T.copy())
    squares = squared_lengths(offsets) * (len(cloud.points) / surface.area)  # in points' spacings
    weights = np.exp(np.maximum(2 * agreement - 2.5 * squares, -60))
    return weighted_rows(near, (weights / weights.sum(axis=0)).T, len(values)) @ values
