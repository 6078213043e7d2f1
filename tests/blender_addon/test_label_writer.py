import json

import numpy as np
import pytest

from humanseg.blender_addon.label_reader import read_layer
from humanseg.blender_addon.label_record import SEALS
from humanseg.blender_addon.scene_mesh import positions, read_objects
from humanseg.core.errors import HumansegError
from humanseg.core.labels import MISSING


def paint(obj, domain="POINT", data_type="BYTE_COLOR"):
    attribute = obj.data.color_attributes.new("Scan", data_type, domain)
    attribute.data.foreach_set("color_srgb", np.tile([0.2, 0.4, 0.6, 1], len(attribute.data)))


def state(obj):
    mesh, colours = obj.data, obj.data.color_attributes
    active = obj.vertex_groups.active
    return (
        sorted(name for name in mesh.attributes.keys() if not name.startswith((".select", ".uv_select"))),  # noqa: SIM118
        obj.vertex_groups.keys(),
        active and active.name,
        (colours.active_color_name, colours.default_color_name),
        (list(mesh.keys()), list(obj.keys())),
        positions(mesh).tobytes(),
    )


def test_labels_become_an_attribute_colours_and_groups_for_both_sides(sheet, give_labels, values, assert_in_step):
    obj, labels = sheet
    give_labels([obj], labels)
    assert (values(obj) == labels).all()
    assert obj.vertex_groups.keys() == ["Seg.Hair", "Seg.Arm.L", "Seg.Arm.R", "Seg.UpperClothing"]
    assert_in_step(obj)


def test_smooth_weights_blend_and_sum_to_one(addon, sheet, give_labels, weights, assert_in_step):
    obj, labels = sheet
    give_labels([obj], labels, "SMOOTH")
    assert_in_step(obj)
    hair = weights(obj)["Seg.Hair"].reshape(21, 21)[10]
    assert hair[0] == 1 and 0.5 < hair[6] < 1 and 0 < hair[7] < 0.5 and hair[12] == 0


@pytest.mark.parametrize("coloured", [False, True])
def test_removal_restores_the_original(addon, sheet, give_labels, coloured):
    obj, labels = sheet
    obj.vertex_groups.new(name="Mine").add([1, 2], 0.5, "REPLACE")
    if coloured:
        paint(obj)
    before = state(obj)
    give_labels([obj], labels)
    assert state(obj)[2:4] == before[2:4]
    give_labels([obj], labels[::-1], "SMOOTH")
    addon.ops.humanseg.remove_segmentation()
    assert state(obj) == before
    assert obj.vertex_groups["Mine"].weight(2) == 0.5


def test_names_that_are_taken_are_left_alone(addon, sheet, give_labels, values, weights):
    obj, labels = sheet
    obj.vertex_groups.new(name="Seg.Arm.R").add([0], 0.25, "REPLACE")
    obj.data.attributes.new("humanseg_label", "FLOAT", "POINT").data[0].value = 7.5
    for _ in range(2):
        give_labels([obj], labels)
    assert {"Seg.Arm.R", "Seg.Arm.L.001", "Seg.Arm.R.001"} == {name for name in weights(obj) if "Arm" in name}
    assert (values(obj, "humanseg_label.001") == labels).all()
    addon.ops.humanseg.remove_segmentation()
    assert weights(obj)["Seg.Arm.R"].sum() == 0.25 and values(obj)[0] == 7.5 and len(obj.vertex_groups) == 1


@pytest.mark.parametrize(
    "colour", [None, ("POINT", "BYTE_COLOR"), ("CORNER", "BYTE_COLOR"), ("CORNER", "FLOAT_COLOR")], ids=str
)
@pytest.mark.parametrize("material", [False, True])
def test_blenders_exporters_write_the_artists_colours(addon, sheet, give_labels, tmp_path, colour, material):
    obj, labels = sheet
    if colour:
        paint(obj, *colour)
    if material:
        obj.data.materials.append(addon.data.materials.new("Skin"))

    def exported():
        addon.ops.wm.obj_export(filepath=str(tmp_path / "a.obj"), export_colors=True)
        addon.ops.wm.ply_export(filepath=str(tmp_path / "a.ply"), export_attributes=False)
        return (tmp_path / "a.obj").read_bytes(), (tmp_path / "a.ply").read_bytes()

    def first_colour(export, load, name):
        export(filepath=str(tmp_path / name), use_selection=True)
        load(filepath=str(tmp_path / name))
        copy = addon.context.selected_objects[0]
        found = [np.array([item.color for item in layer.data]) for layer in copy.data.color_attributes]
        addon.data.objects.remove(copy)
        obj.select_set(True)
        return np.unique(found[0].round(2), axis=0).tolist() if found else [[1, 1, 1, 1]]

    formats = [(addon.ops.export_scene.gltf, addon.ops.import_scene.gltf, "a.glb")]
    formats += [(addon.ops.export_scene.fbx, addon.ops.import_scene.fbx, "a.fbx")] * bool(colour or not material)
    before = [first_colour(*form) for form in formats], exported()
    give_labels([obj], labels)
    assert ([first_colour(*form) for form in formats], exported()) == before


