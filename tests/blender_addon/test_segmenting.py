"""The button, on a generated person. Accuracy is measured elsewhere: here it is compared with `humanseg.segment`."""

import numpy as np
import pytest

import humanseg
from humanseg.blender_addon.editing import set_flags
from humanseg.blender_addon.registration import CLASSES
from humanseg.blender_addon.scene_mesh import read_objects
from humanseg.blender_addon.segmenting import Choices, segment_objects
from humanseg.core.errors import HumansegError
from humanseg.core.labels import CIHP, SAPIENS_V1
from humanseg.core.steps import run
from humanseg.inference import backbone

DEFAULTS = Choices("sapiens_v1", False, "AUTO", "", False, False, False, False)


@pytest.fixture
def person(add_mesh, small_person):
    return add_mesh(small_person.vertices, small_person.faces)


def correct(bpy, obj, part):
    chosen = np.arange(len(obj.data.vertices)) < 10
    set_flags([obj], chosen, np.zeros_like(chosen))
    bpy.ops.humanseg.assign_part(part=part)


def test_the_button_writes_what_segment_returns(addon, person, values, assert_in_step):
    mesh = read_objects([person])
    expected = humanseg.segment(mesh.vertices, mesh.faces)
    assert addon.ops.humanseg.segment("INVOKE_DEFAULT") == {"FINISHED"}
    assert (values(person) == expected.labels).all()
    assert np.allclose(values(person, "humanseg_confidence"), expected.confidence)
    assert {"Seg.FaceNeck", "Seg.Hand.L", "Seg.Hand.R"} <= set(person.vertex_groups.keys())
    assert_in_step(person)


def test_the_panels_choices_apply_and_a_second_run_replaces_the_first(addon, person, weights):
    settings = addon.context.scene.humanseg
    settings.with_body, settings.groups = True, "SMOOTH"
    addon.ops.object.mode_set(mode="EDIT")
    addon.ops.humanseg.segment()
    assert person.mode == "EDIT"
    addon.ops.object.mode_set(mode="OBJECT")
    for prefix in ("Seg.", "Body."):
        table = np.array(list(weights(person, prefix).values()))
        assert np.allclose(table.sum(axis=0), 1, atol=1e-4) and ((table > 0) & (table < 1)).any()
    addon.ops.humanseg.segment(labels="cihp", with_body=False)
    assert set(person.vertex_groups.keys()) <= {CIHP.group_name(label) for label in range(len(CIHP))}
    assert "humanseg_body" not in person.data.attributes


@pytest.mark.parametrize("modifier", ["SUBSURF", "DECIMATE", "REMESH", "MASK"])
def test_labels_land_on_the_original_vertices_under_modifiers(addon, person, values, modifier):
    addon.ops.humanseg.segment()
    plain = values(person)
    added = person.modifiers.new("Modifier", modifier)
    if modifier == "DECIMATE":
        added.ratio = 0.3
    elif modifier == "MASK":
        added.vertex_group, added.invert_vertex_group = "Seg.Hand.L", True
    addon.ops.humanseg.segment()
    assert (values(person) == plain).mean() > 0.97


def test_a_mirrored_half_has_a_left_and_a_right_hand(addon, add_mesh, small_person, weights):
    rest, faces = small_person.rest, small_person.faces
    half = add_mesh(rest, faces[(rest[faces, 0] > -0.005).all(axis=1)])
    addon.ops.object.mode_set(mode="EDIT")
    addon.ops.mesh.select_all(action="SELECT")
    addon.ops.mesh.delete_loose()
    addon.ops.object.mode_set(mode="OBJECT")
    half.modifiers.new("Mirror", "MIRROR")
    addon.ops.humanseg.segment()
    whole = half.evaluated_get(addon.context.evaluated_depsgraph_get()).data
    x, groups = np.array([vertex.co.x for vertex in whole.vertices]), weights(half, mesh=whole)
    assert np.median(x[groups["Seg.Hand.L"] > 0]) > 0.1 > -0.1 > np.median(x[groups["Seg.Hand.R"] > 0])


