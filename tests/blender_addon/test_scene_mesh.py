import bpy
import numpy as np
import pytest
from mathutils import Matrix
from numpy.testing import assert_allclose, assert_array_equal

from humanseg import HumansegError
from humanseg.blender_addon.scene_mesh import person_objects, positions, read_objects
from humanseg.core.mesh import area_vectors

pytestmark = pytest.mark.usefixtures("empty_scene")


def ball(name="ball", centre=(0, 0, 0), radius=1.0):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=12, ring_count=8, radius=radius)
    obj = bpy.context.object
    obj.name = name
    obj.data.transform(Matrix.Translation(centre))
    return obj


def rig(obj, bone="bone", shift=(0, 0, 0)):
    """Bind all of the object to one bone of a new armature, which moves it along the world's X and nothing else."""
    bpy.ops.object.armature_add()
    armature = bpy.context.object
    armature.data.bones[0].name = bone
    armature.pose.bones[0].location = shift
    obj.vertex_groups.new(name=bone).add(range(len(obj.data.vertices)), 1, "REPLACE")
    obj.modifiers.new("rig", "ARMATURE").object = armature
    return armature


def volume(vertices, faces):
    return np.sum(area_vectors(vertices, faces) * vertices[faces[:, 0]]) / 3


def subdividing_nodes():
    tree = bpy.data.node_groups.new("subdivide", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    first, middle, last = map(tree.nodes.new, ("NodeGroupInput", "GeometryNodeSubdivideMesh", "NodeGroupOutput"))
    tree.links.new(first.outputs[0], middle.inputs[0])
    tree.links.new(middle.outputs[0], last.inputs[0])
    return tree


@pytest.mark.parametrize("kind", ["SUBSURF", "DECIMATE", "REMESH", "MIRROR", "MASK", "SOLIDIFY", "ARRAY", "NODES"])
def test_original_vertices_are_posed_whatever_changes_the_topology(kind):
    obj = ball(centre=(2, 0, 0))
    rest = positions(obj.data)
    obj.shape_key_add()
    key = obj.shape_key_add()
    key.data.foreach_set("co", (rest + np.float32([0, 2, 0])).ravel())
    key.value = 0.5
    modifier = obj.modifiers.new("topology", kind)
    if kind == "DECIMATE":
        modifier.ratio = 0.3
    elif kind == "MASK":
        modifier.vertex_group = obj.vertex_groups.new(name="shown").name
        obj.vertex_groups["shown"].add(range(40), 1, "REPLACE")
    elif kind == "NODES":
        modifier.node_group = subdividing_nodes()
    obj.parent = rig(obj, shift=(3, 0, 0))
    obj.parent.scale = 2, 2, 2
    before = set(bpy.data.user_map())

    mesh = read_objects([obj])

    assert_allclose(mesh.vertices, 2 * (rest + np.array([3, 1, 0])), atol=1e-5)
    assert len(mesh.faces) == len(obj.data.loop_triangles)
    assert_array_equal(mesh.whole[0][: len(rest)], mesh.vertices)
    assert len(mesh.whole[1]) == len(mesh.faces) * (2 if kind == "MIRROR" else 1)
    assert set(bpy.data.user_map()) == before
    assert [modifier.show_viewport for modifier in obj.modifiers] == [True, True]


def test_the_network_sees_both_halves_of_a_mirrored_mesh():
    head, arm = ball("a"), ball("b", centre=(3, 0, 0))
    arm.modifiers.new("mirror", "MIRROR")
    mesh = read_objects([head, arm, ball("c", centre=(0, 0, -3))])
    vertices, faces = mesh.whole
    assert mesh.vertices[:, 0].min() == pytest.approx(-1)
    assert vertices[faces][..., 0].min() == pytest.approx(-4)
    assert volume(vertices, faces) == pytest.approx(volume(mesh.vertices, mesh.faces) * 4 / 3)


def test_a_mask_removes_helper_shells_from_sight_but_not_body_parts():
    body, shell, hand = ball("body"), ball("shell", radius=1.1), ball("hand", centre=(3, 0, 0))
    faces = len(body.data.loop_triangles)
    body.vertex_groups.new(name="body").add(range(len(body.data.vertices)), 1, "REPLACE")
    with bpy.context.temp_override(active_object=body, selected_editable_objects=[body, shell, hand]):
        bpy.ops.object.join()
    bpy.context.view_layer.objects.active = body
    body.modifiers.new("mask", "MASK").vertex_group = "body"

    mesh = read_objects([body])

    vertices, seen = mesh.whole
    assert len(mesh.faces) == 3 * faces
    assert len(seen) == 2 * faces
    assert vertices[seen].max(axis=(0, 1)) == pytest.approx([4, 1, 1])


def test_two_objects_that_share_a_mesh_get_a_part_each_with_outward_faces():
    left = ball("left", centre=(2, 0, 0))
    right = left.copy()
    right.name, right.scale = "right", (-1, 1, 1)
    bpy.context.scene.collection.objects.link(right)
    mesh = read_objects([left, right])
    first, second = (mesh.vertices[part] for part in mesh.slices)
    assert mesh.object_names == ("left", "right")
    assert_allclose(second, first * [-1, 1, 1])
    halves = np.split(mesh.faces, mesh.face_offsets[1:])
    assert volume(mesh.vertices, halves[1]) == pytest.approx(volume(mesh.vertices, halves[0]))
    assert volume(mesh.vertices, halves[0]) > 3


def test_edit_mode_changes_are_read_and_the_mode_is_kept():
    obj = ball()
    count = len(obj.data.vertices)
    obj.modifiers.new("smooth", "SUBSURF")
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.primitive_cube_add()
    assert len(read_objects([obj]).vertices) == count + 8
    assert obj.mode == "EDIT"


def test_a_disabled_object_is_still_posed():
    obj = ball()
    rig(obj, shift=(3, 0, 0))
    obj.hide_viewport = True
    assert_allclose(read_objects([obj]).vertices, positions(obj.data) + np.array([3, 0, 0]), atol=1e-5)


def test_an_object_far_from_the_origin_keeps_its_detail():
    obj = ball()
    obj.location = 1e6, 0, 0
    assert_allclose(read_objects([obj]).vertices - [1e6, 0, 0], positions(obj.data), atol=1e-8)


def test_an_armature_stands_for_its_visible_meshes():
    body, hair, eyes, spare, widget, _stranger = map(ball, ("body", "hair", "eyes", "spare", "widget", "stranger"))
    armature = rig(body)  # Bound without being a child.
    hair.parent = spare.parent = widget.parent = armature
    eyes.parent = hair
    spare.hide_set(True)
    armature.pose.bones[0].custom_shape = widget
    assert person_objects([armature]) == [body, eyes, hair]
    assert person_objects([hair, body, hair]) == [body, hair]


def test_a_selection_without_a_person_says_why():
    with pytest.raises(HumansegError, match="nothing is selected"):
        person_objects([])
    bpy.ops.object.empty_add()
    with pytest.raises(HumansegError, match="no mesh"):
        person_objects([bpy.context.object])
    bpy.context.object.instance_type = "COLLECTION"
    with pytest.raises(HumansegError, match="Make Instances Real"):
        person_objects([bpy.context.object])


def test_nan_is_refused_by_object_name():
    obj = ball("broken")
    obj.data.attributes["position"].data.foreach_set("vector", np.full(3 * len(obj.data.vertices), np.nan, "f4"))
    obj.data.update()
    with pytest.raises(HumansegError, match="broken has NaN"):
        read_objects([obj])
