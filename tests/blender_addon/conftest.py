"""Fixtures for the add-on's operators: a scene with a generated person in it."""

import numpy as np
import pytest


@pytest.fixture
def addon(empty_scene):
    """bpy, with an empty scene and the add-on registered."""
    import humanseg

    humanseg.register()
    yield empty_scene
    humanseg.unregister()


@pytest.fixture
def add_mesh(addon):
    """Add a selected, active, smooth-shaded object."""

    def add(vertices, faces, name="Person"):
        mesh = addon.data.meshes.new(name)
        mesh.from_pydata(np.asarray(vertices).tolist(), [], np.asarray(faces).tolist(), shade_flat=False)
        obj = addon.data.objects.new(name, mesh)
        addon.context.scene.collection.objects.link(obj)
        obj.select_set(True)
        addon.context.view_layer.objects.active = obj
        return obj

    return add


@pytest.fixture(scope="session")
def small_person(bare_assets):
    """A generated person of few vertices."""
    from humanseg.training.people.person import generate

    return generate(3, bare_assets, style="low_poly")


@pytest.fixture
def give_labels(addon):
    """Write known sapiens_v1 labels on objects, so that a test does not depend on the network."""
    from humanseg.blender_addon.label_record import Layer
    from humanseg.blender_addon.label_writer import write_labels
    from humanseg.blender_addon.scene_mesh import read_objects
    from humanseg.core.labels import SAPIENS_V1

    def give(objects, labels, groups="AUTO", confidence=None):
        write_labels(objects, read_objects(objects), [Layer.fresh(SAPIENS_V1, np.asarray(labels), confidence)], groups)

    return give


@pytest.fixture
def sheet(add_mesh):
    """A 21 x 21 grid of quads with UVs, and labels for it: hair, left_arm and upper_clothing in bands along X."""
    y, x = np.mgrid[:21, :21].reshape(2, -1)
    corner = (21 * y + x)[(x < 20) & (y < 20)]
    vertices = np.column_stack([x / 20, y / 20, 0.1 * np.sin(x / 3) * np.cos(y / 4)])
    obj = add_mesh(vertices, corner[:, None] + (0, 1, 22, 21), "Sheet")
    uvs = vertices[[loop.vertex_index for loop in obj.data.loops], :2]
    obj.data.uv_layers.new(name="UVMap").data.foreach_set("uv", uvs.ravel())
    return obj, np.array([3, 6, 14], np.uint8)[x // 7]


@pytest.fixture
def skin(addon):
    """Bind an object to a new armature of one bone, in a pose."""

    def bind(obj):
        from humanseg.blender_addon.armature import bind, make_armature
        from humanseg.blender_addon.editing import select_only

        ends = {"root": np.array([[0.0, 0, 0], [0, 0, 1]])}
        rig = make_armature("Skeleton", addon.context.scene.collection, ends, {}, np.eye(3))
        obj.vertex_groups.new(name="root").add(range(len(obj.data.vertices)), 1, "REPLACE")
        bind([obj], rig)
        rig.pose.bones[0].rotation_quaternion = (0.98, 0.2, 0, 0)
        select_only([obj])
        return rig

    return bind


@pytest.fixture
def values():
    """Read an attribute as an array."""

    def read(obj, name="humanseg_label"):
        return np.array([getattr(item, "value", None) for item in obj.data.attributes[name].data])

    return read


@pytest.fixture
def weights():
    """Read the weights of the groups that start with a prefix, by name."""

    def read(obj, prefix="Seg.", mesh=None):
        mesh = mesh or obj.data
        table = np.zeros((len(obj.vertex_groups), len(mesh.vertices)))
        for vertex in mesh.vertices:
            for item in vertex.groups:
                table[item.group, vertex.index] = item.weight
        return {group.name: table[group.index] for group in obj.vertex_groups if group.name.startswith(prefix)}

    return read


@pytest.fixture
def assert_in_step(values, weights):
    """Check that an object's label attribute, colours and any groups all say the same."""
    from humanseg.core.labels import SAPIENS_V1

    def check(obj):
        labels = values(obj)
        colours = np.array([item.color_srgb[:3] for item in obj.data.attributes["humanseg_color"].data])
        assert np.abs(colours * 255 - SAPIENS_V1.colours[labels]).max() < 1
        if groups := weights(obj):
            own = np.array([groups[SAPIENS_V1.group_name(label)][row] for row, label in enumerate(labels)])
            assert np.allclose(sum(groups.values()), 1, atol=1e-4)
            assert (own >= np.max(list(groups.values()), axis=0) - 1e-6).all()

    return check
