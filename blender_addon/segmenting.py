"""What the Segment Human button does, as steps. The scene changes in the last one only."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object

from ..core.labels import BODY
from ..core.steps import Progress, Steps, within
from ..inference import backbone
from ..inference.segmenter import Segmentation, segment_steps
from .corrections import keep_corrections
from .jobs import NeedsConsent, watching
from .label_record import Layer
from .label_writer import check_writable, write_labels
from .preferences import backbone_folder, check_online
from .scene_mesh import SceneMesh, object_mode, read_objects


@dataclass
class Choices:
    """The button's options, which `settings.SegmentOptions` and the operator describe."""

    labels: str
    with_body: bool
    groups: Any
    model: str
    refine: bool
    force: bool
    discard_corrections: bool
    allow_download: bool


def segment_objects(objects: Sequence[Object], choices: Choices) -> Steps[str]:
    """Label the objects as one person, and say what was done."""
    check_writable(objects)
    if choices.refine and not backbone.find(backbone_folder()):
        check_online()
        if not choices.allow_download:
            raise NeedsConsent(
                f"Refine with Views needs the DINOv2 image model: {backbone.MEGABYTES} MB from huggingface.co, once.",
                "Download",
                "allow_download",
            )
    mesh = read_objects(objects)
    layers = yield from watching(_layers(objects, mesh, choices), objects, mesh)
    with object_mode():
        kept, lost = keep_corrections(objects, mesh, layers)
        if lost and not choices.discard_corrections:
            raise NeedsConsent(f"The new labels would replace {lost}.", "Replace", "discard_corrections")
        write_labels(objects, mesh, layers, choices.groups)
    return f"Labelled {len(mesh.vertices):,} vertices" + (f", keeping {kept:,} that you corrected" if kept else "")


def person_steps(mesh: SceneMesh, labels: str, model: str, force: bool) -> Steps[Segmentation]:
    """Segment the mesh, and stop to ask if it is not one whole person."""
    path = Path(bpy.path.abspath(model)) if model else None
    vertices, faces = mesh.whole
    result = yield from segment_steps(vertices, faces if len(faces) else None, labels, path)
    if not result.is_person and not force:
        raise NeedsConsent(
            "The selection does not look like one whole person. Select their body, clothes and hair, and nothing else.",
            "Continue Anyway",
            "force",
        )
    return result


def _layers(objects: Sequence[Object], mesh: SceneMesh, choices: Choices) -> Steps[list[Layer]]:
    steps = person_steps(mesh, choices.labels, choices.model, choices.force)
    result = yield from within(steps, 0, 0.15 if choices.refine else 0.9)
    layers = [Layer.of(result)]
    if choices.with_body and result.label_set != BODY:
        layers.append(Layer.fresh(BODY, result.body, result.body_confidence))
    if choices.refine:
        from .refine import refine_steps  # Only this needs the GPU module and the teacher.

        if not backbone.find(backbone_folder()):
            yield from within(backbone.download_steps(backbone_folder()), 0.15, 0.4)
        layers[0] = Layer.of((yield from within(refine_steps(objects, mesh, result, backbone_folder()), 0.4, 0.95)))
    yield Progress(0.95, "Writing labels")
    return layers
