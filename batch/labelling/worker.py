"""What a worker process does: it loads the models once, then labels one scan at a time."""

import glob
import os
import re
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from PIL import Image

from ...blender_addon.gpu_trial import NO_GL
from ...core.cameras import Camera, look_at, orbit
from ...core.class_names import class_mapping
from ...core.cleanup import clean
from ...core.errors import HumansegError
from ...core.file_layout import FileLayout
from ...core.files import atomic_path
from ...core.keypoint_alignment import align_by_keypoints
from ...core.labels import label_set
from ...core.sides import Sides
from ...core.steps import run
from ...core.views import LIGHTS
from ...core.voting import Ballot, fill
from ...core.welded import WeldedMesh, nearest_vertices
from ...inference import pose
from ...inference.labelling import see, vote_steps
from ...inference.segmenter import segment
from ...inference.teachers import load_teacher
from ...inference.teachers.label_images import LabelImages
from .records import OWN_MARK, Record, described, stamps
from .remote import Remote
from .settings import Job, Scan


@dataclass
class OpenScan:
    """A scan that a Blender child holds. Most fields are those of its `Figure`."""

    blender: Remote
    vertices: np.ndarray
    faces: np.ndarray
    look: str
    textures: list[str]
    missing: list[str]
    originals: np.ndarray | None  # the objects' own vertices, where modifiers make those that are drawn differ
    layout: FileLayout

    def draw(self, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        return self.blender.call("draw", camera)


class Worker:
    """Making one raises whatever is wrong with the set-up, before any scan is blamed for it."""

    def __init__(self, job: Job) -> None:
        self.job, self.settings, self.labels = job, job.settings, label_set(job.settings.labels)
        self.note = ""
        if not self.settings.export_views:
            self.teacher = load_teacher(self.settings.teacher, job.backbone, job.download)
            given = class_mapping(self.teacher.names, self.labels).any(axis=0)
            if absent := [name for name, known in zip(self.labels.names[1:], given[1:]) if not known]:
                self.note = f"this teacher has no class for {', '.join(absent)}"
        if self.settings.cleanup == "paper":
            self.paper = import_module("...core.paper_cleanup", __package__)
        if self.settings.pose_model:
            self.pose = pose.PoseEstimator(Path(self.settings.pose_model))
        self.blender = self._start_blender()

    def _start_blender(self) -> Remote:
        blender = Remote("studio", "Blender", self.job.blender)
        blender.call("clear_scene")  # Raises if bpy is absent, which is not the fault of OpenGL.
        try:
            blender.call("start_gpu", True)
        except HumansegError as error:
            raise HumansegError(NO_GL) from error
        return blender

    def process(self, scan: Scan) -> Record:
        """Write the scan's files, and return its record for the job to write."""
        job, settings, started = self.job, self.settings, time.monotonic()
        path = job.source / scan.name
        record = Record(note=self.note, settings=described(job), inputs=stamps(job, [path]))
        figure = self._open(path)
        record.inputs |= stamps(job, [*_companions(path), *map(Path, [] if settings.clay else figure.textures)])
        record.vertices = len(figure.layout.vertices)
        surface = WeldedMesh(figure.vertices, figure.faces)
        rotation, sides = self._orient(figure, surface)
        cameras = orbit(surface.outline, rotation, settings.elevations, settings.azimuths, settings.size)
        cameras = {f"{scan.stem}/{name}": camera for name, camera in cameras.items()}
        if settings.export_views:
            outputs = [job.view_path(name) for name in cameras]
            self._forget(scan, outputs)
            for output, camera in zip(outputs, cameras.values()):
                _save_picture(see(figure, surface, camera)[1], output)
            classes = None
        else:
            if isinstance(self.teacher, LabelImages):
                record.inputs |= stamps(job, map(self.teacher.path, cameras))
            classes, confidence = self._label(figure, surface, cameras, sides, record)
            rows = surface.welded
            if figure.originals is not None:
                rows = rows[nearest_vertices(figure.vertices, figure.originals)]
            result = figure.layout.labels_file(
                classes[rows], self.labels.names, confidence=confidence[rows], rotation=rotation
            )
            outputs = [job.labels_path(scan.stem)]
            self._forget(scan, outputs)
            result.save(outputs[0], OWN_MARK)
        _save_picture(self._preview(figure, surface, rotation, classes), job.preview_path(scan.stem))
        outputs.append(job.preview_path(scan.stem))
        record.outputs = {output.relative_to(job.output).as_posix(): output.stat().st_size for output in outputs}
        record.seconds = round(time.monotonic() - started, 2)
        return record

    def _open(self, path: Path) -> OpenScan:
        if not self.blender.alive:
            self.blender = self._start_blender()
        figure = OpenScan(self.blender, **self.blender.call("open_scan", str(path), self.settings.clay))
        if figure.look == "clay" and not self.settings.clay:
            cause = (
                f"its texture {figure.missing[0]} is missing or unreadable" if figure.missing else "it has no colour"
            )
            raise HumansegError(f"{cause}: to label it from its shape alone, use --clay")
        return figure

    def _orient(self, figure: OpenScan, surface: WeldedMesh) -> tuple[np.ndarray, Sides]:
        shape = segment(surface.points, surface.faces, labels="body")
        if not (shape.is_person or self.job.force):
            raise HumansegError("it does not look like one whole person: to label it anyway, use --force")

        def detect(rotation: np.ndarray) -> np.ndarray | None:
            return self.pose.detect(see(figure, surface, look_at(surface.outline, rotation, 0, 0, pose.SIZE))[1])

        if self.settings.align == "keypoints":
            rotation = align_by_keypoints(surface.outline, detect, self.settings.align_rounds)
        else:
            rotation = shape.rotation if self.settings.align == "geometric" else np.eye(3)
        return rotation, Sides(surface, shape.rotation, shape.probabilities("body"))

    def _label(
        self, figure: OpenScan, surface: WeldedMesh, cameras: dict[str, Camera], sides: Sides, record: Record
    ) -> tuple[np.ndarray, np.ndarray]:
        ballot = Ballot(surface, self.labels, sides, majority=self.settings.voting == "majority")
        run(vote_steps(figure, cameras, self.teacher, ballot))
        voted, confidence = ballot.result()
        if not voted.any():
            raise HumansegError("the teacher saw no part of a person in any view")
        if self.settings.cleanup == "paper":
            classes = self.paper.paper_clean(surface, voted, self.labels, ballot.shown)
        else:
            classes = fill(surface, voted)
        if self.settings.cleanup == "area":
            classes = clean(surface, classes, confidence, self.labels)
        confidence = ballot.agreement(voted, confidence, classes)
        record.seen = round(float(np.average(voted != 0, weights=surface.areas)), 4)
        record.confidence = round(float(np.average(confidence, weights=surface.areas * (voted != 0))), 4)
        return classes, confidence

    def _forget(self, scan: Scan, outputs: list[Path]) -> None:
        """Before a scan's files are replaced: drop its record, and what a killed job left half written."""
        record = self.job.record_path(scan.stem)
        record.unlink(missing_ok=True)
        for path in (*outputs, record, self.job.preview_path(scan.stem)):
            for partial in path.parent.glob(f".{glob.escape(path.stem)}.*.partial{path.suffix}"):
                if partial.name.removeprefix(f".{path.stem}.").removesuffix(f".partial{path.suffix}").isdigit():
                    partial.unlink(missing_ok=True)

    def _preview(
        self, figure: OpenScan, surface: WeldedMesh, rotation: np.ndarray, classes: np.ndarray | None
    ) -> np.ndarray:
        """The front and the back, each as drawn and as labelled."""
        tiles = []
        for azimuth in (0, 180):
            view, picture = see(figure, surface, look_at(surface.outline, rotation, 0, azimuth, (240, 360)))
            tiles.append(picture)
            if classes is not None:
                tiles.append(view.lit(self.labels.colours[view.pick(classes)] / 255, LIGHTS["textured"]))
        return np.hstack(tiles)


def _companions(path: Path) -> list[Path]:
    """The files besides textures that a scan may name: materials for an OBJ, and buffers for a glTF."""
    patterns = {".obj": rb"(?m)^mtllib +([^\r\n]+)", ".gltf": rb'"uri" *: *"([^":]+\.bin)"'}
    if path.suffix.lower() not in patterns:
        return []
    with path.open("rb") as file:
        names = re.findall(patterns[path.suffix.lower()], file.read(1 << 16 if path.suffix.lower() == ".obj" else -1))
    return [path.parent / unquote(os.fsdecode(name).strip().strip('"')) for name in names]


def _save_picture(picture: np.ndarray, path: Path) -> None:
    with atomic_path(path) as partial:
        Image.fromarray(picture).save(partial, quality=90)


_worker: list[Worker] = []


def start(job: Job) -> None:
    _worker[:] = [Worker(job)]


def process(scan: Scan) -> Record:
    return _worker[0].process(scan)
