from pathlib import Path

import pytest

from humanseg.batch.paths import mirrored, refuse_overwriting
from humanseg.batch.usage import UsageError


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (["scans/1/mesh.obj", "scans/2/mesh.obj"], ["1/mesh", "2/mesh"]),
        (["a.v1.obj", "a.v2.obj"], ["a.v1", "a.v2"]),
        (["a.obj", "a.ply", "b.ply"], ["a.obj", "a.ply", "b"]),
        (["a.obj", "A.OBJ"], ["a.obj", "A.OBJ.2"]),
        (["a.obj", "a.ply", "a.obj.glb"], ["a.obj", "a.ply", "a.obj.glb.2"]),
        (["x/../y/a.obj", "z/a.obj"], ["y/a", "z/a"]),
    ],
)
def test_no_two_inputs_share_an_output(inputs, expected):
    assert list(mirrored([*map(Path, inputs)]).values()) == [*map(Path, expected)]


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_known_under_another_name(tmp_path, link):
    (tmp_path / "a.ply").touch()
    (tmp_path / "other.ply").touch()
    link(tmp_path / "b.ply", tmp_path / "a.ply")
    refuse_overwriting([tmp_path / "a.ply"], [tmp_path / "other.ply", tmp_path / "new.ply"])
    with pytest.raises(UsageError, match="is the input"):
        refuse_overwriting([tmp_path / "a.ply"], [tmp_path / "b.ply"])
