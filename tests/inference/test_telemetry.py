import os
import subprocess
import sys

SCRIPT = """
import os
from humanseg.inference import model
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
model.load_model(model.SHIPPED_FRAME)
"""


def test_onnxruntime_keeps_no_device_id_and_no_events(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name not in ("ORT_DISABLE_TELEMETRY", "CI")}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True)
    assert not list(tmp_path.iterdir())
