"""Deciding whether a labels file belongs to a mesh, and which of its rows goes with each vertex."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from .errors import HumansegError
from .labels_file import LabelsFile
from .mesh import lengths

_SAMPLE = 20_000


def matching_rows(labelled: LabelsFile, shapes: Sequence[np.ndarray], names: Sequence[str]) -> np.ndarray:
    """(V,) the file's row for each vertex of the objects `names`, which have any of these `shapes` (V, 3).

    The same vertices in the same order match in any frame, unit and pose. Failing that, as when an exporter has split
    seams, each vertex must lie on one of the file's, with Z or Y up.
    """
    count = len(shapes[0])
    if count == len(labelled.labels):
        for rows in _orders(labelled, names):
            if any(_same_edges(labelled, shape[rows.argsort()]) for shape in shapes):
                return rows
    tree = KDTree(labelled.vertices, balanced_tree=False)
    for shape in shapes:
        near = 1e-4 * np.ptp(shape, axis=0).max()
        for points in (shape, shape[:, [0, 2, 1]] * (1, 1, -1)):
            if np.isfinite(tree.query(points[:: 1 + count // _SAMPLE], distance_upper_bound=near)[0]).all():
                distances, rows = tree.query(points, distance_upper_bound=near)
                if np.isfinite(distances).all():
                    return rows
    if count == len(labelled.labels):
        raise HumansegError("these labels are for another mesh, with as many vertices but a different shape")
    raise HumansegError(f"these labels are for another mesh: it has {len(labelled.labels):,} vertices, not {count:,}")


def _orders(labelled: LabelsFile, names: Sequence[str]) -> Iterator[np.ndarray]:
    rows = np.arange(len(labelled.labels))
    if sorted(names) == sorted(labelled.object_names):
        blocks = dict(zip(labelled.object_names, np.split(rows, labelled.object_offsets[1:])))
        yield np.concatenate([blocks[name] for name in names])
    yield rows


def _same_edges(labelled: LabelsFile, vertices: np.ndarray) -> bool:
    """Whether the file's edges are as long on these vertices. A pose stretches a few; another body, nearly all."""
    first = np.arange(len(vertices) - 1)
    edges = labelled.faces[:, :2] if len(labelled.faces) else np.column_stack([first, first + 1])
    starts, ends = edges[:: 1 + len(edges) // _SAMPLE].T
    theirs, ours = (lengths(points[starts] - points[ends]) for points in (labelled.vertices, vertices))
    if not (theirs > 0).any():
        return False
    ratios = ours[theirs > 0] / theirs[theirs > 0]
    scale = np.median(ratios)
    typical, worst = np.quantile(np.abs(ratios - scale), (0.5, 0.97))
    return bool(typical < 0.01 * scale and worst < 0.6 * scale)