def test_corrections_are_kept_or_asked_about(addon, person, values):
    addon.ops.humanseg.segment()
    correct(addon, person, "apparel")
    addon.ops.humanseg.segment(labels="sapiens_v2")
    assert (values(person)[:10] == SAPIENS_V1.id("apparel")).all()
    before = values(person)
    with pytest.raises(RuntimeError, match=r"your corrections to \d+ vertices.*discard_corrections=True"):
        addon.ops.humanseg.segment(labels="cihp")
    assert (values(person) == before).all()
    assert addon.ops.humanseg.segment(labels="cihp", discard_corrections=True) == {"FINISHED"}


def test_a_scripts_change_to_a_group_counts_as_a_correction(addon, person, values, assert_in_step):
    addon.ops.humanseg.segment()
    row = int(np.argmax(values(person) == SAPIENS_V1.id("face_neck")))
    person.vertex_groups["Seg.Hand.L"].add([row], 1, "REPLACE")
    addon.ops.humanseg.segment()
    assert values(person)[row] == SAPIENS_V1.id("left_hand")
    assert_in_step(person)
    person.vertex_groups["Seg.Hand.R"].add([row], 0.4, "REPLACE")
    with pytest.raises(RuntimeError, match="weights that you painted"):
        addon.ops.humanseg.segment()


def test_what_is_not_a_person_is_labelled_only_if_forced(addon):
    addon.ops.mesh.primitive_torus_add()
    mesh = addon.context.object.data
    with pytest.raises(RuntimeError, match="one whole person"):
        addon.ops.humanseg.segment()
    assert "humanseg" not in mesh
    addon.ops.humanseg.segment(force=True)
    assert "humanseg_label" in mesh.attributes


def test_a_bad_model_file_is_named(addon, person, tmp_path):
    (tmp_path / "mine.onnx").write_text("not a model")
    with pytest.raises(RuntimeError, match=r"mine\.onnx is damaged"):
        addon.ops.humanseg.segment(model=str(tmp_path / "mine.onnx"))


def test_a_download_respects_the_online_setting_and_asks(addon, person, monkeypatch, tmp_path):
    monkeypatch.setenv("HUMANSEG_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(backbone, "URL", (tmp_path / "absent").as_uri())
    with pytest.raises(RuntimeError, match="Allow Online Access"):
        addon.ops.humanseg.segment(refine=True, allow_download=True)
    addon.context.preferences.system.use_online_access = True
    try:
        with pytest.raises(RuntimeError, match="allow_download=True"):
            addon.ops.humanseg.segment(refine=True)
        with pytest.raises(RuntimeError, match="Cannot download"):
            addon.ops.humanseg.segment(refine=True, allow_download=True)
    finally:
        addon.context.preferences.system.use_online_access = False
    assert "humanseg" not in person.data


def test_nothing_is_written_before_the_last_step(addon, person):
    steps, fractions = segment_objects([person], DEFAULTS), []
    for progress in steps:
        fractions.append(progress.fraction)
        assert "humanseg" not in person.data and not person.vertex_groups
    assert len(fractions) > 2 and fractions == sorted(fractions) and person.vertex_groups


def test_deleting_the_object_between_steps_stops_the_job(addon, person):
    steps = segment_objects([person], DEFAULTS)
    next(steps)
    addon.data.objects.remove(person)
    with pytest.raises(HumansegError, match="deleted"):
        run(steps)


def test_every_operator_has_a_tooltip_and_undo(addon):
    operators = [cls for cls in CLASSES if issubclass(cls, addon.types.Operator)]
    assert len(operators) == len(dir(addon.ops.humanseg))
    assert all(len(cls.__doc__) > 15 and "UNDO" in cls.bl_options for cls in operators)
