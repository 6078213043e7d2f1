import json
import re
import struct

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from humanseg import HumansegError
from humanseg.blender_addon.mesh_files import open_file
from humanseg.blender_addon.scene_mesh import read_objects
from humanseg.core.limits import MAX_VERTICES

MARK = 0.123456  # One coordinate of the shape, to find it in a file.
Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
# File name, options of the exporter, and the file's frame from Blender's.
FORMATS = [
    ("a.obj", {}, Y_UP),
    ("a.ply", {}, np.eye(3)),
    ("ascii.ply", {"ascii_format": True}, np.eye(3)),
    ("a.stl", {}, np.eye(3)),
    ("ascii.stl", {"ascii_format": True}, np.eye(3)),
    ("a.glb", {}, Y_UP),
    ("a.gltf", {}, Y_UP),
    ("a.fbx", {}, 100 * Y_UP),
    ("z_up.fbx", {"axis_up": "Z", "axis_forward": "Y", "apply_scale_options": "FBX_SCALE_ALL"}, np.eye(3)),
    ("a.usdc", {}, np.eye(3)),
    ("a.usda", {"convert_orientation": True, "convert_scene_units": "CENTIMETERS"}, 100 * Y_UP),
    ("a.usdz", {}, np.eye(3)),
    ("a.blend", {"compress": False}, np.eye(3)),
]
NAMES = [name for name, _, _ in FORMATS]


@pytest.fixture(scope="module")
def shape(tmp_path_factory, export):
    """A lopsided mesh of quads and triangles, and a folder that has it in every format."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.mesh.primitive_monkey_add(location=(0.5, 1, 2))
    bpy.ops.object.transform_apply()
    bpy.context.object.data.vertices[5].co.x = MARK
    folder = tmp_path_factory.mktemp("formats")
    for name, options, _ in FORMATS:
        export(folder / name, **options)
    return read_objects([bpy.context.object]), folder


def refused(path, cause):
    with pytest.raises(HumansegError, match=f"^{re.escape(str(path))}: .*({cause})"):
        open_file(path)


def numbered(opened):
    """The labels file that results when each imported vertex's label is its own index."""
    return opened.layout.labels_file(np.arange(len(opened.mesh.vertices)), ())


@pytest.mark.parametrize(("name", "options", "frame"), FORMATS, ids=NAMES)
def test_results_are_in_the_files_own_frame(shape, name, options, frame):
    mesh, folder = shape
    opened = open_file(folder / name)
    count, scale = len(opened.mesh.vertices), np.abs(frame).max()
    result = opened.layout.labels_file(np.zeros(count), (), joints=opened.mesh.vertices[:3], rotation=np.eye(3))
    assert len(result.faces) == len(mesh.faces)
    assert KDTree(mesh.vertices @ frame.T).query(result.vertices)[0].max() < 1e-5 * scale
    assert_allclose(result.joints, result.vertices[:3], atol=1e-5 * scale)
    assert_allclose(result.vertices @ result.rotation.T / scale, opened.mesh.vertices, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.8])
def test_a_truncated_file_is_refused(shape, tmp_path, name, kept):
    data = (shape[1] / name).read_bytes()
    (tmp_path / name).write_bytes(data[: int(len(data) * kept)].rstrip())
    refused(tmp_path / name, "damaged or truncated")


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("a.")])
def test_empty_absent_and_random_files_are_refused(tmp_path, name):
    refused(tmp_path / name, "No such file|cannot find")
    (tmp_path / name).touch()
    refused(tmp_path / name, "empty")
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(3000))
    refused(tmp_path / name, "damaged")


@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith((".gltf", ".fbx"))])
def test_nan_is_refused_rather_than_read_as_zero(shape, tmp_path, name):
    data = (shape[1] / name).read_bytes().replace(struct.pack("<f", MARK), struct.pack("<f", np.nan))
    (tmp_path / name).write_bytes(re.sub(rb"0\.12345[56]\d*|1\.23456\d*e-01", b"nan", data))
    refused(tmp_path / name, "NaN")


def test_nan_in_an_fbx_is_refused(empty_scene, export, tmp_path):
    bpy.ops.mesh.primitive_plane_add()  # So small that the exporter does not compress its arrays.
    bpy.context.object.data.vertices[0].co.x = 0.625
    data = export(tmp_path / "a.fbx").read_bytes()
    (tmp_path / "a.fbx").write_bytes(data.replace(struct.pack("<d", 0.625), struct.pack("<d", np.nan)))
    refused(tmp_path / "a.fbx", "NaN")


def test_other_faults_are_named(shape, tmp_path, empty_scene, export, obj_text):
    (tmp_path / "notes.txt").write_text("v 0 0 0")
    refused(tmp_path / "notes.txt", "unsupported file type")
    (tmp_path / "a.obj").write_text(obj_text(np.eye(3), [(0, 1, 2), (0, 1, 7)]))
    refused(tmp_path / "a.obj", "vertices that it does not have")
    (tmp_path / "a.gltf").write_bytes((shape[1] / "a.gltf").read_bytes())
    refused(tmp_path / "a.gltf", r"a\.bin")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.object.camera_add()
    refused(export(tmp_path / "camera.blend"), "no visible mesh")


