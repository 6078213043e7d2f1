"""What `humanseg eval` prints and writes: scores, a confusion plot and a sheet of the worst meshes."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.labels import LabelSet
from ..core.labels_file import LabelsFile
from ..core.metrics import scores
from ..core.preview import preview, sheet
from ..inference.evaluation import Predictor, Scored

FORMAT_VERSION = 1
_WORST = 6
_CELL, _MARGIN = 34, 130


def summary(results: list[Scored], labels: LabelSet) -> dict[str, Any]:
    """The contents of scores.json: percentages, with the worst mesh first."""
    report: dict[str, Any] = {"format_version": FORMAT_VERSION, "labels": labels.name}
    for weighting in ("by_area", "by_vertex"):
        pooled = scores(np.sum([getattr(result, weighting) for result in results], axis=0))
        report[weighting] = {name: round(100 * getattr(pooled, name), 2) for name in ("accuracy", "miou", "fw_miou")}
        report[weighting]["iou"] = {
            name: round(100 * iou, 2) for name, iou in zip(labels.names, pooled.iou) if iou >= 0
        }
    report["meshes"] = {str(result.path): round(100 * np.trace(result.by_area), 2) for result in _worst_first(results)}
    return report


def table(report: dict[str, Any]) -> str:
    area, vertex = report["by_area"], report["by_vertex"]
    rows = [
        (title, area[key], vertex[key]) for key, title in (("accuracy",) * 2, ("miou", "mIoU"), ("fw_miou", "fw mIoU"))
    ]
    rows += [(f"  IoU {name}", iou, vertex["iou"][name]) for name, iou in area["iou"].items()]
    head = f"{len(report['meshes'])} mesh{'es' * (len(report['meshes']) > 1)}, {report['labels']}"
    return "\n".join([f"{head:26} by area  by vertex", *(f"{name:26} {a:7.1f} {b:10.1f}" for name, a, b in rows)])


def confusion_plot(results: list[Scored], labels: LabelSet) -> Image.Image:
    """A row for each true class, with the percentage of its area that went to each class."""
    matrix = np.sum([result.by_area for result in results], axis=0)
    rows, columns = np.flatnonzero(matrix.any(axis=1)), np.flatnonzero(matrix.any(axis=0) | matrix.any(axis=1))
    font = ImageFont.load_default(13)

    def names(ids: np.ndarray, anchor: str, x: int) -> Image.Image:
        strip = Image.new("RGB", (_MARGIN, _CELL * len(ids)), "white")
        for place, label in enumerate(ids):
            ImageDraw.Draw(strip).text((x, _CELL * (place + 0.5)), labels.names[label], "black", font, anchor)
        return strip

    picture = Image.new("RGB", (_MARGIN + _CELL * len(columns), _MARGIN + _CELL * len(rows)), "white")
    picture.paste(names(rows, "rm", _MARGIN - 6), (0, _MARGIN))
    picture.paste(names(columns, "lm", 6).rotate(90, expand=True), (_MARGIN, 0))
    draw = ImageDraw.Draw(picture)
    draw.text((6, 6), "rows: truth\ncolumns: predicted\n% of the row's area", "grey", font)
    shares = matrix[rows][:, columns] / matrix[rows].sum(axis=1, keepdims=True)
    for (row, column), share in np.ndenumerate(shares):
        x, y = _MARGIN + _CELL * column, _MARGIN + _CELL * row
        fill = tuple(round(245 + (dark - 245) * share**0.5) for dark in (20, 60, 140))
        draw.rectangle((x, y, x + _CELL - 2, y + _CELL - 2), fill)
        if share >= 0.005:
            draw.text(
                (x + _CELL / 2, y + _CELL / 2), f"{100 * share:.0f}", "white" if share > 0.3 else "black", font, "mm"
            )
    return picture


def worst_sheet(results: list[Scored], labels: LabelSet, predict: Predictor) -> Image.Image:
    """The truth beside the prediction, from the front and the back, for the worst meshes."""
    pictures = []
    for result in _worst_first(results)[:_WORST]:
        mesh = LabelsFile.load(result.path)
        predicted, rotation = predict(mesh, result.path)
        for title, ids in (
            (f"{result.path.stem}: truth", mesh.labels_in(labels)),
            (f"predicted: {100 * np.trace(result.by_area):.1f}% right", predicted),
        ):
            pictures.append(
                preview(
                    mesh.vertices, mesh.faces, ids, labels, rotation,
                    title=title, height=400, views=(0, 180), with_legend=ids is predicted,
                )
            )  # fmt: skip
    return sheet(pictures, 4)


def _worst_first(results: list[Scored]) -> list[Scored]:
    return sorted(results, key=lambda result: np.trace(result.by_area))
