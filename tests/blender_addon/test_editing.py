import numpy as np
import pytest

from humanseg.blender_addon import vertex_groups
from humanseg.blender_addon.editing import set_flags, vertex_flags
from humanseg.blender_addon.label_record import stored_layers
from humanseg.blender_addon.scene_mesh import object_mode

ROWS = np.arange(441)


def flags(obj, name):
    with object_mode():
        return vertex_flags([obj], name)


def edit(bpy, obj, selected):
    set_flags([obj], selected, np.zeros_like(selected))
    bpy.ops.object.mode_set(mode="EDIT")


def test_select_hide_and_isolate(addon, sheet, give_labels):
    obj, labels = sheet
    give_labels([obj], labels)
    ops = addon.ops.humanseg
    ops.select_part(part="hair")
    assert obj.mode == "EDIT" and (flags(obj, "select") == (labels == 3)).all()
    ops.select_part(part="left_arm", extend=True)
    assert (flags(obj, "select") == (labels != 14)).all()
    ops.hide_part(part="hair")
    assert (flags(obj, "hide") == (labels == 3)).all() and (flags(obj, "select") == (labels == 6)).all()
    ops.hide_part(part="hair")
    assert not flags(obj, "hide").any()
    ops.isolate_part(part="left_arm")
    assert (flags(obj, "hide") == (labels != 6)).all()
    ops.show_all()
    assert not flags(obj, "hide").any()
    with pytest.raises(RuntimeError, match="no part 'tail'"):
        ops.select_part(part="tail")


def test_select_low_confidence(addon, sheet, give_labels):
    obj, labels = sheet
    give_labels([obj], labels, confidence=np.where(ROWS % 50, 0.9, 0.3))
    addon.context.tool_settings.mesh_select_mode = (False, False, True)
    addon.ops.humanseg.select_low_confidence()
    assert (flags(obj, "select") == (ROWS % 50 == 0)).all()


@pytest.mark.parametrize("groups", ["HARD", "SMOOTH", "NONE"])
def test_assign_moves_vertices_everywhere_at_once(addon, sheet, give_labels, values, assert_in_step, groups):
    obj, labels = sheet
    give_labels([obj], labels, groups)
    edit(addon, obj, ROWS < 63)
    addon.ops.humanseg.assign_part(part="right_hand")
    assert obj.mode == "EDIT"
    addon.ops.object.mode_set(mode="OBJECT")
    assert (values(obj) == np.where(ROWS < 63, 10, labels)).all()
    assert stored_layers(obj)["PARTS"].counts["right_hand"] == 63
    assert ("Seg.Hand.L" in obj.vertex_groups) == (groups != "NONE")
    assert_in_step(obj)


def test_undoing_an_assignment_brings_back_the_list_of_parts(addon, sheet, give_labels, values, assert_in_step):
    obj, labels = sheet
    give_labels([obj], labels)
    before = stored_layers(obj)["PARTS"].counts
    addon.ops.ed.undo_push()
    edit(addon, obj, labels == 3)
    addon.ops.ed.undo_push()
    addon.ops.humanseg.assign_part(part="torso")
    addon.ops.ed.undo_push()
    addon.ops.ed.undo()
    assert obj.mode == "EDIT" and stored_layers(obj)["PARTS"].counts == before
    addon.ops.object.mode_set(mode="OBJECT")
    assert (values(obj) == labels).all()
    assert_in_step(obj)


def test_assign_takes_both_sides_of_a_seam(addon, add_mesh, give_labels, values):
    obj = add_mesh([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [3, 4, 5]])
    give_labels([obj], [3] * 6)
    edit(addon, obj, np.arange(6) < 3)
    addon.ops.humanseg.assign_part(part="torso")
    addon.ops.object.mode_set(mode="OBJECT")
    assert values(obj).tolist() == [13, 13, 13, 13, 3, 13]


def test_assign_leaves_painted_weights_elsewhere(addon, sheet, give_labels):
    obj, labels = sheet
    give_labels([obj], labels, "SMOOTH")
    obj.vertex_groups["Seg.Hair"].add([440], 0.3, "REPLACE")
    edit(addon, obj, ROWS < 5)
    addon.ops.humanseg.assign_part(part="torso")
    addon.ops.object.mode_set(mode="OBJECT")
    assert obj.vertex_groups["Seg.Hair"].weight(440) == pytest.approx(0.3)
    with pytest.raises(RuntimeError, match="painted"):
        addon.ops.humanseg.set_groups(weights="HARD")


