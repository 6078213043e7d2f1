import numpy as np
import pytest


def corners(obj, weights):
    """Everything about each face corner, by the face's centre and the corner's position."""
    mesh, mine = obj.data, weights(obj, "Mine")["Mine"]
    key, uv = (
        mesh.shape_keys.key_blocks["Bulge"].data if mesh.shape_keys else mesh.vertices,
        mesh.uv_layers["UVMap"].data,
    )
    return [
        (
            tuple(np.round([*face.center, *mesh.vertices[vertex].co], 4)),
            [*mesh.corner_normals[loop].vector, *uv[loop].uv, *key[vertex].co, mine[vertex], face.material_index],
        )
        for face in mesh.polygons
        for loop, vertex in zip(face.loop_indices, face.vertices)
    ]


@pytest.mark.parametrize("keyed", [False, True])
def test_each_face_lands_in_one_object_with_all_that_it_had(addon, sheet, give_labels, weights, assert_in_step, keyed):
    obj, labels = sheet
    for name in ("Cloth", "Skin"):
        obj.data.materials.append(addon.data.materials.new(name))
    obj.data.polygons.foreach_set("material_index", np.arange(400) % 2)
    obj.vertex_groups.new(name="Mine").add(range(0, 441, 3), 0.4, "REPLACE")
    obj.data["artist"] = {"notes": 3}
    if keyed:
        obj.shape_key_add(name="Basis")
        for point in obj.shape_key_add(name="Bulge").data:
            point.co.z += point.co.x
    give_labels([obj], labels)
    before, attributes = dict(corners(obj, weights)), set(obj.data.attributes.keys())

    addon.ops.humanseg.separate_parts()
    pieces = list(addon.context.selected_objects)
    after = [corner for piece in pieces for corner in corners(piece, weights)]
    assert len(pieces) == 3 and "Sheet.Seg.Arm.L" in addon.data.objects
    assert addon.data.meshes.keys() == addon.data.objects.keys()
    assert sorted(key for key, _ in after) == sorted(before)
    assert np.allclose([found for _, found in after], [before[key] for key, _ in after], atol=2e-3)
    for piece in pieces:
        assert piece.data.materials.keys() == ["Cloth", "Skin"] and piece.data["artist"]["notes"] == 3
        assert not piece.data.color_attributes.active_color_name
        assert not [name for name in set(piece.data.attributes.keys()) - attributes if "humanseg" in name]
        assert_in_step(piece)


def test_an_object_that_shares_the_mesh_is_not_cut(addon, sheet, give_labels):
    obj, labels = sheet
    give_labels([obj], labels)
    twin = obj.copy()
    addon.ops.humanseg.separate_parts()
    assert len(twin.data.polygons) == 400 > len(obj.data.polygons)


def test_loose_geometry_stays_in_the_object(addon, sheet, give_labels):
    obj, labels = sheet
    obj.data.vertices.add(1)
    obj.data.vertices[-1].co = (5, 5, 5)
    give_labels([obj], [*labels, 3])
    addon.ops.humanseg.separate_parts()
    assert [piece for piece in addon.data.objects for vertex in piece.data.vertices if vertex.co.x == 5] == [obj]
