"""The built-in teacher: our head on frozen DINOv2-small, run through ONNX. It needs neither torch nor Pillow."""

import os
from pathlib import Path

import numpy as np
import onnxruntime

from ...core.errors import HumansegError
from .. import backbone
from ..patches import cut_patches, neighbours

FORMAT_VERSION = 1
WEIGHTS = Path(__file__).parents[1] / "weights" / "teacher.onnx"


class BuiltInTeacher:
    """Reads colour and clay pictures alike. Its classes are the fine ones less their sides, so it serves every set."""

    def __init__(self, folder: str | Path | None = None, model: str | Path | None = None) -> None:
        tensors = backbone.read(backbone.require(folder))
        del tensors["embeddings.mask_token"]
        self._values = [onnxruntime.OrtValue.ortvalue_from_numpy(tensor) for tensor in tensors.values()]
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # The renderer needs the cores too.
        options.add_external_initializers([f"backbone.{name.replace('.', '/')}" for name in tensors], self._values)
        try:
            self._session = onnxruntime.InferenceSession(
                Path(model or WEIGHTS).read_bytes(), options, providers=["CPUExecutionProvider"]
            )
            about = self._session.get_modelmeta().custom_metadata_map
            version, self.names = int(about["format_version"]), tuple(about["classes"].split())
        except Exception as error:  # The errors of onnxruntime share no closer base class.
            raise HumansegError(f"{model or WEIGHTS} is damaged, or is not a teacher's model file: {error}") from error
        if version > FORMAT_VERSION:
            raise HumansegError(f"{model} has format version {version}: update Segment Human to read it")

    def parse(self, picture: np.ndarray, mask: np.ndarray, view: str = "") -> np.ndarray:
        patches = cut_patches(picture, mask)
        places = patches.places.astype(np.int64)
        inputs = {"colours": patches.colours, "places": places, "neighbours": neighbours(places).astype(np.int64)}
        return np.take(self._session.run(None, inputs)[0], patches.pixels, axis=0)
