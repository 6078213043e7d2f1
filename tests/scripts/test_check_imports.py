import runpy

import pytest


@pytest.fixture
def violations(root):
    return runpy.run_path(str(root / "scripts" / "check_imports.py"))["violations"]


def test_the_project_keeps_the_direction(root, violations):
    assert list(violations(root)) == []


@pytest.mark.parametrize(
    ("file", "code", "complaint"),
    [
        ("core/a.py", "from ..inference import segmenter", "core must not import inference"),
        ("core/a.py", "def late():\n    import torch.nn", "core must not import torch"),
        ("core/a.py", "from .. import segment", "core must not import segment"),
        ("inference/a.py", "from mathutils import Vector", "inference must not import mathutils"),
        ("training/people/a.py", "from ...blender_addon.a import b", "training must not import blender_addon"),
        ("blender_addon/a.py", "from .. import training", "blender_addon must not import training"),
        ("batch/a.py", "import core.mesh", "the import of core must be relative"),
        ("batch/a.py", "from humanseg.core import mesh", "the import of humanseg must be relative"),
        ("training/people/a.py", "from ..network import b\nfrom ...core import mesh\nimport torch", None),
    ],
)
def test_each_rule(tmp_path, violations, file, code, complaint):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(code)
    assert [line.split(": ")[1] for line in violations(tmp_path)] == ([complaint] if complaint else [])