_PLY = "ply\nformat binary_little_endian 1.0\nelement vertex 1\nproperty float x\nproperty float y\n%s\nend_header\n"
_USD = (
    '#usda 1.0\ndef Mesh "m" {\npoint3f[] points = [(0,0,0), (1,0,0), (0,1,0)]\nint[] faceVertexCounts = [4]\n%s\n}\n'
)
_GLTF = '{"asset": {"version": "2.0"}, "extensionsUsed": ["EXT_new"], "extensionsRequired": ["EXT_new"]}'


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.ply", _PLY % "property real z", "`property real z`"),
        ("a.ply", _PLY % "property", "`property`"),
        ("a.obj", "v 0 0 -1.#IND\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "#IND"),
        pytest.param(
            *("a.usda", _USD % "int[] faceVertexIndices = [0, 1, 2, 7]", "vertices that it does not have"),
            marks=pytest.mark.skipif(bpy.app.version >= (5, 1), reason="newer importers drop such a face"),
        ),
        ("a.gltf", _GLTF, "cannot import this kind of glTF.*EXT_new"),
    ],
    ids=["ply type", "ply line", "windows nan", "usd index", "gltf extension"],
)
def test_the_part_that_cannot_be_read_is_named(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    refused(tmp_path / name, cause)


@pytest.mark.parametrize("name", ["a.glb", "a.fbx", "a.ply"])
def test_leaving_out_the_appearance_keeps_the_vertex_order(shape, name):
    full, quick = (open_file(shape[1] / name, appearance).layout for appearance in (True, False))
    assert_array_equal(quick.vertices, full.vertices)
    assert_array_equal(quick.faces, full.faces)


def test_too_many_vertices_are_refused_from_the_header(shape, tmp_path):
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {MAX_VERTICES + 1}\nproperty float x\nend_header\n"
    (tmp_path / "a.ply").write_text(header)
    refused(tmp_path / "a.ply", "more than the limit")
    gltf = json.loads((shape[1] / "a.gltf").read_text())
    gltf["accessors"][0]["count"] = MAX_VERTICES + 1
    (tmp_path / "a.gltf").write_text(json.dumps(gltf))
    refused(tmp_path / "a.gltf", "more than the limit")


def test_unused_v_lines_keep_their_place_and_take_the_nearest_label(shape, tmp_path, obj_text):
    mesh = shape[0]
    vertices = np.stack([mesh.vertices + 1e-4, mesh.vertices], axis=1).reshape(-1, 3)
    (tmp_path / "a.obj").write_text(obj_text(vertices, mesh.faces * 2 + 1))
    result = numbered(open_file(tmp_path / "a.obj"))
    assert_array_equal(result.vertices, vertices)
    assert_array_equal(result.faces, mesh.faces * 2 + 1)
    assert_allclose(mesh.vertices[result.labels], vertices, atol=2e-4)


def test_o_blocks_keep_the_files_order_even_where_they_overlap(shape, tmp_path, obj_text):
    mesh, count = shape[0], len(shape[0].vertices)
    blocks = [f"o {name}\n{obj_text(mesh.vertices, mesh.faces + i * count)}" for i, name in enumerate("zam")]
    (tmp_path / "a.obj").write_text("".join(blocks))
    opened = open_file(tmp_path / "a.obj")
    result = numbered(opened)
    assert sorted(obj.name for obj in bpy.data.objects) == ["a", "m", "z"]
    assert (result.object_names, result.object_offsets) == (("z", "a", "m"), (0, count, 2 * count))
    assert_array_equal(result.labels, np.concatenate([np.arange(count) + count * place for place in (2, 0, 1)]))
    assert len(np.unique(result.faces)) == 3 * count


def test_o_blocks_may_share_one_vertex_list(shape, tmp_path, obj_text):
    mesh = shape[0]
    text = obj_text(mesh.vertices) + f"o b\n{obj_text([], mesh.faces[::2])}o a\n{obj_text([], mesh.faces[1::2])}"
    (tmp_path / "a.obj").write_text(text)
    opened = open_file(tmp_path / "a.obj")
    result = numbered(opened)
    assert result.object_offsets == (0,)
    assert_allclose(opened.mesh.vertices[result.labels] @ Y_UP.T, mesh.vertices, atol=1e-5)
    assert sorted(result.faces.tolist()) == sorted(mesh.faces.tolist())


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip(),
        lambda text: text.replace(" ", "\t").replace("\nv", "\n  v"),
        lambda text: "# Größe: v 1 2 3\nmtllib absent.mtl\nusemtl skin\n" + text,
        lambda text: re.sub(r"^(v .*)$", r"\1 0.5 0.5 0.5", text, flags=re.MULTILINE),
    ],
    ids=["crlf", "byte order mark", "no last newline", "tabs", "absent materials", "colours"],
)
def test_obj_dialects_read_the_same(shape, tmp_path, obj_text, change):
    mesh, path = shape[0], tmp_path / "Zoë's 扫描 #1.OBJ"
    path.write_bytes(change(obj_text(mesh.vertices, mesh.faces)).encode())
    opened = open_file(path)
    assert_array_equal(opened.layout.vertices, mesh.vertices)
    assert_array_equal(opened.layout.faces, mesh.faces)
    assert_allclose(opened.mesh.vertices @ Y_UP.T, mesh.vertices, atol=1e-5)


