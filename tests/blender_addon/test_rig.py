import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from humanseg.blender_addon.scene_mesh import positions, read_objects
from humanseg.blender_addon.upright import stand_upright
from humanseg.core.labels import BODY, JOINTS
from humanseg.core.mesh import lengths


@pytest.fixture
def scan(addon, add_mesh, small_person):
    """A person as a scan imports: every edge a seam, lying down, in centimetres, under an empty."""
    corners = small_person.faces.ravel()
    obj = add_mesh(small_person.vertices[corners], np.arange(len(corners)).reshape(-1, 3))
    obj.parent = root = addon.data.objects.new("Root", None)
    addon.context.scene.collection.objects.link(root)
    root.rotation_euler.x, root.scale, root.location = np.pi / 2, (100, 100, 100), (5, 6, 7)
    return obj


def test_a_raw_scan_poses_with_no_gaps(addon, scan, small_person, weights):
    before, corners = read_objects([scan]).vertices, small_person.faces.ravel()
    addon.ops.humanseg.create_rig()
    rig = scan.find_armature()
    assert np.allclose(read_objects([scan]).vertices, before, atol=1e-2)
    assert len(rig.data.bones) == 17 and rig.data.bones["hand.L"].parent.name == "forearm.L"
    elbow = small_person.joints[JOINTS.index("left_elbow")] @ np.array(scan.matrix_world)[:3, :3].T + (5, 6, 7)
    assert lengths(np.array(rig.data.bones["forearm.L"].head_local) - elbow) < 15
    table = np.array(list(weights(scan, "").values()))
    assert np.allclose(table.sum(axis=0), 1, atol=1e-4) and (table > 0).sum(axis=0).max() <= 4

    rig.pose.bones["forearm.L"].rotation_quaternion = (0.7, 0.7, 0, 0)
    posed = read_objects([scan]).vertices
    moved, regions = lengths(posed - before) > 1, small_person.body[corners]
    assert moved[regions == BODY.id("left_hand")].mean() > 0.8 and moved[regions == BODY.id("head")].mean() < 0.05
    one_of_each = np.empty_like(small_person.vertices, float)
    one_of_each[corners] = posed
    assert (one_of_each[corners] == posed).all()
    with pytest.raises(RuntimeError, match="already has an armature"):
        addon.ops.humanseg.create_rig()


def test_the_rig_leaves_the_artists_groups_alone(addon, scan, weights):
    scan.vertex_groups.new(name="head").add([0], 0.5, "REPLACE")
    addon.ops.humanseg.create_rig()
    assert weights(scan, "head")["head"].sum() == 0.5 and "head" not in scan.find_armature().data.bones


def test_stand_upright_turns_the_root_and_not_the_mesh(addon, scan):
    local = positions(scan.data)
    addon.ops.humanseg.stand_upright()
    assert (positions(scan.data) == local).all() and scan.matrix_basis.is_identity
    assert np.array(scan.matrix_world)[:3, :3].diagonal().min() > 85
    assert read_objects([scan]).vertices[:, 2].min() == pytest.approx(0, abs=1e-2)


def test_a_turn_close_to_the_axes_is_made_exact_and_others_stay_behind(addon, scan):
    other = scan.copy()
    addon.context.scene.collection.objects.link(other)
    vertices, theirs = read_objects([scan]).vertices, read_objects([other]).vertices
    stand_upright([scan], vertices, Rotation.from_euler("xyz", (-86, 3, 5), degrees=True).as_matrix())
    assert (read_objects([other]).vertices == theirs).all()
    assert np.allclose(np.array(scan.matrix_world)[:3, :3], 100 * np.eye(3), atol=1e-3)
