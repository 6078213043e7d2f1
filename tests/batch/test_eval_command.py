import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from humanseg.batch.cli import main
from humanseg.core.labels import SAPIENS_V1
from humanseg.core.mesh import vertex_areas


@pytest.fixture
def truth(tmp_path, sample_person):
    sample_person.labels_file().save(tmp_path / "truth" / "sub" / "a.npz")
    return str(tmp_path / "truth")


def test_a_folder_of_labels_is_scored_by_area_and_by_vertex(truth, tmp_path, sample_person):
    mesh = sample_person.labels_file()
    wrong = mesh.labels == SAPIENS_V1.id("face_neck")
    replace(mesh, labels=np.where(wrong, 1, mesh.labels)).save(tmp_path / "guess" / "sub" / "a.npz")
    assert main(["eval", truth, "--predictions", str(tmp_path / "guess"), "-o", str(tmp_path / "out")]) == 0
    report, known = json.loads((tmp_path / "out" / "scores.json").read_text()), mesh.labels != 255
    for name, weights in (("by_vertex", known), ("by_area", known * vertex_areas(mesh.vertices, mesh.faces))):
        assert report[name]["accuracy"] == pytest.approx(100 * np.average(~wrong, weights=weights), abs=0.01)
        assert report[name]["iou"]["face_neck"] == 0 and report[name]["iou"]["left_hand"] == 100
    for name in ("confusion.png", "worst.png"):
        assert len(Image.open(tmp_path / "out" / name).getcolors(1 << 24)) > 20


def test_the_shipped_model_is_scored_in_any_set_that_the_truth_gives(truth, capsys):
    assert main(["eval", truth, "--labels", "body"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("1 mesh, body") and float(lines[1].split()[1]) > 85


def test_missing_or_mismatched_predictions_fail_by_name(truth, tmp_path, sample_person, capsys):
    arguments = ["eval", truth, "--predictions", str(tmp_path / "guess")]
    assert main(arguments) == 1 and "guess/sub/a.npz" in capsys.readouterr().err
    other = sample_person.remeshed(np.eye(3), np.array([[0, 1, 2]]), np.arange(3))
    other.labels_file().save(tmp_path / "guess" / "sub" / "a.npz")
    assert main(arguments) == 1 and "a.npz has 3" in capsys.readouterr().err
