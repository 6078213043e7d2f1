"""Time the panel's features, each beside Blender's nearest tool: `python benchmarks/button.py`.

The meshes are one generated scan, subdivided. To time what the button adds, `humanseg.segment` is run once, and the
button is then handed its result. The bare reads and writes are the fastest calls that Blender has for the same
vertices, triangles, labels, confidences, colours and groups. Those two are the best of three runs.
"""

import argparse
import io
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import bpy
import numpy as np
from meshes import scan

import humanseg
from humanseg.blender_addon import segmenting
from humanseg.blender_addon.editing import select_only
from humanseg.blender_addon.importers import call_quietly
from humanseg.blender_addon.mesh_files import open_arrays
from humanseg.blender_addon.scene_mesh import read_objects
from humanseg.core.steps import Progress, Steps
from humanseg.training.people.person import Person

ops = bpy.ops.humanseg
Row = tuple[str, float]


def seconds(work: Callable[..., Any], **options: Any) -> float:
    """The time until Blender could draw the result."""
    start = time.perf_counter()
    work(**options)
    bpy.context.view_layer.update()
    return time.perf_counter() - start


def bare(obj: bpy.types.Object, result: humanseg.Segmentation) -> None:
    mesh, labels = obj.data, result.labels
    mesh.attributes["position"].data.foreach_get("vector", np.empty(3 * len(labels), np.float32))
    mesh.attributes[".corner_vert"].data.foreach_get("value", np.empty(len(mesh.loops), np.int32))
    mesh.attributes.new("label", "INT", "POINT").data.foreach_set("value", labels.astype(np.int32))
    mesh.attributes.new("confidence", "FLOAT", "POINT").data.foreach_set("value", result.confidence)
    colours = np.ones((256, 4), np.float32).take(labels, axis=0)
    mesh.attributes.new("colour", "FLOAT_COLOR", "POINT").data.foreach_set("color", colours.ravel())
    for label in np.flatnonzero(np.bincount(labels)):
        obj.vertex_groups.new().add(np.flatnonzero(labels == label).tolist(), 1, "REPLACE")


def button(obj: bpy.types.Object) -> Iterator[Row]:
    """Leaves the object labelled."""
    mesh, start = read_objects([obj]), time.perf_counter()
    result = humanseg.segment(mesh.vertices, mesh.faces)
    yield "`humanseg.segment`", time.perf_counter() - start

    def at_once(*_: Any) -> Steps[humanseg.Segmentation]:
        yield Progress(0, "")
        return result

    def on_a_copy(work: Callable[[], Any]) -> float:
        old, obj.data = obj.data, original.copy()
        if old != original:
            bpy.data.meshes.remove(old)
        bpy.context.view_layer.update()
        return seconds(work)

    original = obj.data
    with patch.object(segmenting, "segment_steps", at_once):
        theirs = min(on_a_copy(partial(bare, obj, result)) for _ in range(3))
        ours = min(on_a_copy(partial(ops.segment, force=True)) for _ in range(3))
        yield "What the button adds", ours
        yield "*Bare reads and writes*", theirs
        yield "Ratio of those two", ours / theirs
        yield "What it adds when run again", seconds(ops.segment, force=True)
    bpy.data.meshes.remove(original)


def in_object_mode(folder: Path) -> Iterator[Row]:
    yield "Smooth Borders", seconds(ops.smooth_borders)
    yield "Smooth groups", seconds(ops.set_groups, weights="SMOOTH")
    yield "Hard groups", seconds(ops.set_groups, weights="HARD")
    for suffix in ("npz", "ply"):
        yield f"Export .{suffix}", seconds(ops.export_labels, filepath=str(folder / f"parts.{suffix}"))
    yield "Remove Segmentation", seconds(ops.remove_segmentation)
    yield "Import Labels", seconds(ops.import_labels, filepath=str(folder / "parts.npz"))
    yield "Stand Upright", seconds(ops.stand_upright, force=True)


def in_edit_mode() -> Iterator[Row]:
    yield "*Entering Edit Mode*", seconds(bpy.ops.object.mode_set, mode="EDIT")
    yield "Isolate a part", seconds(ops.isolate_part, part="face_neck")
    yield "Show All", seconds(ops.show_all)
    yield "Select Low Confidence", seconds(ops.select_low_confidence)
    yield "Select a part", seconds(ops.select_part, part="left_hand")
    yield "Assign to a part", seconds(ops.assign_part, part="left_arm")
    yield "Leaving Edit Mode", seconds(bpy.ops.object.mode_set, mode="OBJECT")


def exports(folder: Path) -> Iterator[Row]:
    path = str(folder / "parts.glb")
    yield "*Blender's glTF export*", seconds(partial(call_quietly, bpy.ops.export_scene.gltf), filepath=path)
    for carrier in ("ATTRIBUTE", "MATERIALS", "OBJECTS", "BONES"):
        yield f"Export glTF, as {carrier.lower()}", seconds(ops.export_labels, filepath=path, carrier=carrier)


def features(person: Person, folder: Path, everything: bool) -> Iterator[Row]:
    (obj,) = open_arrays(Path("person"), person.vertices, person.faces).objects
    obj.data.shade_smooth()
    select_only([obj])
    yield from button(obj)
    yield from in_object_mode(folder)
    if everything:
        yield from in_edit_mode()
        yield from exports(folder)
    yield "Create Rig", seconds(ops.create_rig, force=True)
    if everything:
        select_only([obj])
        yield "Separate into Objects", seconds(ops.separate_parts)
    yield (
        "Peak memory, GB",
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--vertices", type=int, nargs="+", default=[5_000, 100_000, 1_000_000], help="smallest first")
    parser.add_argument(
        "--all-up-to", type=int, default=1_000_000, help="the largest mesh to edit, separate and export as glTF"
    )
    args = parser.parse_args()
    humanseg.register()
    table: dict[str, dict[int, float]] = {}
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        list(features(scan(2_000), Path(folder), True))  # Imports everything, and loads the models.
        for count in args.vertices:
            for name, value in features(scan(count), Path(folder), count <= args.all_up_to):
                table.setdefault(name, {})[count] = value
    print("| Seconds, by vertices |" + "".join(f" {count:,} |" for count in args.vertices))
    print("|---|" + "--:|" * len(args.vertices))
    for name, row in table.items():
        print(f"| {name} |" + "".join(f" {row[count]:.3g} |" if count in row else " |" for count in args.vertices))


if __name__ == "__main__":
    main()
