"""From a mesh to its labels: the one pipeline behind the button, the command line and `humanseg.segment`."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..core.cloud import make_cloud
from ..core.errors import HumansegError
from ..core.labels import BODY, FINE, LabelSet, label_set
from ..core.limits import check_vertex_count
from ..core.mesh import weighted_rows
from ..core.neighbours import kd_tree, nearest_three
from ..core.probabilities import VertexProbabilities
from ..core.steps import Progress, Steps, run
from ..core.surface import prepare_surface
from ..core.upsampling import to_vertices
from .model import SHIPPED, SHIPPED_FRAME, load_model
from .orientation import orient
from .prediction import predict


@dataclass
class Segmentation:
    """Arrays are by vertex, in the caller's order."""

    labels: np.ndarray  # (V,) uint8 ids
    confidence: np.ndarray  # (V,) float32 in 0..1
    label_set: LabelSet
    is_person: bool  # whether the mesh looks like one whole person
    body: np.ndarray  # (V,) ids in the `body` set
    body_confidence: np.ndarray
    rotation: np.ndarray  # (3, 3): `vertices @ rotation.T` has Z up and faces -Y
    joints: np.ndarray  # (len(JOINTS), 3) in the caller's frame
    _probabilities: VertexProbabilities = field(repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        return self.label_set.names

    def probabilities(self, labels: str) -> np.ndarray:
        """(V, C) float32, the network's probabilities in any label set: 4 bytes for each vertex and class."""
        return self._probabilities.of_nodes(label_set(labels)).take(self._probabilities.node, axis=0)


def _checked(vertices: ArrayLike, faces: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    try:
        points, triangles = np.asarray(vertices), np.asarray([] if faces is None else faces)
    except ValueError as error:
        raise HumansegError("vertices must be (V, 3) and faces (F, 3), but the rows differ in length") from error
    if not points.size:
        raise HumansegError("the mesh has no vertices")
    if points.shape[1:] != (3,) or points.dtype.kind not in "fiu":
        raise HumansegError(f"vertices must be (V, 3) numbers, not {points.shape} of {points.dtype}")
    check_vertex_count(len(points))
    if not np.isfinite(points).all():
        bad = np.flatnonzero(~np.isfinite(points).all(axis=1))
        raise HumansegError(f"{len(bad):,} vertices have NaN or infinite coordinates, the first being vertex {bad[0]}")
    if not triangles.size:
        return points, np.empty((0, 3), np.int32)
    if triangles.ndim != 2 or triangles.shape[1] < 3 or triangles.dtype.kind not in "iu":
        raise HumansegError(f"faces must be (F, 3) integers, not {triangles.shape} of {triangles.dtype}")
    if triangles.min() < 0 or triangles.max() >= len(points):
        raise HumansegError(f"faces use vertices {triangles.min()} to {triangles.max()}, but there are {len(points)}")
    if triangles.shape[1] > 3:
        triangles = triangles[:, [(0, i - 1, i) for i in range(2, triangles.shape[1])]].reshape(-1, 3)
    return points, triangles if triangles.dtype.kind == "i" else triangles.astype(np.int64)


def segment_steps(
    vertices: ArrayLike, faces: ArrayLike | None = None, labels: str = "sapiens_v1", model: str | Path | None = None
) -> Steps[Segmentation]:
    """`segment`, as short steps."""
    wanted = label_set(labels)
    points, triangles = _checked(vertices, faces)
    yield Progress(0.0, "Loading the model")
    network = load_model(model or SHIPPED)
    if network.orients or labels not in network.label_sets:
        known = "only orients" if network.orients else f"was trained on {', '.join(network.label_sets)}"
        raise HumansegError(f"{model} cannot give {labels} labels: it {known}")

    yield Progress(0.1, "Sampling the surface")
    surface, placement, points, triangles = prepare_surface(points, triangles, network.shape.samples)
    yield Progress(0.3, "Finding which way is up")
    cloud = standard = make_cloud(surface, load_model(SHIPPED_FRAME).shape)
    upright, person = orient(standard, placement)

    yield Progress(0.5, "Labelling")
    if network.shape != load_model(SHIPPED_FRAME).shape:
        cloud = make_cloud(surface, network.shape)
    values, joints = predict(network, cloud, upright)
    if BODY.name not in network.label_sets:
        shipped, joints = predict(load_model(SHIPPED), standard, upright)
        if cloud is not standard:
            shipped = weighted_rows(*nearest_three(kd_tree(standard.points), cloud.points), len(shipped)) @ shipped
        values[:, len(FINE) :] = shipped[:, len(FINE) :]

    yield Progress(0.7, "Carrying the labels to every vertex")
    probabilities = to_vertices(points, triangles, surface, cloud, values)
    probabilities.values *= person  # A label is no surer than it is that this is a person.
    ids, confidence = probabilities.best(wanted)
    regions, region_confidence = probabilities.best(BODY)
    return Segmentation(
        labels=ids,
        confidence=confidence,
        label_set=wanted,
        is_person=person > 0.5,
        body=regions,
        body_confidence=region_confidence,
        rotation=upright @ placement.rotation,
        joints=placement.undo(joints),
        _probabilities=probabilities,
    )


def segment(
    vertices: ArrayLike, faces: ArrayLike | None = None, labels: str = "sapiens_v1", model: str | Path | None = None
) -> Segmentation:
    """Label each vertex of one person's mesh.

    `vertices` (V, 3) may be in any frame and unit. `faces` (F, 3), or (F, 4) for quads, index them from 0; None means
    a point cloud. `labels` is sapiens_v1, sapiens_v2, cihp or body. `model` is a file from `humanseg train`.
    Bad input raises `HumansegError`. A mesh that is not one whole person is labelled too: check `is_person`.
    """
    return run(segment_steps(vertices, faces, labels, model))


def upright_rotation(vertices: ArrayLike, faces: ArrayLike | None = None) -> np.ndarray:
    """(3, 3): `vertices @ rotation.T` has Z up and faces -Y."""
    surface, placement, *_ = prepare_surface(*_checked(vertices, faces))
    return orient(make_cloud(surface, load_model(SHIPPED_FRAME).shape), placement)[0] @ placement.rotation
