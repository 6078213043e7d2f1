"""Each export is checked by importing it again."""

import json

import numpy as np
import pytest
from scipy.spatial import KDTree

from humanseg.blender_addon.mesh_files import open_file
from humanseg.blender_addon.scene_mesh import read_objects
from humanseg.core.labels import SAPIENS_V1
from humanseg.core.labels_file import LabelsFile

GROUPS = {SAPIENS_V1.group_name(label): label for label in range(1, len(SAPIENS_V1))}


def everything(bpy):
    blocks = sorted(repr(block) for block in bpy.data.user_map())
    return blocks, bpy.context.selected_objects, bpy.context.active_object, bpy.context.mode


@pytest.fixture
def round_trip(addon, give_labels, tmp_path):
    """Export a labelled object, and open the file. Returns its objects, and their vertices' true labels."""

    def run(obj, labels, name, **options):
        give_labels([obj], labels)
        posed, before = read_objects([obj]).vertices, everything(addon)
        addon.ops.humanseg.export_labels(filepath=str(tmp_path / name), **options)
        assert everything(addon) == before and (read_objects([obj]).vertices == posed).all()
        assert [path.name for path in tmp_path.iterdir()] == [name]
        opened = open_file(tmp_path / name)
        distances, rows = KDTree(posed).query(opened.mesh.vertices)
        assert distances.max() < 1e-4
        return opened.objects, [labels[rows[part]] for part in opened.mesh.slices]

    return run


@pytest.mark.parametrize(
    ("name", "attribute"), [("a.glb", "_HUMANSEG_LABEL"), ("a.usdz", "humanseg_label"), ("a.ply", "label")]
)
def test_ids_survive_as_an_attribute(sheet, round_trip, values, name, attribute):
    (obj,), (truth,) = round_trip(*sheet, name)
    assert (values(obj, attribute) == truth).all()
    if name != "a.ply":
        assert obj.name == "Sheet" and obj["humanseg_label_names"].split(",") == list(SAPIENS_V1.names)
        assert not obj.data.color_attributes


def test_fbx_carries_ids_as_colours(sheet, round_trip):
    (obj,), (truth,) = round_trip(*sheet, "a.fbx")
    key = obj["humanseg_label_colors"].split(",")
    colours = [bytes(round(255 * v) for v in it.color_srgb[:3]) for it in obj.data.attributes["humanseg_color"].data]
    assert [key.index(colour.hex()) for colour in colours] == [truth[loop.vertex_index] for loop in obj.data.loops]


@pytest.mark.parametrize("name", ["a.glb", "a.fbx", "a.usdz"])
def test_parts_survive_as_materials(addon, sheet, round_trip, name):
    sheet[0].data.materials.append(addon.data.materials.new("Scan"))
    (obj,), (truth,) = round_trip(*sheet, name, carrier="MATERIALS")
    assert len(obj.data.materials) == 3
    for face in obj.data.polygons:
        assert GROUPS[obj.data.materials[face.material_index].name.replace("_", ".")] in truth[list(face.vertices)]


@pytest.mark.parametrize("name", ["a.glb", "a.fbx", "a.usdz"])
def test_parts_survive_as_objects(sheet, round_trip, name):
    objects, truths = round_trip(*sheet, name, carrier="OBJECTS")
    found = [GROUPS[obj.name.replace("_", ".").removeprefix("Sheet.")] for obj in objects]
    assert found == [np.median(truth) for truth in truths]
    assert len(objects) == 3 and sum(len(obj.data.loop_triangles) for obj in objects) == 800


@pytest.mark.parametrize("skinned", [False, True])
@pytest.mark.parametrize("name", ["a.glb", "a.fbx", "a.usdz"])
def test_groups_survive_with_bones(sheet, skin, round_trip, weights, name, skinned):
    if skinned:
        skin(sheet[0])
    (obj,), (truth,) = round_trip(*sheet, name, carrier="BONES")
    groups = weights(obj, "")
    assert len(groups) == 3
    for group, found in groups.items():
        assert (found == (truth == GROUPS[group.replace("_", ".")])).all()


