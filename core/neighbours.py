"""Nearest neighbours by k-d tree."""

import sys

import numpy as np
from scipy.spatial import KDTree


def kd_tree(points: np.ndarray) -> KDTree:
    """A tree that is quick to build. Only a small one repays the tighter boxes of `compact_nodes`."""
    return KDTree(points, 16, balanced_tree=False, compact_nodes=len(points) < 5000)


def nearest(tree: KDTree, queries: np.ndarray, count: int = 1, slack: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """(Q, count) twice, or (Q,) for one: the distances to each query's nearest points, and their indices.

    With `slack`, a point may be that share farther than the true one, which is quicker to find.
    """
    # SciPy's workers are Python threads, which Blender does not support, and which a small job does not repay.
    alone = "bpy" in sys.modules or len(queries) * count < 10_000
    return tree.query(queries, count, eps=slack, workers=1 if alone else -1)


def nearest_three(tree: KDTree, queries: np.ndarray, slack: float = 0.5) -> tuple[np.ndarray, np.ndarray]:
    """(Q, 3) twice: each query's three nearest points, and their weights by inverse distance."""
    distances, near = nearest(tree, queries, 3, slack)
    weights = 1 / (distances + 1e-6).astype(np.float32)
    return near, weights / np.einsum("qk->q", weights)[:, None]
