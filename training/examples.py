"""Training examples: a mesh's cloud with its targets, prepared once and kept on disk."""

from pathlib import Path

import numpy as np

from ..core.cloud import CloudShape, feature_transform, make_cloud
from ..core.files import atomic_path
from ..core.labels import BODY, FINE, JOINTS, LABEL_SETS, MISSING, SAPIENS_V1, LabelSet
from ..core.labels_file import LabelsFile
from ..core.sampling import windowed_fps
from ..core.surface import prepare_surface
from ..core.visibility import OuterSurface

Example = dict[str, np.ndarray]

PART_SETS = (FINE, *(labels for labels in LABEL_SETS.values() if labels is not BODY))  # by an example's `label_set`
VOTES = 4  # A point's target is this many labels from its cell, which tells the network where a border crosses it.

_ARMS, _HANDS = ("left_arm", "right_arm"), ("left_hand", "right_hand")
_OVERSAMPLED = {
    "cihp": dict.fromkeys((*_ARMS, "face", "hair"), 0.05),
    "sapiens_v1": dict.fromkeys(_ARMS + _HANDS, 0.05),
    "sapiens_v2": dict.fromkeys(_ARMS + _HANDS, 0.05) | dict.fromkeys(("lip", "teeth", "tongue"), 0.025),
    "body": dict.fromkeys(_HANDS, 0.05),
}


def _votes(cell: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """(count, VOTES) labels in proportion to their share of each cell."""
    sizes = np.bincount(cell, minlength=count)
    ordered = np.append(np.sort(cell * 256 + labels) % 256, MISSING)
    picks = (np.cumsum(sizes) - sizes)[:, None] + (sizes[:, None] * (np.arange(VOTES) + 0.5) / VOTES).astype(int)
    return ordered[np.where(sizes[:, None] > 0, picks, -1)].astype(np.uint8)


def _oversampled(surface: OuterSurface, labels: np.ndarray, shares: dict[int, float], count: int) -> np.ndarray:
    """Seeds of which each listed label has its share, as far as it has samples."""
    seeds = []
    for label, share in shares.items():
        if len(members := np.flatnonzero(labels == label)):
            seeds.append(members[windowed_fps(surface.points[members], min(round(share * count), len(members)))])
    rest = np.flatnonzero(~np.isin(labels, list(shares)))
    if len(rest):
        seeds.append(rest[windowed_fps(surface.points[rest], min(count - sum(map(len, seeds)), len(rest)))])
    return np.resize(np.concatenate(seeds), count)


def make_example(
    mesh: LabelsFile, shape: CloudShape, oversample: LabelSet | None = None, is_person: bool = True
) -> Example:
    """The upright cloud of a mesh that has its `rotation`, and whichever targets the mesh has.

    With `oversample`, that label set's small parts get more than their share of the points.
    """
    assert mesh.rotation is not None
    surface, placement, *_ = prepare_surface(mesh.vertices, mesh.faces, shape.samples)
    labels, missing = mesh.label_set, np.full(len(mesh.labels), MISSING, np.uint8)
    part_set, parts, body = labels, mesh.labels, missing if mesh.body is None else mesh.body
    if labels is BODY:
        part_set, parts, body = SAPIENS_V1, missing, mesh.labels
    if mesh.fine is not None:
        part_set, parts = FINE, mesh.fine
    seeds = None
    if oversample:
        shares = {oversample.id(name): share for name, share in _OVERSAMPLED[oversample.name].items()}
        seeds = _oversampled(surface, mesh.labels_in(oversample)[surface.vertex], shares, shape.points)
    cloud = make_cloud(surface, shape, seeds)
    upright = mesh.rotation @ placement.rotation.T
    joints = np.full((len(JOINTS), 3), np.nan) if mesh.joints is None else placement.apply(mesh.joints) @ upright.T
    index_type = np.min_scalar_type(shape.points)
    return {
        "features": (cloud.features @ feature_transform(upright)).astype(np.float16),
        **{name: indices.astype(index_type) for name, indices in cloud.graph.items()},
        "parts": _votes(cloud.cell, parts[surface.vertex], shape.points),
        "label_set": np.array(PART_SETS.index(part_set)),
        "body": _votes(cloud.cell, body[surface.vertex], shape.points),
        "joints": joints.astype(np.float32),
        "is_person": np.array(is_person),
    }


def save_example(example: Example, path: Path) -> None:
    """As one record in an .npy file, which reads several times faster than an .npz."""
    record = np.zeros((), [(name, array.dtype, array.shape) for name, array in example.items()])
    for name, array in example.items():
        record[name] = array
    with atomic_path(path) as partial:
        np.save(partial, record)


def load_example(path: Path) -> Example:
    record = np.load(path)
    return {name: record[name] for name in record.dtype.names}
