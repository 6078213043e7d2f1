"""One person, in files as people bring them, gets the labels of the clean mesh through `humanseg segment`."""

import bpy
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import humanseg
from humanseg import LabelsFile
from humanseg.batch.cli import main
from humanseg.blender_addon.mesh_files import open_arrays
from humanseg.core.mesh import vertex_areas

SAME = 0.98  # Of the surface area.


@pytest.fixture(scope="module")
def clean(sample_person):
    vertices, faces = sample_person.vertices.astype(np.float64), sample_person.faces
    return vertices, faces, humanseg.segment(vertices, faces)


@pytest.fixture
def obj(clean, tmp_path):
    return open_arrays(tmp_path / "person", *clean[:2]).objects[0]


def segmented(path):
    assert main(["segment", str(path), "-o", str(path.with_name("labels.npz"))]) == 0
    return LabelsFile.load(path.with_name("labels.npz"))


def agreement(clean, labels):
    return np.average(labels == clean[2].labels, weights=vertex_areas(*clean[:2]))


def by_position(clean, vertices, labels):
    """The labels of a file's vertices, which are in the clean mesh's frame, in the clean mesh's order."""
    distances, nearest = KDTree(vertices).query(clean[0])
    assert np.median(distances) < 1e-4
    return labels[nearest]


@pytest.mark.parametrize(
    ("suffix", "to_clean"),
    [
        *((suffix, np.eye(3)) for suffix in (".ply", ".stl", ".usdc", ".blend")),
        *((suffix, Rotation.from_euler("x", 90, degrees=True).as_matrix()) for suffix in (".obj", ".glb")),
        (".fbx", Rotation.from_euler("x", 90, degrees=True).as_matrix() / 100),
    ],
)
def test_every_format_with_an_upper_case_suffix(clean, obj, export, tmp_path, suffix, to_clean):
    path = export(tmp_path / f"person{suffix}").rename(tmp_path / f"Zoë 扫描{suffix.upper()}")
    result = segmented(path)
    assert agreement(clean, by_position(clean, result.vertices @ to_clean.T, result.labels)) >= SAME
    assert np.abs(result.joints @ to_clean.T - clean[2].joints).mean() < 0.02
    assert np.abs(result.rotation @ to_clean.T / np.linalg.norm(to_clean[0]) - clean[2].rotation).max() < 0.1


@pytest.mark.parametrize(
    ("scale", "degrees", "offset"), [(1000, 90, 0), (1 / 0.0254, 180, 0), (1, 0, 1e6)], ids=["mm", "inches", "far"]
)
def test_units_axes_and_offsets(clean, tmp_path, obj_text, scale, degrees, offset):
    vertices = Rotation.from_euler("x", degrees, degrees=True).apply(clean[0]) * scale + offset
    (tmp_path / "a.obj").write_text(obj_text(vertices, clean[1]))
    assert agreement(clean, segmented(tmp_path / "a.obj").labels) >= SAME


def test_an_untidy_obj_lines_up_with_its_v_lines(clean, tmp_path, obj_text):
    vertices, faces, _ = clean
    random, count = np.random.default_rng(0), len(vertices)
    unused, speck = random.normal(size=(300, 3)), 20 + 0.005 * np.eye(3)
    order = random.permutation(count + 303)
    place = order.argsort()
    faces = np.where(random.random((len(faces), 1)) < 0.5, faces, faces[:, ::-1])
    faces = place[np.vstack([faces, faces[:200], faces[:50, [0, 0, 1]], count + 300 + np.arange(3)])]
    text = obj_text(np.vstack([vertices, unused, speck])[order])
    text += "".join(f"o {name}\n{obj_text([], part)}" for name, part in zip("cab", np.array_split(faces, 3)))
    text += f"l {place[count] + 1} {place[count + 1] + 1}\n"
    (tmp_path / "a.obj").write_bytes(text.replace("\n", "\r\n").encode())
    result = segmented(tmp_path / "a.obj")
    assert len(result.labels) == len(order)
    assert agreement(clean, result.labels[place[:count]]) >= SAME


def test_quads_and_ngons(clean, obj, export, tmp_path):
    import bmesh  # It exists only once bpy is loaded.

    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    bmesh.ops.join_triangles(mesh, faces=mesh.faces[:], angle_face_threshold=0.3, angle_shape_threshold=1.5)
    bmesh.ops.dissolve_edges(mesh, edges=[edge for edge in mesh.edges[:][::50] if edge.calc_face_angle(1) < 0.05])
    mesh.to_mesh(obj.data)
    assert {3, 4, 6} <= {polygon.loop_total for polygon in obj.data.polygons}
    result = segmented(export(tmp_path / "a.ply"))
    assert agreement(clean, by_position(clean, result.vertices, result.labels)) >= SAME


def test_a_mirrored_object_swaps_left_and_right(clean, obj, export, tmp_path):
    obj.scale.x = -1
    labels = segmented(export(tmp_path / "a.blend")).labels
    assert agreement(clean, clean[2].label_set.mirror[labels]) >= SAME


def test_half_a_mesh_under_a_mirror_modifier_is_a_whole_person(sample_person, export, tmp_path):
    left = sample_person.faces[sample_person.rest[sample_person.faces, 0].min(axis=1) > -1e-4]
    used, faces = np.unique(left, return_inverse=True)
    vertices, faces = sample_person.rest[used], faces.reshape(-1, 3)
    whole = humanseg.segment(
        np.vstack([vertices, vertices * [-1, 1, 1]]), np.vstack([faces, faces[:, ::-1] + len(used)])
    )
    obj = open_arrays(tmp_path / "half", vertices, faces).objects[0]
    obj.modifiers.new("mirror", "MIRROR")
    obj.modifiers.new("smooth", "SUBSURF")
    result = segmented(export(tmp_path / "a.blend"))
    assert len(result.labels) == len(vertices)
    assert np.average(result.labels == whole.labels[: len(used)], weights=vertex_areas(vertices, faces)) >= SAME


def test_a_rigged_gltf(clean, obj, export, tmp_path):
    bpy.ops.object.armature_add()
    obj.parent = obj.modifiers.new("rig", "ARMATURE").object = bpy.context.object
    obj.vertex_groups.new(name=obj.parent.data.bones[0].name).add(range(len(clean[0])), 1, "REPLACE")
    result = segmented(export(tmp_path / "a.glb", export_yup=False))
    assert result.object_names == ("person",)
    assert agreement(clean, by_position(clean, result.vertices, result.labels)) >= SAME


def test_a_point_cloud_gets_sensible_labels(clean, tmp_path, obj_text):
    (tmp_path / "a.obj").write_text(obj_text(clean[0]))
    result = segmented(tmp_path / "a.obj")
    assert result.faces.shape == (0, 3)
    assert agreement(clean, result.labels) >= 0.7
