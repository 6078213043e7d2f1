"""From one input file to its labelled output and its picture. bpy is imported only for the files that need it."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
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
from .paths import refuse_overwriting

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
    _linked: set[Path] = field(default_factory=set)
    _present: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        if self.model:
            load_model(self.model)  # A bad model is one error, not one for each input.

    def segment(self, path: Path, output: Path, picture: Path | None) -> str:
        """Write the output and the picture, or neither. Returns a summary."""
        suffix = output.suffix.lower()
        source = _read(path, appearance=self.refine or suffix == ".blend")
        if not isinstance(source, LabelsFile):  # scan.png may well be the texture of scan.obj.
            self._linked.update(source.linked_files)
            refuse_overwriting(source.linked_files, filter(None, (output, picture)))
        vertices, faces = (source.vertices, source.faces) if isinstance(source, LabelsFile) else source.mesh.whole
        result = segment(vertices, faces, self.labels, self.model)
        if not result.is_person and not self.force:
            raise HumansegError("this does not look like one whole person. To label it anyway, add --force")
        if self.refine:
            from ..blender_addon.refine import refine_steps

            opened = _in_blender(path, source)
            result = run(refine_steps(opened.objects, opened.mesh, result, self.backbone))

        present = np.flatnonzero(np.bincount(result.labels)).tolist()
        with ExitStack() as written:
            if picture:
                _draw(vertices, faces, result).save(written.enter_context(atomic_path(picture)), "PNG")
            if suffix == ".blend":
                _save_blend(_in_blender(path, source), result, path, output)
            else:
                (save_ply if suffix == ".ply" else LabelsFile.save)(_labels_file(source, result), output)
        if self.sheet:
            self._present.update(present)
            small = {"title": path.name, "height": 280, "views": (0, 180), "with_legend": False}
            self._thumbnails.append(_draw(vertices, faces, result, **small))
        summary = f"{len(present)} part{'s' * (len(present) > 1)}, mean confidence {result.confidence.mean():.2f}"
        colourless = self.refine and isinstance(source, LabelsFile)
        return summary + ", refined by shape alone since a labels file has no colours" * colourless

    def save_sheet(self) -> None:
        if self.sheet and self._thumbnails:
            from ..core.preview import legend, sheet

            refuse_overwriting(self._linked, [self.sheet])
            people = sheet(self._thumbnails, _SHEET_COLUMNS)
            key = legend(label_set(self.labels), sorted(self._present), min(people.height, 560))
            with atomic_path(self.sheet) as partial:
                sheet([people, key], 2).save(partial, "PNG")


def _read(path: Path, appearance: bool) -> "LabelsFile | MeshFile":
    if path.suffix.lower() == ".npz":
        return LabelsFile.load(path)
    from ..blender_addon.mesh_files import open_file

    return open_file(path, appearance)


def _in_blender(path: Path, source: "LabelsFile | MeshFile") -> "MeshFile":
    from ..blender_addon.mesh_files import open_arrays

    return open_arrays(path, source.vertices, source.faces) if isinstance(source, LabelsFile) else source


def _labels_file(source: "LabelsFile | MeshFile", result: Segmentation) -> LabelsFile:
    found = {name: getattr(result, name) for name in ("labels", "names", "confidence", "body", "joints", "rotation")}
    return replace(source, fine=None, **found) if isinstance(source, LabelsFile) else source.layout.labels_file(**found)


def _save_blend(opened: "MeshFile", result: Segmentation, path: Path, output: Path) -> None:
    from ..blender_addon.label_record import Layer
    from ..blender_addon.label_writer import write_labels
    from ..blender_addon.mesh_files import save_blend

    write_labels(opened.objects, opened.mesh, [Layer.of(result)])
    save_blend(output, path)


def _draw(vertices: np.ndarray, faces: np.ndarray, result: Segmentation, **options: Any) -> "Image":
    from ..core.preview import preview

    return preview(vertices, faces, result.labels, result.label_set, result.rotation, **options)
