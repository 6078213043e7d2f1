"""Triangle meshes as arrays: vertices (V, 3) and faces (F, 3)."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors along the last axis scaled to length 1. Zero vectors stay zero."""
    return vectors / np.maximum(lengths(vectors), 1e-30)[..., None]


def lengths(vectors: np.ndarray) -> np.ndarray:
    """The lengths of vectors along the last axis."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def squared_lengths(columns: np.ndarray) -> np.ndarray:
    """The squared lengths of vectors along the first axis."""
    return np.einsum("c...,c...->...", columns, columns)


def blocks(count: int) -> list[slice]:
    """Stretches of a long array that are short enough to stay in the cache."""
    return [slice(start, start + (1 << 15)) for start in range(0, count, 1 << 15)]


def product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, in pieces too small to wake BLAS's threads, which would spin on and slow all that follows."""
    result = np.empty_like(rows, np.result_type(rows, matrix), shape=(len(rows), matrix.shape[1]))
    step = (1 << 18) // matrix.size
    for start in range(0, len(rows), step):
        np.matmul(rows[start : start + step], matrix, out=result[start : start + step])
    return result


def as_columns(points: np.ndarray, origin: np.ndarray, scale: float = 1) -> np.ndarray:
    """(3, N) float32: the points less `origin`, times `scale`. They are rounded last, so far ones keep their detail."""
    columns = np.empty(points.shape[::-1], np.float32)
    for block in blocks(len(points)):
        columns[:, block] = np.subtract(points[block].T, origin[:, None], order="C") * scale
    return columns


def face_corners(columns: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(3 axes, 3 corners, F) from the vertices as contiguous columns (3, V): the layout that numpy is quickest in."""
    return columns.take(faces.T, axis=1, mode="wrap")  # Of the modes, this checks the indices fastest.


def cross_products(corners: np.ndarray) -> tuple[np.ndarray, ...]:
    """The x, y and z of twice each face's area vector, from its `face_corners`."""
    (ux, vx), (uy, vy), (uz, vz) = corners[:, 1:] - corners[:, :1]
    return uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx


def corner_areas(corners: np.ndarray) -> np.ndarray:
    """(F,) the area of each face, from its `face_corners`."""
    x, y, z = cross_products(corners)
    return np.sqrt(x * x + y * y + z * z) / 2


def area_vectors(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(F, 3) the normal of each face, times its area."""
    result, columns = np.empty(faces.shape, vertices.dtype), vertices.T.copy()
    for block in blocks(len(faces)):
        result[block] = np.column_stack(cross_products(face_corners(columns, faces[block]).astype(float))) / 2
    return result


def face_areas(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(F,) in double precision."""
    result, columns = np.empty(len(faces)), vertices.T.copy()
    for block in blocks(len(faces)):
        result[block] = corner_areas(face_corners(columns, faces[block]).astype(float))
    return result


def distinct_faces(columns: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The faces, less those with their corners where an earlier one has them. `columns` (3, V) are float32."""
    keys = np.zeros(columns.shape[1], np.uint64)
    for values in columns:
        keys = (keys ^ values.view(np.uint32)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    a, b, c = keys.take(faces).T
    first = np.zeros(len(faces), bool)
    first[np.unique(a + b + c, return_index=True)[1]] = True
    return faces.compress(first, axis=0)


def sum_by(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count, C) the sum of the rows of `values` (N, C) within each of `groups` (N,)."""
    rows = len(groups)
    return sparse.csc_array((np.ones(rows, values.dtype), groups, np.arange(rows + 1)), (count, rows)) @ values


def weighted_rows(columns: np.ndarray, weights: np.ndarray, width: int) -> sparse.csr_array:
    """The (N, width) matrix whose rows hold `weights` (N, K) at `columns` (N, K)."""
    rows, each = columns.shape
    return sparse.csr_array(
        (weights.astype(np.float32).ravel(), columns.ravel(), np.arange(rows + 1) * each), (rows, width)
    )


def vertex_areas(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(V,) a third of the area of the faces around each vertex."""
    return np.bincount(faces.ravel(), np.repeat(face_areas(vertices, faces) / 3, 3), len(vertices))


def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(V, 3) unit normals, weighted by area, on the side that the faces' winding gives."""
    vectors = area_vectors(vertices, faces)
    return unit(sum(sum_by(corner, vectors, len(vertices)) for corner in faces.T))  # type: ignore[arg-type]


def weld(vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join vertices at one position, to about a millionth of the mesh's size.

    Returns `kept` (W,), one original vertex for each position, and `welded` (V,), each vertex's place in `kept`. The
    welded mesh is `vertices[kept], welded[faces]`, and values on it go back as `values[welded]`.
    """
    low = vertices.min(axis=0)
    scale = (1 << 20) / (float((vertices.max(axis=0) - low).max()) or 1.0)
    keys = np.zeros(len(vertices), np.int64)
    for axis in range(3):
        keys = keys << 21 | np.rint((vertices[:, axis] - low[axis]) * scale).astype(np.int64)
    positions, welded = np.unique(keys, return_inverse=True)
    kept = np.empty(len(positions), np.intp)
    kept[welded] = np.arange(len(vertices))
    return kept, welded


def adjacency(faces: np.ndarray, count: int) -> sparse.csr_array:
    """(count, count) float32, symmetric: 1 where an edge joins two vertices."""
    starts, ends = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    edges = sparse.csr_array((np.ones(len(starts), np.float32), (starts, ends)), (count, count))
    edges = edges + edges.T
    edges.data[:] = 1
    return edges


def neighbour_mean(faces: np.ndarray, count: int) -> sparse.csr_array:
    """(count, count) the matrix that replaces each vertex's value by the mean over itself and its neighbours."""
    matrix = adjacency(faces, count) + sparse.eye_array(count, dtype=np.float32, format="csr")
    sizes = np.diff(matrix.indptr)
    matrix.data[:] = np.repeat(1 / sizes, sizes)
    return matrix


def islands(faces: np.ndarray, count: int) -> np.ndarray:
    """(count,) the connected piece of each vertex, numbered from 0. Weld first."""
    # Each vertex follows its lowest neighbour to a root, which leaves a far smaller graph to search.
    parent = np.arange(count)
    for block in blocks(len(faces)):
        corners = faces[block].T.astype(np.intp, order="C")
        np.minimum.at(parent, corners.ravel(), np.tile(corners.min(axis=0), 3))
    while ((higher := parent.take(parent)) != parent).any():
        parent = higher
    is_root = parent == np.arange(count)
    tree = (is_root.cumsum(dtype=np.int32) - 1).take(parent)
    a, b, c = tree.take(faces.T)
    across = np.flatnonzero((a != b) | (a != c))
    ends = np.tile(a[across], 2), np.concatenate([b[across], c[across]])
    edges = sparse.coo_array((np.ones(2 * len(across), bool), ends), (is_root.sum(),) * 2)
    return connected_components(edges, directed=False)[1].take(tree)
