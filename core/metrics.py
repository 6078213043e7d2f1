"""Accuracy, mIoU and frequency-weighted mIoU, from confusion matrices summed over a group of meshes."""

from dataclasses import dataclass

import numpy as np

from .labels import MISSING


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int, areas: np.ndarray | None = None) -> np.ndarray:
    """(classes, classes) for one mesh, with the truth in rows.

    Vertices whose truth is background or missing are left out; a missing prediction counts as background, so as wrong.
    With `areas` the matrix sums to 1, which makes each mesh weigh the same in a sum.
    """
    scored = (truth != 0) & (truth != MISSING)
    cells = truth[scored].astype(np.intp) * classes + np.where(predicted == MISSING, 0, predicted)[scored]
    weights = None if areas is None else areas[scored] / (areas[scored].sum() or 1)
    return np.bincount(cells, weights, classes * classes).reshape(classes, classes).astype(np.float64)


@dataclass(frozen=True)
class Scores:
    """Each in 0..1. `iou` is by class id, and NaN for classes absent from the truth."""

    accuracy: float
    miou: float
    fw_miou: float
    iou: np.ndarray


def scores(matrix: np.ndarray) -> Scores:
    """The scores of a confusion matrix."""
    right, truth = np.diag(matrix), matrix.sum(axis=1)
    iou = np.divide(right, truth + matrix.sum(axis=0) - right, out=np.full(len(matrix), np.nan), where=truth > 0)
    return Scores(
        accuracy=float(right.sum() / truth.sum()),
        miou=float(np.nanmean(iou)),
        fw_miou=float(np.nansum(iou * truth) / truth.sum()),
        iou=iou,
    )