def test_an_obj_with_a_byte_order_mark_keeps_its_materials(tmp_path, obj_text):
    (tmp_path / "my skin.mtl").write_text("newmtl skin\nKd 1 0 0\n")
    text = "\ufeffmtllib my skin.mtl\nusemtl skin\n" + obj_text(np.eye(3), [(0, 1, 2)])
    (tmp_path / "a.obj").write_bytes(text.encode())
    assert open_file(tmp_path / "a.obj").objects[0].active_material.diffuse_color[:3] == (1, 0, 0)


@pytest.mark.parametrize("layout", ["obj", "ascii", "binary_big_endian"])
def test_map_coordinates_keep_their_detail(shape, tmp_path, obj_text, layout):
    mesh = shape[0]
    vertices = np.vstack([mesh.vertices + np.array([1e6, -4e6, 300]), [0, 0, 0]])  # The last is a stray.
    if layout == "obj":
        path, data = tmp_path / "a.obj", obj_text(vertices, mesh.faces).encode()
    else:
        header = f"ply\nformat {layout} 1.0\nelement vertex {len(vertices)}\n"
        header += "".join(f"property double {axis}\n" for axis in "xyz") + "end_header\n"
        body = obj_text(vertices).replace("v ", "").encode() if layout == "ascii" else vertices.astype(">f8").tobytes()
        path, data = tmp_path / "a.ply", header.encode() + body
    path.write_bytes(data)
    opened = open_file(path)
    assert_array_equal(opened.layout.vertices, vertices)
    to_file, count = opened.layout.to_file, len(mesh.vertices)
    assert_allclose(opened.mesh.vertices[:count] @ to_file[:3, :3].T + to_file[:3, 3], vertices[:count], 0, 1e-5)


def test_a_rigged_gltf_comes_without_its_bone_shape_or_its_missing_texture(empty_scene, export, tmp_path):
    bpy.ops.object.armature_add()
    armature = bpy.context.object
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    cube.parent = cube.modifiers.new("rig", "ARMATURE").object = armature
    cube.vertex_groups.new(name=armature.data.bones[0].name).add(range(8), 1, "REPLACE")
    cube.data.materials.append(bpy.data.materials.new("skin"))
    gltf = json.loads(export(tmp_path / "a.gltf").read_text())
    gltf |= {"images": [{"uri": "absent.png"}], "textures": [{"source": 0}]}
    gltf["materials"][0]["pbrMetallicRoughness"] = {"baseColorTexture": {"index": 0}}
    (tmp_path / "a.gltf").write_text(json.dumps(gltf))
    assert open_file(tmp_path / "a.gltf").mesh.object_names == ("Cube",)
    assert "Icosphere" in bpy.data.objects


def test_usd_points_and_instances_are_read(tmp_path):
    (tmp_path / "points.usda").write_text('#usda 1.0\ndef Points "scan" {\n point3f[] points = [(0,0,0), (1,2,3)]\n}\n')
    assert_allclose(open_file(tmp_path / "points.usda").layout.vertices, [[0, 0, 0], [1, 2, 3]], atol=1e-5)
    shoe = "point3f[] points = [(0,0,0), (1,0,0), (0,1,0)]\n"
    shoe += "int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0,1,2]"
    pair = "".join(f'def Xform "{side}" (instanceable = true\nreferences = </shoe>) {{}}\n' for side in "LR")
    (tmp_path / "shoes.usda").write_text(f'#usda 1.0\nclass Xform "shoe" {{\ndef Mesh "m" {{\n{shoe}\n}}\n}}\n{pair}')
    assert len(open_file(tmp_path / "shoes.usda").layout.faces) == 2


def test_a_blend_file_opens_with_its_scripts_off(empty_scene, export, tmp_path):
    trace = tmp_path / "ran"
    bpy.ops.mesh.primitive_cube_add()
    text = bpy.data.texts.new("start.py")
    text.write(f"open({str(trace)!r}, 'w').close()")
    text.use_module = True
    export(tmp_path / "a.blend")
    bpy.context.preferences.filepaths.use_scripts_auto_execute = True
    try:
        assert open_file(tmp_path / "a.blend").mesh.object_names == ("Cube",)
    finally:
        bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    assert not trace.exists()


def test_a_binary_stl_with_padding_at_its_end_is_read_whole(shape, tmp_path):
    plain = shape[1] / "a.stl"
    (tmp_path / "padded.stl").write_bytes(plain.read_bytes() + bytes(100))
    expected = open_file(plain).mesh
    padded = open_file(tmp_path / "padded.stl").mesh
    assert_array_equal(padded.vertices, expected.vertices)
    assert_array_equal(padded.faces, expected.faces)
