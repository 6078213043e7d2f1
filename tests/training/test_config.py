import pytest

from humanseg import HumansegError
from humanseg.training.config import CONFIGS, load_config


def test_every_shipped_config_loads():
    assert {load_config(path.stem).preset for path in CONFIGS.iterdir()} == {"compact", "frame", "paper"}


def test_a_file_saved_on_windows_loads_and_overrides_win(tmp_path):
    (tmp_path / "mein Lauf.toml").write_bytes('\ufeffsteps = 5\r\nlabels = "cihp"\r\n'.encode())
    config = load_config(str(tmp_path / "mein Lauf.toml"), ["steps=9", r"init=C:\models\a.onnx"])
    assert (config.steps, config.labels, config.init) == (9, "cihp", r"C:\models\a.onnx")


@pytest.mark.parametrize(
    ("override", "message"),
    [("step=3", "no setting 'step'"), ("steps=1.5", "type int"), ("labels=coco", "one of"), ("batch=0", "at least 1")],
)
def test_a_wrong_setting_is_named(override, message):
    with pytest.raises(HumansegError, match=message):
        load_config("finetune", [override])
