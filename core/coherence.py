"""Decisions for a whole piece: after welding, a separate island is usually one garment, or all skin."""

import numpy as np

from .labels import FINE, SKIN_OF_REGION
from .mesh import sum_by

_SKIN = [*SKIN_OF_REGION[1:], FINE.id("lip")]
_GARMENTS = [FINE.id(name) for name in ("top", "dress", "coat", "pants", "skirt")]
# (fine classes, materials): a class and its other side are one material, and so is all skin.
_MATERIALS = np.eye(len(FINE), dtype=np.float32)[
    [_SKIN[0] if label in _SKIN else min(label, FINE.mirror[label]) for label in range(len(FINE))]
]
_FUSED = 0.7  # An island with more of the surface than this is a scan, or a character in one piece.
_SURE, _PRESENT = 0.95, 0.03  # A material that is this likely on this share of an island is really there.


def is_skin(parts: np.ndarray) -> np.ndarray:
    """(N,) for probabilities of the fine classes."""
    return parts @ _MATERIALS[:, _SKIN[0]] > 0.5


def is_garment(parts: np.ndarray) -> np.ndarray:
    """(N,) likewise."""
    return parts[:, _GARMENTS].sum(axis=1) > 0.5


def cell_purity(cell: np.ndarray, island: np.ndarray) -> np.ndarray:
    """(samples,) the share of each sample's cell that lies on its own island."""
    _, pair, sizes = np.unique(cell * (island.max() + 1) + island, return_inverse=True, return_counts=True)
    return (sizes[pair] / np.bincount(cell)[cell]).astype(np.float32)


def by_island(parts: np.ndarray, island: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Probabilities (samples, fine classes) in which each island's main material wins wherever there is doubt."""
    materials, count = parts @ _MATERIALS, island.max() + 1
    totals = np.bincount(island, weights)[:, None] + 1e-9
    share, sure = (sum_by(island, each * weights[:, None], count) / totals for each in (materials, materials > _SURE))
    prior = np.minimum(np.maximum(share / _FUSED, sure / _PRESENT) + 1e-3, 1) ** 2 @ _MATERIALS.T
    prior[np.bincount(island) > _FUSED * len(island)] = 1
    parts = parts * prior.astype(np.float32).take(island, axis=0)
    return parts / parts.sum(axis=1, keepdims=True)
