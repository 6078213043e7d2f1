import subprocess
import sys
from dataclasses import replace

import bpy
import numpy as np
import pytest

from humanseg.blender_addon import refine
from humanseg.blender_addon.label_record import Layer
from humanseg.blender_addon.label_writer import write_labels
from humanseg.blender_addon.mesh_files import open_file
from humanseg.blender_addon.scene_mesh import read_objects
from humanseg.core.errors import HumansegError
from humanseg.core.labels import SAPIENS_V1
from humanseg.core.labels_file import LabelsFile
from humanseg.core.mesh import vertex_areas
from humanseg.core.metrics import confusion, scores
from humanseg.core.steps import run
from humanseg.inference import backbone
from humanseg.inference.segmenter import segment
from humanseg.training.people.pieces import decimate

needs_backbone = pytest.mark.skipif(not backbone.find(), reason="facebook/dinov2-small has not been downloaded")


@pytest.fixture
def person(empty_scene, sample_person):
    vertices, faces, _ = decimate(sample_person.vertices, sample_person.faces, 4000)
    obj = bpy.data.objects.new("person", bpy.data.meshes.new("person"))
    obj.data.from_pydata(vertices.tolist(), [], faces.tolist())
    bpy.context.scene.collection.objects.link(obj)
    return obj


class AllHair:
    """A teacher that is sure of one thing, and keeps what it was shown."""

    names, pictures = ("hair",), []

    def __init__(self, folder):
        self.pictures.clear()

    def parse(self, picture, mask, view):
        self.pictures.append(picture)
        return np.ones((mask.sum(), 1), np.float32)


def test_votes_reach_the_original_vertices_and_our_own_colours_are_not_shown(person, monkeypatch):
    monkeypatch.setattr(refine, "BuiltInTeacher", AllHair)
    monkeypatch.setitem(refine.TRUST, "clay", 0.9)
    mesh = read_objects([person])
    before = segment(*mesh.whole)
    write_labels([person], mesh, [Layer.of(before)])
    person.modifiers.new("smooth", "SUBSURF").levels = 1
    height = mesh.vertices[:, 2] - np.quantile(mesh.vertices[:, 2], 0.3)
    person.vertex_groups.new(name="shown").add(np.flatnonzero(height > 0).tolist(), 1, "REPLACE")
    person.modifiers.new("mask", "MASK").vertex_group = "shown"

    data = set(bpy.data.user_map())
    steps = refine.refine_steps([person], mesh, before)
    next(steps)
    assert set(bpy.data.user_map()) == data
    bpy.data.objects.remove(person)  # The artist may go on working between steps.
    after = run(steps)
    assert len(AllHair.pictures) == 12 and not np.ptp(AllHair.pictures[0], axis=2).any()
    assert (after.labels[height > 0.05] == SAPIENS_V1.id("hair")).mean() > 0.8
    assert (after.labels == before.labels)[height < -0.2].mean() > 0.9


def test_body_regions_stay_and_absent_weights_are_not_fetched(person, tmp_path):
    mesh = read_objects([person])
    body = segment(*mesh.whole, "body")
    assert run(refine.refine_steps([person], mesh, body, tmp_path)) is body
    with pytest.raises(HumansegError, match="needs facebook/dinov2-small"):
        run(refine.refine_steps([person], mesh, replace(body, label_set=SAPIENS_V1), tmp_path))


def test_it_needs_only_what_the_zip_has():
    script = "import sys, humanseg.blender_addon.refine; sys.exit(bool({'torch', 'PIL', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@needs_backbone
def test_colour_views_halve_the_error_on_the_real_scans(shared):
    matrices = np.zeros((2, len(SAPIENS_V1), len(SAPIENS_V1)))
    for name in ("hsrd_0042_man", "hsrd_0102_woman"):
        file, truth = open_file(shared / "eval" / f"{name}.glb"), LabelsFile.load(shared / "eval" / f"{name}.npz")
        before = segment(*file.mesh.whole)
        after = run(refine.refine_steps(file.objects, file.mesh, before))
        areas = vertex_areas(truth.vertices, truth.faces)
        matrices += [confusion(truth.labels, result.labels, len(SAPIENS_V1), areas) for result in (before, after)]
    errors = [1 - scores(matrix).accuracy for matrix in matrices]
    assert errors[1] <= errors[0] / 2
