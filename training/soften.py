"""Calibrating a model's confidence: `python -m humanseg.training.soften IN.onnx OUT.onnx TEMPERATURE`.

Long training with the Dice loss makes a network too sure. Dividing its label logits changes no point's best class.
"""

import argparse
from pathlib import Path

import onnx
from onnx import numpy_helper

from ..core.files import atomic_path


def soften(source: Path, target: Path, temperature: float) -> None:
    model = onnx.load(source)
    head = [tensor for tensor in model.graph.initializer if tensor.name.startswith("network.label_head.")]
    last = max(tensor.name.rpartition(".")[0] for tensor in head)
    for tensor in head:
        if tensor.name.startswith(last):
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) / temperature, tensor.name))
    with atomic_path(target) as partial:
        onnx.save(model, partial)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("temperature", type=float)
    soften(**vars(parser.parse_args()))
