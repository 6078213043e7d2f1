"""COCO keypoints from an Ultralytics YOLO pose model, with its telemetry, installs and downloads off."""

import os
import tempfile
from pathlib import Path

import numpy as np

from ..core.errors import HumansegError

SIZE = (640, 640)


class PoseEstimator:
    """Importing Ultralytics changes global state, such as `torch.save`: give it a process that can bear that."""

    def __init__(self, weights: Path) -> None:
        if not weights.is_file():  # Ultralytics would look for a missing file on the network.
            raise HumansegError(f"the pose model {weights} does not exist")
        self._settings = tempfile.TemporaryDirectory()  # The user's own settings may have analytics on.
        os.environ.update(
            YOLO_OFFLINE="true",
            YOLO_AUTOINSTALL="false",
            YOLO_VERBOSE="false",
            YOLO_CONFIG_DIR=self._settings.name,
            ULTRALYTICS_SAFE_LOAD="true",
        )
        from ultralytics import YOLO

        try:
            self._model = YOLO(weights.absolute())
        except Exception as error:  # Ultralytics passes on whatever torch raises.
            raise HumansegError(f"{weights} is not a readable YOLO model: {error}") from error
        if self._model.task != "pose" or list(getattr(self._model.model, "kpt_shape", (17, 3))) != [17, 3]:
            raise HumansegError(f"{weights} is not a pose model with COCO's 17 keypoints and their confidences")

    def detect(self, picture: np.ndarray) -> np.ndarray | None:
        """(17, 3) x, y and confidence of the surest person in an RGB picture (H, W, 3) uint8, or None."""
        (result,) = self._model.predict(picture[..., ::-1].copy(), conf=0.3, iou=0.6, verbose=False)  # It reads BGR.
        return result.keypoints.data[result.boxes.conf.argmax()].cpu().numpy() if len(result.boxes) else None
