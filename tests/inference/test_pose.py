"""Against the real Ultralytics, with a model of random weights, in a process of its own."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

from humanseg.core.errors import HumansegError
from humanseg.inference.pose import PoseEstimator

MAKE = """
import os, sys, torch
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=sys.argv[1])
from ultralytics.nn.tasks import DetectionModel, PoseModel
for name, bias in (("eager", 5.0), ("blind", -20.0)):
    model = PoseModel("yolov8n-pose.yaml", nc=1, verbose=False)
    for branch in model.model[-1].cv3:
        branch[-1].bias.data[:] = bias
    torch.save({"model": model, "train_args": {"task": "pose"}}, f"{sys.argv[1]}/{name}.pt")
torch.save({"model": DetectionModel("yolov8n.yaml", verbose=False), "train_args": {}}, f"{sys.argv[1]}/boxes.pt")
"""
USE = """
import sys, numpy as np, pytest
from pathlib import Path
from humanseg import HumansegError
from humanseg.inference.pose import PoseEstimator

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        attempts.append(event)
        raise OSError("no network")

attempts = []
sys.addaudithook(refuse)
folder, red = Path(sys.argv[1]), np.zeros((640, 640, 3), np.uint8) + np.uint8([255, 0, 0])
eager = PoseEstimator(folder / "eager.pt")
keypoints = eager.detect(red)
assert keypoints.shape == (17, 3) and 0 <= keypoints[:, 2].min() <= keypoints[:, 2].max() <= 1
given = []
eager._model.predictor.model.register_forward_pre_hook(lambda _, inputs: given.append(inputs[0]))
eager.detect(red)
assert given[0][0, :, 320, 320].tolist() == [1, 0, 0]
assert PoseEstimator(folder / "blind.pt").detect(red) is None
with pytest.raises(HumansegError, match="not a pose model"):
    PoseEstimator(folder / "boxes.pt")
(folder / "broken.pt").write_bytes(b"nothing")
with pytest.raises(HumansegError, match="not a readable YOLO model"):
    PoseEstimator(folder / "broken.pt")
assert not attempts
"""


@pytest.mark.skipif(not find_spec("ultralytics"), reason="needs the `keypoints` extra")
def test_the_adapter_passes_rgb_reads_keypoints_and_stays_offline(tmp_path):
    for script in (MAKE, USE):
        result = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr


def test_missing_weights_are_not_looked_for_on_the_network(tmp_path):
    with pytest.raises(HumansegError, match="does not exist"):
        PoseEstimator(tmp_path / "yolov8n-pose.pt")
