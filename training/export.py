"""A network as a model file (ONNX, with its settings as metadata), and back."""

import json
import logging
import warnings
from dataclasses import asdict
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from ..core.cloud import FEATURES
from ..core.errors import HumansegError
from ..core.files import atomic_path
from ..inference.model import FORMAT_VERSION, METADATA_KEY, TURNS, load_model
from .config import Config
from .network import PointTransformer


class _FlatInputs(nn.Module):
    def __init__(self, network: PointTransformer, outputs: list[str]) -> None:
        super().__init__()
        self.network, self.outputs = network, outputs

    def forward(self, features: Tensor, *graph: Tensor) -> tuple[Tensor, ...]:
        result = self.network(features, dict(zip(self.network.graph_names, graph)))
        return tuple(result[name] for name in self.outputs)


def blank_inputs(network: PointTransformer) -> tuple[Tensor, dict[str, Tensor]]:
    """Zeros in the shapes that the model file takes."""
    batch = TURNS if network.preset.orients else 1
    sizes, neighbours = network.shape.sizes, network.shape.neighbours
    graph = {}
    for name in network.graph_names:
        level = int(name[-1])
        shape = (sizes[level - 1], 3) if name.startswith("up") else (sizes[level], neighbours[level])
        graph[name] = torch.zeros(batch, *shape, dtype=torch.int64)
    return torch.zeros(batch, sizes[0], FEATURES), graph


def export(network: PointTransformer, config: Config, label_sets: list[str], path: Path) -> None:
    """Write the model file. `label_sets` are those that training has taught it."""
    features, graph = blank_inputs(network.cpu().eval())
    outputs = list(network(features, graph))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _FlatInputs(network, outputs).eval(), (features, *graph.values()), input_names=["features", *graph],
            output_names=outputs, opset_version=18, verbose=False,
            optimize=False,  # The weights keep their names and shapes, so that `load_weights` can read them.
        )  # fmt: skip
    assert program is not None
    model = program.model_proto
    for part in (*model.graph.node, *model.graph.input, *model.graph.output, *model.graph.initializer, model.graph):
        del part.metadata_props[:]  # They hold stack traces, with the paths of the machine.
    del model.graph.value_info[:]
    settings = {
        "format_version": FORMAT_VERSION,
        "shape": asdict(network.shape),
        "label_sets": label_sets,
        "config": asdict(config) | {"init": Path(config.init).name},
    }
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(settings)})
    with atomic_path(path) as partial:
        onnx.save(model, partial)


def load_weights(network: PointTransformer, path: Path) -> list[str]:
    """Give the network the weights of a model file, and return the label sets that it knows."""
    label_sets = load_model(path).label_sets
    stored = {
        tensor.name.removeprefix("network."): torch.tensor(numpy_helper.to_array(tensor))
        for tensor in onnx.load(path).graph.initializer
    }
    state = network.state_dict()
    if any(name not in stored or stored[name].shape != state[name].shape for name, _ in network.named_parameters()):
        raise HumansegError(f"{path} was made with another preset, so training cannot start from it")
    network.load_state_dict({name: stored.get(name, value) for name, value in state.items()})
    return list(label_sets)
