"""Writing the teacher as one ONNX graph that holds the head's weights and only the names of the backbone's."""

from pathlib import Path

import numpy as np
import onnx
import torch

from ...core.class_names import PARTS
from ...core.files import atomic_path
from ...inference.backbone import FILE
from ...inference.patches import PATCH, neighbours
from ...inference.teachers.built_in import FORMAT_VERSION
from .network import Teacher


def export(teacher: Teacher, path: Path) -> None:
    """`inference.teachers.built_in` runs the file."""
    places = np.arange(50)
    inputs = (torch.rand(50, PATCH * PATCH, 3), torch.from_numpy(places), torch.from_numpy(neighbours(places)))
    count = {0: torch.export.Dim("patches")}
    # Optimising would fold the backbone's tensors into new ones, which the published file does not have.
    program = torch.onnx.export(teacher.eval(), inputs, dynamic_shapes=[count] * 3, optimize=False, verbose=False)
    model = program.model_proto  # type: ignore[union-attr]
    for tensor in model.graph.initializer:
        if "/" in tensor.name:
            onnx.external_data_helper.set_external_data(tensor, FILE)
            tensor.ClearField("raw_data")
    graph = model.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        item.ClearField("metadata_props")  # These hold the paths of the source files.
    graph.ClearField("value_info")
    onnx.helper.set_model_props(model, {"format_version": str(FORMAT_VERSION), "classes": " ".join(PARTS)})
    with atomic_path(path) as partial:
        partial.write_bytes(model.SerializeToString())
