"""From one input file to its labelled output and its picture. bpy is imported only for the files that need it."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import HumansegError
from ..core.files import atomic_path
from ..core.labels import label_set
from ..core.labels_file import LabelsFile
from ..core.ply import save_ply
from ..core.steps import run
from ..inference.model import load_model
from ..inference.segmenter import Segmentation, segment

if TYPE_CHECKING:
    from PIL.Image import Image

    from ..blender_addon.mesh_files import MeshFile

_SHEET_COLUMNS = 6


@dataclass
class SegmentJob:
    """The options of `humanseg segment`, which hold for every input."""

    labels: str
    model: Path | None
    refine: bool
    backbone: Path | None
    force: bool
    sheet: Path | None  # one picture of all the inputs
    _thumbnails: list["Image"] = field(default_factory=list)
    _present: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        if self.model:
            load_model(self.model)  # A bad model is one error, not one for each input.

    def segment(self, path: Path, output: Path, picture: Path | None) -> str:
        """Write the output and the picture, or neither. Returns a summary."""
        suffix = output.suffix.lower()
        stored = LabelsFile.load(path) if path.suffix.lower() == ".npz" else None
        opened = None
        if stored and suffix != ".blend" and not self.refine:
            vertices, faces = stored.vertices, stored.faces
        else:
            opened = _open(path, stored)
            vertices, faces = opened.mesh.whole

        result = segment(vertices, faces if len(faces) else None, self.labels, self.model)
        if not result.is_person and not self.force:
            raise HumansegError("this does not look like one whole person. To label it anyway, add --force")
        if opened and self.refine:
            from ..blender_addon.refine import refine_steps

            result = run(refine_steps(opened.objects, opened.mesh, result, self.backbone))

        present = np.flatnonzero(np.bincount(result.labels)).tolist()
        with ExitStack() as written:
            if picture:
                _draw(vertices, faces, result).save(written.enter_context(atomic_path(picture)), "PNG")
            if opened and suffix == ".blend":
                _save_blend(opened, result, output)
            else:
                labelled = _labels_file(opened, stored, result)
                (save_ply if suffix == ".ply" else LabelsFile.save)(labelled, output)
        if self.sheet:
            self._present.update(present)
            small = {"title": path.name, "height": 280, "views": (0, 180), "with_legend": False}
            self._thumbnails.append(_draw(vertices, faces, result, **small))
        return f"{len(present)} parts, mean confidence {result.confidence.mean():.2f}"

    def save_sheet(self) -> None:
        if self.sheet and self._thumbnails:
            from ..core.preview import legend, sheet

            people = sheet(self._thumbnails, _SHEET_COLUMNS)
            key = legend(label_set(self.labels), sorted(self._present), min(people.height, 560))
            with atomic_path(self.sheet) as partial:
                sheet([people, key], 2).save(partial, "PNG")


def _open(path: Path, stored: LabelsFile | None) -> "MeshFile":
    from ..blender_addon.mesh_files import open_arrays, open_file

    return open_arrays(path, stored.vertices, stored.faces) if stored else open_file(path)


def _labels_file(opened: "MeshFile | None", stored: LabelsFile | None, result: Segmentation) -> LabelsFile:
    found = {name: getattr(result, name) for name in ("labels", "names", "confidence", "body", "joints", "rotation")}
    if opened:
        found = vars(opened.layout.labels_file(**found))
    if not stored:
        return LabelsFile(**found)
    mesh = {name: getattr(stored, name) for name in ("vertices", "faces", "object_names", "object_offsets")}
    return LabelsFile(**found | mesh)


def _save_blend(opened: "MeshFile", result: Segmentation, output: Path) -> None:
    from ..blender_addon.label_record import Layer
    from ..blender_addon.label_writer import write_labels
    from ..blender_addon.mesh_files import save_blend

    write_labels(opened.objects, opened.mesh, [Layer.of(result)])
    save_blend(output)


def _draw(vertices: np.ndarray, faces: np.ndarray, result: Segmentation, **options: Any) -> "Image":
    from ..core.preview import preview

    return preview(vertices, faces, result.labels, result.label_set, result.rotation, **options)
