"""From importing a real character to exporting their parts, with the operators that the panel's buttons call."""

import tarfile

import numpy as np
import pytest

from humanseg.blender_addon.importers import call_quietly
from humanseg.blender_addon.label_reader import read_layer
from humanseg.blender_addon.label_writer import is_skinned
from humanseg.blender_addon.mesh_files import open_file
from humanseg.blender_addon.person_operators import selected_person
from humanseg.blender_addon.scene_mesh import read_objects
from humanseg.core.labels import SAPIENS_V1
from humanseg.core.mesh import lengths, weld

SCANS = ("hsrd_0102_woman.glb", "hsrd_0042_man.glb")
AVATARS = ("valid/Hispanic_F_1_Casual.glb", "quaternius/men_Casual.glb")


@pytest.fixture(scope="module")
def files(shared, tmp_path_factory):
    found, folder = {name: shared / "eval" / name for name in SCANS}, tmp_path_factory.mktemp("avatars")
    with tarfile.open(shared / "assets" / "avatars.tar.xz") as archive:
        for member in archive:
            if member.name in AVATARS:
                found[member.name] = folder / f"{len(found)}.glb"
                found[member.name].write_bytes(archive.extractfile(member).read())
    return found


@pytest.mark.parametrize("name", SCANS + AVATARS)
def test_a_character_goes_from_import_to_export(addon, files, weights, assert_in_step, tmp_path, name):
    ops = addon.ops.humanseg

    def blenders_export():
        call_quietly(addon.ops.export_scene.gltf, filepath=str(tmp_path / "own.glb"), export_animations=False)
        return (tmp_path / "own.glb").read_bytes()

    call_quietly(addon.ops.import_scene.gltf, filepath=str(files[name]))
    person, original = selected_person(addon.context), blenders_export()
    ops.segment(with_body=True)
    ops.remove_segmentation()
    assert blenders_export() == original

    ops.segment(with_body=True)
    assert is_skinned(person) == (name in AVATARS) == (not any(weights(obj) for obj in person))
    ops.stand_upright()
    mesh, labels = read_objects(person), read_layer(person, "PARTS").labels
    kept, welded = weld(mesh.vertices)
    assert (labels == labels[kept][welded]).mean() > 0.999

    def middle(part):
        return np.median(mesh.vertices[labels == SAPIENS_V1.id(part)], axis=0) / np.ptp(mesh.vertices[:, 2])

    assert middle("face_neck")[2] > 0.75 and middle("left_foot")[2] < 0.15
    assert middle("left_hand")[0] > middle("right_hand")[0] + 0.1

    ops.select_part(part="left_hand")
    ops.assign_part(part="apparel")
    addon.ops.object.mode_set(mode="OBJECT")
    assert (read_layer(person, "PARTS").labels[labels == SAPIENS_V1.id("left_hand")] == SAPIENS_V1.id("apparel")).all()
    ops.smooth_borders()
    ops.set_groups(weights="SMOOTH")
    assert np.allclose(read_objects(person).vertices, mesh.vertices, atol=1e-6)
    for obj in person:
        assert_in_step(obj)

    if name in SCANS:
        ops.create_rig()
        person[0].find_armature().pose.bones["forearm.L"].rotation_quaternion = (0.7, 0.7, 0, 0)
        posed = read_objects(person).vertices
        moved = lengths(posed - mesh.vertices) > 0.01
        assert moved[labels == SAPIENS_V1.id("left_hand")].mean() > 0.8 and moved.mean() < 0.2
        assert lengths(posed - posed[kept][welded]).max() < 1e-5

    ops.export_labels(filepath=str(tmp_path / "parts.glb"), carrier="OBJECTS")
    opened = open_file(tmp_path / "parts.glb")
    assert len(opened.mesh.faces) == len(mesh.faces) and is_skinned(opened.objects)
    assert {"Apparel", "FaceNeck", "Hand.R"} <= {obj.name.partition(".Seg.")[2] for obj in opened.objects}
