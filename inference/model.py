"""A model file: one ONNX graph, whose metadata says what cloud it takes and which label sets it knows."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime

from ..core.cloud import Cloud, CloudShape, feature_transform
from ..core.errors import HumansegError
from ..core.mesh import product

FORMAT_VERSION = 1
METADATA_KEY = "humanseg"
SHIPPED = Path(__file__).with_name("weights") / "parts.onnx"
SHIPPED_FRAME = SHIPPED.with_name("frame.onnx")
TURNS = 4  # clouds that a frame network takes at once. Each alone is too little work for two cores.
MIRROR = np.diag([-1.0, 1, 1])  # of an upright body


class Model:
    def __init__(self, path: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Threads wait awake only for the next operator. Any longer takes the cores from numpy and from other programs.
        options.add_session_config_entry("session.intra_op.spin_duration_us", "40")
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            # From bytes, so that the file cannot name other files as its weights.
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors have no common base.
            raise HumansegError(f"{path} is damaged, or is not a model file: {error}") from error
        metadata = self._session.get_modelmeta().custom_metadata_map
        if METADATA_KEY not in metadata:
            raise HumansegError(f"{path} is not a model that `humanseg train` made")
        settings = json.loads(metadata[METADATA_KEY])
        if settings["format_version"] > FORMAT_VERSION:
            raise HumansegError(
                f"{path} has format version {settings['format_version']}: update Segment Human to use it"
            )
        shape = settings["shape"]
        self.shape = CloudShape(shape["points"], tuple(shape["neighbours"]), shape.get("farthest", False))
        self.label_sets: tuple[str, ...] = tuple(settings["label_sets"])
        self._graph_names = [given.name for given in self._session.get_inputs()[1:]]
        self._output_names = [made.name for made in self._session.get_outputs()]

    @property
    def orients(self) -> bool:
        return "frame" in self._output_names

    def __call__(self, cloud: Cloud, matrices: np.ndarray) -> dict[str, np.ndarray]:
        """The network's outputs for the cloud turned, or mirrored, by each of (N, 3, 3) matrices.

        N is a multiple of the file's batch: `TURNS` if it orients, and else one.
        """
        batch = self._session.get_inputs()[0].shape[0]
        graph = {
            name: cloud.graph[name][None].astype(np.int64, copy=False).repeat(batch, axis=0)
            for name in self._graph_names
        }
        features = np.stack([product(cloud.features, feature_transform(matrix)) for matrix in matrices])
        runs = [
            self._session.run(None, graph | {"features": some}) for some in np.split(features, len(matrices) // batch)
        ]
        return {name: np.concatenate(values) for name, values in zip(self._output_names, zip(*runs))}


@lru_cache(4)
def _cached(path: Path, _changed: int) -> Model:
    return Model(path)


def load_model(path: str | Path) -> Model:
    """The model in a file. It stays loaded until the file changes."""
    if Path(path).is_dir():
        raise HumansegError(f"{path} is a folder: name the model file, such as {Path(path, 'model.onnx')}")
    try:
        return _cached(Path(path).resolve(), Path(path).stat().st_mtime_ns)
    except OSError as error:
        raise HumansegError(f"cannot read the model {path}: {error.strerror}") from error
