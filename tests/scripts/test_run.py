import runpy

import pytest


@pytest.fixture
def script(root):
    return runpy.run_path(str(root / "scripts" / "run.py"))


def test_a_missing_python_is_named(script):
    with pytest.raises(SystemExit, match=r"Python 3\.99 is missing.*python3\.99-venv"):
        script["find_python"]("3.99")


def test_a_missing_library_is_named_with_its_package(script, monkeypatch):
    monkeypatch.setitem(script["MISSING"]["SYSTEM_LIBRARIES"], "libabsent.so.1", "libabsent1")
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr("os.geteuid", lambda: 1000, raising=False)
    with pytest.raises(SystemExit, match=r"missing: .*libabsent\.so\.1.*apt-get install .*libabsent1"):
        script["ensure_libraries"]()


def test_extras_that_name_other_extras_are_followed(script):
    demo, development = (" ".join(script["requirements"](*extras)) for extras in (("blender", "synth"), ("dev",)))
    assert "bpy" in demo and "torch" not in demo
    assert all(name in development for name in ("bpy", "anny", "torch", "onnxruntime", "pytest"))
    assert "humanseg" not in development
