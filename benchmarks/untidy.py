"""One surface as other files would hold it, and how much of it then keeps its label. The tests use these too."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

import humanseg
from humanseg.core.mesh import area_vectors, lengths, unit, vertex_areas, weld

Rng = np.random.Generator
Changed = tuple[np.ndarray, np.ndarray, np.ndarray | slice]  # vertices, faces, and where the clean vertices now are
Change = Callable[[Rng, np.ndarray, np.ndarray], Changed]


def turned_scaled_and_moved(rng: Rng, vertices: np.ndarray, faces: np.ndarray) -> Changed:
    return Rotation.random(random_state=rng).apply(vertices) * 10 ** rng.uniform(-2, 3) + 1e6, faces, slice(None)


def rounded(rng: Rng, vertices: np.ndarray, faces: np.ndarray) -> Changed:
    """In metres to six decimals, as Blender writes an OBJ."""
    vertices = Rotation.random(random_state=rng).apply(vertices)
    return (vertices / np.ptp(vertices, axis=0).max() * 1.75).round(6).astype(np.float32), faces, slice(None)


def shuffled(rng: Rng, vertices: np.ndarray, faces: np.ndarray) -> Changed:
    order = rng.permutation(len(vertices))
    return vertices[order], order.argsort()[rng.permutation(faces)], order.argsort()


def split_at_every_face(rng: Rng, vertices: np.ndarray, faces: np.ndarray) -> Changed:
    places = np.zeros(len(vertices), int)
    places[faces.ravel()] = np.arange(faces.size)
    return vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3), places


def mixed_normals(rng: Rng, vertices: np.ndarray, faces: np.ndarray) -> Changed:
    return vertices, np.where(rng.random((len(faces), 1)) < 0.5, faces, faces[:, ::-1]), slice(None)


def _recut(vertices: np.ndarray, faces: np.ndarray, degrees: float) -> np.ndarray:
    """With the other diagonal in each quad: two faces that share their longest edge, and bend less than that at it."""
    longest = lengths(vertices[faces] - vertices[faces[:, [1, 2, 0]]]).argmax(axis=1)
    faces = np.take_along_axis(faces, (longest[:, None] + np.arange(3)) % 3, axis=1)
    edges = np.sort(weld(vertices)[1][faces[:, :2]], axis=1) @ [len(vertices), 1]
    _, first, edge, counts = np.unique(edges, return_index=True, return_inverse=True, return_counts=True)
    second = np.flatnonzero((counts[edge] == 2) & (first[edge] != np.arange(len(faces))))
    first, normals = first[edge[second]], unit(area_vectors(vertices, faces))
    flat = (normals[first] * normals[second]).sum(axis=1) > np.cos(np.radians(degrees))
    first, second = first[flat], second[flat]
    (a, b, c), d = faces[first].T, faces[second, 2]
    faces[first], faces[second] = np.column_stack([a, d, c]), np.column_stack([d, b, c])
    return faces


def flat_quads_cut_the_other_way(rng: Rng, vertices: np.ndarray, faces: np.ndarray) -> Changed:
    return vertices, _recut(vertices, faces, 1), slice(None)


def bent_quads_cut_the_other_way(rng: Rng, vertices: np.ndarray, faces: np.ndarray) -> Changed:
    """This one changes the surface too: each ridge across a quad becomes a valley."""
    return vertices, _recut(vertices, faces, 20), slice(None)


def duplicate_and_flat_faces(rng: Rng, vertices: np.ndarray, faces: np.ndarray) -> Changed:
    flat = rng.integers(len(vertices), size=(100, 2))[:, [0, 0, 1]]
    return vertices, np.vstack([faces, faces[: len(faces) // 3, ::-1], flat]), slice(None)


def loose_vertices_and_far_specks(rng: Rng, vertices: np.ndarray, faces: np.ndarray) -> Changed:
    size, middle = np.ptp(vertices, axis=0).max(), vertices.mean(axis=0)
    places = unit(rng.normal(size=(5, 1, 3))) * np.geomspace(3, 10_000, 5)[:, None, None]
    added = np.vstack([*(places + rng.normal(0, 0.005, (5, 3, 3))), rng.normal(0, 1, (200, 3))])
    faces = np.vstack([faces, len(vertices) + np.arange(15).reshape(-1, 3)])
    return np.vstack([vertices, middle + added * size]), faces, slice(len(vertices))


def mirrored(rng: Rng, vertices: np.ndarray, faces: np.ndarray) -> Changed:
    return vertices * [-1, 1, 1], faces, slice(None)


SAME_SURFACE: tuple[Change, ...] = (
    turned_scaled_and_moved, rounded, shuffled, split_at_every_face, mixed_normals, flat_quads_cut_the_other_way,
    duplicate_and_flat_faces, loose_vertices_and_far_specks, mirrored,
)  # fmt: skip


def share_kept(change: Change, rng: Rng, vertices: np.ndarray, faces: np.ndarray, labels: np.ndarray) -> float:
    """The share of the area that keeps its `labels` under the change. In a mirror, left and right must swap."""
    *changed, places = change(rng, vertices, faces)
    result = humanseg.segment(*changed)
    expected = result.label_set.mirror[labels] if change is mirrored else labels
    return float(np.average(result.labels[places] == expected, weights=vertex_areas(vertices, faces)))