def test_a_skinned_mesh_gets_no_groups_until_asked(addon, sheet, skin, give_labels, weights, assert_in_step):
    obj, labels = sheet
    skin(obj)
    posed = read_objects([obj]).vertices
    give_labels([obj], labels)
    assert obj.vertex_groups.keys() == ["root"]
    addon.ops.humanseg.set_groups(weights="HARD")
    assert len(weights(obj)) == 4 and (read_objects([obj]).vertices == posed).all()
    assert_in_step(obj)
    addon.ops.humanseg.set_groups(weights="NONE")
    assert obj.vertex_groups.keys() == ["root"]


def test_a_shared_shoe_gets_a_side_each_and_is_shared_again_after(addon, sheet, give_labels, values):
    left, _ = sheet
    right = left.copy()
    right.name, right.scale.x = "Sheet right", -1
    addon.context.scene.collection.objects.link(right)
    right.select_set(True)
    give_labels([left, right], np.repeat([4, 4], 441))
    assert left.data == right.data
    give_labels([left, right], np.repeat([4, 9], 441))
    assert (set(values(left)), set(values(right))) == ({4}, {9})
    addon.ops.humanseg.remove_segmentation()
    assert left.data == right.data and len(addon.data.meshes) == 1


def test_linked_data_is_refused_with_the_reason(addon, sheet, tmp_path):
    obj, _ = sheet
    addon.data.libraries.write(str(tmp_path / "library.blend"), {obj.data})
    with addon.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.meshes = ["Sheet"]
    obj.data = wanted.meshes[0]
    with pytest.raises(RuntimeError, match="linked from another file"):
        addon.ops.humanseg.segment()


def test_labels_of_format_1_open_and_newer_ones_are_refused(addon, sheet, tmp_path):
    obj, labels = sheet
    seals = {3: (41 + 6) ** 5 % 262139, 6: (41 + 12) ** 5 % 262139, 14: (41 + 28 + 1) ** 5 % 262139}
    obj.data.attributes.new("a", "INT", "POINT").data.foreach_set("value", labels.tolist())
    obj.data.attributes.new(".d", "INT", "POINT").data.foreach_set("value", [seals[label] for label in labels])
    names = {"label": "a", "color": "b", "confidence": "c", "seal": ".d", "white": "e"}
    layer = {"set_name": "sapiens_v1", "attributes": names, "weights": "NONE", "groups": {}, "counts": {}}
    record = {"format_version": 1, "layers": {"PARTS": layer}, "vertex_count": 441, "split_from": ""}
    obj.data["humanseg"] = json.dumps(record)
    addon.ops.wm.save_as_mainfile(filepath=str(tmp_path / "old.blend"))
    addon.ops.wm.open_mainfile(filepath=str(tmp_path / "old.blend"))
    obj = addon.data.objects["Sheet"]
    found = read_layer([obj], "PARTS")
    assert (found.labels == labels).all() and (found.corrected == (labels == 14)).all()
    obj.data["humanseg"] = json.dumps({**record, "format_version": 2})
    with pytest.raises(HumansegError, match="format version 2"):
        read_layer([obj], "PARTS")


def test_no_blend_of_two_seals_is_a_seal():
    seals = SEALS[[*range(20), MISSING]].ravel()
    first, second = np.meshgrid(seals, seals)
    for share in (1 / 2, 1 / 3, 1 / 4, 1 / 5, 2 / 5, 1 / 8, 3 / 8):
        assert not np.isin(np.rint(first * share + second * (1 - share))[first != second], seals).any()
