import numpy as np
import pytest
import torch

from humanseg import HumansegError
from humanseg.core.cloud import make_cloud
from humanseg.core.surface import prepare_surface
from humanseg.inference.model import SHIPPED, SHIPPED_FRAME, TURNS, load_model
from humanseg.training.config import Config
from humanseg.training.export import export, load_weights
from humanseg.training.network import PRESETS, PointTransformer


def assert_equal_outputs(network, path, person):
    cloud = make_cloud(prepare_surface(person.vertices, person.faces)[0], network.shape)
    graph = {name: torch.from_numpy(indices)[None] for name, indices in cloud.graph.items()}
    with torch.no_grad():
        expected = network.eval()(torch.from_numpy(cloud.features)[None], graph)
    outputs = load_model(path)(cloud, np.array([np.eye(3)] * TURNS))
    assert outputs.keys() == expected.keys()
    for name, value in outputs.items():
        np.testing.assert_allclose(value, expected[name].repeat_interleave(TURNS, dim=0), atol=2e-3)


@pytest.mark.parametrize(("preset", "path"), [("compact", SHIPPED), ("frame", SHIPPED_FRAME)])
def test_the_shipped_files_equal_torch(preset, path, sample_person):
    network = PointTransformer(PRESETS[preset], load_model(path).shape.points)
    load_weights(network, path)
    assert_equal_outputs(network, path, sample_person)


def test_the_papers_network_exports_equal_to_torch(tmp_path, sample_person, root):
    network = PointTransformer(PRESETS["paper"], 4096)
    export(network, Config(init=str(tmp_path / "start.onnx")), ["cihp"], tmp_path / "model.onnx")
    assert_equal_outputs(network, tmp_path / "model.onnx", sample_person)
    stored = (tmp_path / "model.onnx").read_bytes()
    assert bytes(root) not in stored and bytes(tmp_path) not in stored
    with pytest.raises(HumansegError, match="another preset"):
        load_weights(network, SHIPPED)