@pytest.mark.parametrize("large", [1, 1000])
@pytest.mark.parametrize("groups", ["HARD", "SMOOTH"])
def test_blenders_own_assign_is_followed(addon, sheet, give_labels, values, assert_in_step, monkeypatch, groups, large):
    monkeypatch.setattr(vertex_groups, "LARGE", large)
    obj, labels = sheet
    obj.shape_key_add(name="Basis")
    give_labels([obj], labels, groups)
    edit(addon, obj, ROWS < 42)
    obj.vertex_groups.active = obj.vertex_groups["Seg.Arm.R"]
    addon.ops.object.vertex_group_assign()
    addon.ops.object.mode_set(mode="OBJECT")
    assert (values(obj) == np.where(ROWS < 42, 11, labels)).all()
    assert (len(addon.data.scenes), len(addon.data.objects), len(addon.data.node_groups)) == (1, 1, 0)
    assert_in_step(obj)


def test_setting_the_attribute_is_followed(addon, sheet, give_labels, values, assert_in_step):
    obj, labels = sheet
    give_labels([obj], labels)
    edit(addon, obj, ROWS < 42)
    obj.data.attributes.active = obj.data.attributes["humanseg_label"]
    addon.ops.mesh.attribute_set(value_int=13)
    addon.ops.object.mode_set(mode="OBJECT")
    assert (values(obj) == np.where(ROWS < 42, 13, labels)).all()
    assert_in_step(obj)


@pytest.mark.parametrize("groups", ["HARD", "SMOOTH", "NONE"])
@pytest.mark.parametrize("tool", ["subdivide", "SUBSURF", "DECIMATE"])
def test_new_vertices_get_a_neighbours_label(addon, sheet, give_labels, values, assert_in_step, groups, tool):
    obj, labels = sheet
    give_labels([obj], labels, groups)
    if tool == "subdivide":
        edit(addon, obj, ROWS >= 0)
        addon.ops.mesh.subdivide(number_cuts=2)
        addon.ops.object.mode_set(mode="OBJECT")
    else:
        modifier = obj.modifiers.new("Tool", tool)
        if tool == "DECIMATE":
            modifier.ratio = 0.6
        addon.ops.object.modifier_apply(modifier="Tool")
    band = np.array([vertex.co.x for vertex in obj.data.vertices]) * 20 + 0.5
    found = values(obj)
    assert len(found) != 441 and set(found) == {3, 6, 14}
    clear = np.abs(band - 7 * np.rint(band / 7)) > 1.1
    assert (found == np.array([3, 6, 14])[(band // 7).astype(int)])[clear].all()
    assert_in_step(obj)


@pytest.mark.parametrize("groups", ["HARD", "SMOOTH"])
def test_groups_that_come_with_join_are_still_ours(addon, sheet, add_mesh, give_labels, groups):
    obj, labels = sheet
    obj.vertex_groups.new(name="Seg.Torso").add([0], 1, "REPLACE")
    shoe = add_mesh([[5, 0, 0], [6, 0, 0], [5, 1, 0]], [[0, 1, 2]], "Shoe")
    give_labels([obj, shoe], [*labels, 4, 4, 4], groups)
    addon.context.view_layer.objects.active = obj
    addon.ops.object.join()
    addon.ops.humanseg.remove_segmentation()
    assert obj.vertex_groups.keys() == ["Seg.Torso"]


def test_a_group_that_undo_has_lost_is_made_again(addon, sheet, give_labels, assert_in_step):
    obj, labels = sheet
    give_labels([obj], labels)
    addon.ops.ed.undo_push()
    edit(addon, obj, ROWS < 42)
    addon.ops.humanseg.assign_part(part="torso")
    addon.ops.ed.undo_push()
    addon.ops.object.mode_set(mode="OBJECT")
    addon.ops.humanseg.remove_segmentation()
    addon.ops.ed.undo_push()
    addon.ops.ed.undo()
    addon.ops.object.mode_set(mode="OBJECT")
    assert "Seg.Torso" in addon.context.object.vertex_groups
    assert_in_step(addon.context.object)


def test_deleting_all_groups_keeps_the_labels_and_brings_no_group_back(addon, sheet, give_labels, values):
    obj, labels = sheet
    give_labels([obj], labels)
    obj.vertex_groups.clear()
    addon.ops.humanseg.smooth_borders()
    assert not obj.vertex_groups and (values(obj) == labels).all()


def test_smooth_borders_removes_teeth_and_specks(addon, sheet, give_labels, values, assert_in_step):
    obj, labels = sheet
    rough = labels.copy()
    rough[[21 * 4 + 7, 21 * 12 + 7, 21 * 9 + 17]] = 3
    give_labels([obj], rough)
    addon.ops.humanseg.smooth_borders()
    assert (values(obj) == labels).all()
    assert_in_step(obj)


def test_unlabelled_and_empty_selections_say_why(addon, sheet):
    with pytest.raises(RuntimeError, match="no labels yet"):
        addon.ops.humanseg.smooth_borders()
    sheet[0].select_set(False)
    with pytest.raises(RuntimeError, match="Nothing is selected"):
        addon.ops.humanseg.segment()
