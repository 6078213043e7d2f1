import subprocess
import sys

import pytest

from humanseg.batch.cli import COMMANDS, main
from humanseg.batch.missing import advice


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: humanseg {command}" in capsys.readouterr().out


def test_help_loads_nothing_slow(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "humanseg", "--help"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"bpy", "torch", "scipy", "onnxruntime", "PIL"}


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out.startswith("humanseg 0.")


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (ModuleNotFoundError(name="bpy"), "pip install bpy"),
        (ModuleNotFoundError(name="torch.nn"), '".[train]"'),
        (ImportError("libXi.so.6: cannot open shared object file: No such file or directory"), "install libxi6"),
        (ImportError("DLL load failed"), "DLL load failed"),
    ],
)
def test_a_failed_import_names_what_to_install(error, words):
    assert words in advice(error)


def test_a_python_without_a_bpy_wheel_is_named(monkeypatch):
    monkeypatch.setattr(sys, "version_info", (3, 12, 1))
    assert "3.11 and 3.13, not 3.12" in advice(ModuleNotFoundError(name="bpy"))
