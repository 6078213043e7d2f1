import numpy as np
import pytest

from humanseg.batch.cli import main
from humanseg.core.labels import BODY, FINE, JOINTS, MISSING
from humanseg.core.labels_file import LabelsFile
from humanseg.core.mesh import islands, vertex_areas, weld
from humanseg.training.people.assets import Assets
from humanseg.training.people.person import generate


@pytest.fixture(scope="module")
def full_assets(shared, tmp_path_factory):
    import tarfile

    folder = tmp_path_factory.mktemp("assets")
    for name in ("makehuman", "motions"):
        with tarfile.open(shared / "assets" / f"{name}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
    return Assets(folder)


def test_every_class_occurs_without_an_asset_folder(bare_assets):
    fine, body = set(), set()
    for seed in range(150):
        person = generate(seed, bare_assets, style="game")
        fine |= set(person.fine)
        body |= set(person.body)
        if len(fine) == len(FINE) - 1:
            break
    assert fine == set(range(1, len(FINE))) and body == set(range(1, len(BODY)))


@pytest.mark.parametrize("seed", range(4))
def test_the_joints_lie_in_their_regions(bare_assets, seed):
    person = generate(seed, bare_assets, style="game")
    for joint, region in (("left_fingertip", "left_hand"), ("right_toe", "right_foot"), ("head_top", "head")):
        near = person.vertices[person.body == BODY.id(region)] - person.joints[JOINTS.index(joint)]
        assert np.linalg.norm(near, axis=1).min() < 0.06
    assert person.joints[JOINTS.index("left_hip"), 0] > person.joints[JOINTS.index("right_hip"), 0]


def test_a_scan_is_one_fused_surface_and_a_game_character_has_layers(bare_assets):
    shares = {}
    for style in ("scan", "game"):
        person = generate(1, bare_assets, style=style)
        kept, welded = weld(person.vertices)
        areas = vertex_areas(person.vertices, person.faces) * (person.fine != MISSING)
        shares[style] = np.bincount(islands(welded[person.faces], len(kept))[welded], areas).max() / areas.sum()
    assert shares["scan"] > 0.95 and shares["game"] < 0.8


def test_a_fifth_of_the_assets_is_held_out(full_assets):
    kinds = ("hair", "upper", "pants", "dress", "shoes", "hat", "full-outfit")
    seen, unseen = (
        {path for kind in kinds for path in full_assets.wearable_files(kind, held)}
        | set(full_assets.motion_files(held))
        for held in (False, True)
    )
    assert not seen & unseen and 0.12 < len(unseen) / len(seen | unseen) < 0.28
    for held_out in (False, True):
        assert np.isfinite(generate(3, full_assets, held_out).vertices).all()


def test_synth_gives_the_same_people_in_parallel(tmp_path, bare_assets):
    assert main(["synth", "-o", str(tmp_path), "--count", "2", "--seed", "5", "--workers", "2", "--style", "game"]) == 0
    written, again = LabelsFile.load(tmp_path / "000006.npz"), generate(6, bare_assets, style="game")
    assert written.vertices == pytest.approx(again.vertices, abs=1e-4) and (written.fine == again.fine).all()
    assert len(generate(6, bare_assets, held_out=True, style="game").vertices) != len(again.vertices)