@pytest.mark.parametrize("name", ["a.glb", "a.fbx"])
def test_a_characters_own_skeleton_is_exported(addon, sheet, skin, give_labels, weights, tmp_path, name):
    obj, labels = sheet
    skin(obj)
    give_labels([obj], labels, "HARD")
    addon.ops.humanseg.export_labels(filepath=str(tmp_path / name), carrier="OBJECTS")
    for piece in open_file(tmp_path / name).objects:
        assert piece.find_armature().name == "Skeleton" and (weights(piece, "root")["root"] == 1).all()


@pytest.mark.parametrize("groups", ["HARD", "NONE"])
def test_a_mirrored_half_is_exported_whole_with_both_sides(addon, sheet, give_labels, values, tmp_path, groups):
    obj, labels = sheet
    obj.modifiers.new("Mirror", "MIRROR")
    obj.modifiers.new("Subdivision", "SUBSURF").levels = 1
    give_labels([obj], labels, groups)
    addon.ops.humanseg.export_labels(filepath=str(tmp_path / "a.glb"))
    opened = open_file(tmp_path / "a.glb")
    found, x = values(opened.objects[0], "_HUMANSEG_LABEL"), opened.mesh.vertices[:, 0]
    assert set(found[x > 0]) == {3, 6, 14} and set(found[x < 0]) == {3, 11, 14}


@pytest.mark.parametrize("name", ["a.npz", "a.json"])
def test_labels_files_import_back_in_any_pose_and_frame(addon, sheet, skin, give_labels, values, tmp_path, name):
    obj, labels = sheet
    give_labels([obj], labels, confidence=np.full(441, 0.5))
    path = str(tmp_path / name)
    addon.ops.humanseg.export_labels(filepath=path)
    addon.ops.humanseg.remove_segmentation()
    skin(obj).scale = (30, 30, 30)
    addon.ops.humanseg.import_labels(filepath=path)
    assert (values(obj) == labels).all() and (values(obj, "humanseg_confidence") == 0.5).all()


def test_labels_import_onto_a_copy_that_an_exporter_split(addon, sheet, give_labels, values, tmp_path):
    obj, labels = sheet
    obj.data.shade_flat()
    give_labels([obj], labels)
    for name in ("a.npz", "a.glb"):
        addon.ops.humanseg.export_labels(filepath=str(tmp_path / name))
    (copy,) = open_file(tmp_path / "a.glb").objects
    addon.ops.humanseg.import_labels(filepath=str(tmp_path / "a.npz"))
    assert len(copy.data.vertices) > 441 and (values(copy) == values(copy, "_HUMANSEG_LABEL")).all()


def test_labels_of_another_mesh_and_damaged_files_are_refused(addon, sheet, tmp_path):
    obj, labels = sheet
    mesh = read_objects([obj])
    bent = mesh.vertices ** (2, 1, 1)
    LabelsFile(bent, mesh.faces, labels, SAPIENS_V1.names).save(tmp_path / "shape.npz")
    LabelsFile(bent[:3], mesh.faces[:0], labels[:3], SAPIENS_V1.names).save(tmp_path / "count.npz")
    (tmp_path / "other.json").write_text("[1, 2]")
    (tmp_path / "newer.json").write_text(json.dumps({"format_version": 99}))
    reasons = {
        "shape.npz": "a different shape",
        "count.npz": "3 vertices, not 441",
        "other.json": "not a readable labels file",
        "newer.json": "format version 99",
    }
    for name, reason in reasons.items():
        with pytest.raises(RuntimeError, match=reason):
            addon.ops.humanseg.import_labels(filepath=str(tmp_path / name))
    assert "humanseg" not in obj.data


def test_a_failed_export_leaves_the_scene_as_it_was(addon, sheet, give_labels, tmp_path):
    give_labels([sheet[0]], sheet[1])
    before = everything(addon)
    (tmp_path / "file").touch()
    for path, reason in ((tmp_path / "file" / "a.glb", "Cannot write"), (tmp_path / "a.stl", "use one of")):
        with pytest.raises(RuntimeError, match=reason):
            addon.ops.humanseg.export_labels(filepath=str(path), carrier="BONES")
    assert everything(addon) == before
