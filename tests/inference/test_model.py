import json

import onnx
import pytest

from humanseg import HumansegError, segment
from humanseg.inference.model import METADATA_KEY, SHIPPED, SHIPPED_FRAME, load_model


def with_settings(path, **changes):
    model = onnx.load(SHIPPED)
    settings = json.loads(model.metadata_props[0].value) | changes
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(settings)} if changes else {})
    onnx.save(model, path)
    return path


def test_bad_model_files_are_named_with_the_cause(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(SHIPPED.read_bytes()[:50000])
    for path, message in (
        (tmp_path / "absent.onnx", "cannot read"),
        (tmp_path, "is a folder"),
        (tmp_path / "cut.onnx", "damaged"),
        (with_settings(tmp_path / "foreign.onnx"), "not a model that"),
        (with_settings(tmp_path / "newer.onnx", format_version=99), "format version 99"),
    ):
        with pytest.raises(HumansegError, match=message) as error:
            load_model(path)
        assert path.name in str(error.value)


def test_a_model_gives_only_the_labels_that_it_was_taught(tmp_path, sample_person):
    mesh, path = (sample_person.vertices, sample_person.faces), with_settings(tmp_path / "m.onnx", label_sets=["cihp"])
    assert (segment(*mesh, "cihp", path).body == segment(*mesh).body).all()
    with pytest.raises(HumansegError, match="cannot give sapiens_v1 labels: it was trained on cihp"):
        segment(*mesh, model=path)
    with pytest.raises(HumansegError, match="only orients"):
        segment(*mesh, model=SHIPPED_FRAME)


def test_a_model_with_its_own_cloud_and_no_regions_gets_the_shipped_ones(tmp_path, sample_person):
    shape = {"points": 4096, "neighbours": [8, 16, 16, 16], "farthest": True}
    path = with_settings(tmp_path / "m.onnx", label_sets=["cihp"], shape=shape)
    mesh = sample_person.vertices, sample_person.faces
    assert (segment(*mesh, "cihp", path).body == segment(*mesh).body).mean() > 0.97


@pytest.mark.parametrize("sampling", [{}, {"farthest": True}], ids=["unstated", "farthest"])
def test_a_model_works_with_either_sampling(tmp_path, sample_person, sampling):
    path = with_settings(tmp_path / "m.onnx", shape={"points": 4096, "neighbours": [8, 16, 16, 16]} | sampling)
    labels = segment(sample_person.vertices, sample_person.faces, model=path).labels
    assert load_model(path).shape.farthest == bool(sampling)
    assert (labels == sample_person.labels_file().labels).mean() > 0.9


def test_the_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.parent.iterdir()) <= 15e6
