"""Scoring a model, or another tool's labels, against labelled meshes at their full resolution."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.errors import HumansegError
from ..core.labels import LabelSet
from ..core.labels_file import LabelsFile
from ..core.mesh import vertex_areas
from ..core.metrics import confusion
from .segmenter import segment

# From a true mesh and its path: labels for its vertices, and the rotation that stands it upright if that is known.
Predictor = Callable[[LabelsFile, Path], tuple[np.ndarray, np.ndarray | None]]


@dataclass
class Scored:
    """One mesh's confusion matrices. Sum them over a group of meshes for its scores."""

    path: Path
    by_vertex: np.ndarray
    by_area: np.ndarray


def model_predictor(labels: LabelSet, model: Path | None) -> Predictor:
    """The whole of `segment`, which is not told which way is up."""

    def predict(mesh: LabelsFile, _: Path) -> tuple[np.ndarray, np.ndarray]:
        result = segment(mesh.vertices, mesh.faces, labels.name, model)
        return result.labels, result.rotation

    return predict


def file_predictor(labels: LabelSet, files: dict[Path, Path]) -> Predictor:
    """Labels from the file that goes with each true mesh's path."""

    def predict(mesh: LabelsFile, path: Path) -> tuple[np.ndarray, np.ndarray | None]:
        other = LabelsFile.load(files[path])
        if len(other.labels) != len(mesh.labels):
            raise HumansegError(f"it has {len(mesh.labels):,} vertices, but {files[path]} has {len(other.labels):,}")
        return other.labels_in(labels), mesh.rotation

    return predict


def score_meshes(paths: Iterable[Path], labels: LabelSet, predict: Predictor) -> list[Scored]:
    """The meshes that have any labels, scored. The points of a point cloud have equal areas."""
    results = []
    for path in paths:
        mesh = LabelsFile.load(path)
        try:
            truth, (predicted, _) = mesh.labels_in(labels), predict(mesh, path)
        except HumansegError as error:
            raise HumansegError(f"{path}: {error}") from error
        areas = vertex_areas(mesh.vertices, mesh.faces) if len(mesh.faces) else np.ones(len(truth))
        scored = Scored(path, confusion(truth, predicted, len(labels)), confusion(truth, predicted, len(labels), areas))
        results += [scored] if scored.by_area.any() else []
    if not results:
        raise HumansegError(f"no mesh has {labels.name} labels to score against")
    return results
