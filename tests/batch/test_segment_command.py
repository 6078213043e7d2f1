"""`humanseg segment`: its outputs, its errors, and that a failure changes nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import humanseg
from humanseg import LabelsFile
from humanseg.batch.cli import main
from humanseg.blender_addon.mesh_files import open_file
from humanseg.blender_addon.scene_mesh import positions
from humanseg.core.labels import BODY, JOINTS, LABEL_SETS


def read_and_segment(name):
    """The Python call's labels for exactly what Blender reads, since the least rounding moves a few of them."""
    opened = open_file(Path(name))
    result = humanseg.segment(*opened.mesh.whole)
    return opened.layout.labels_file(result.labels, result.names)


@pytest.fixture(scope="module")
def originals(tmp_path_factory, sample_person, obj_text):
    folder = tmp_path_factory.mktemp("originals")
    sample_person.labels_file().save(folder / "person.npz")
    (folder / "person.obj").write_text(obj_text(sample_person.vertices, sample_person.faces))
    corners = np.indices((2, 2, 2)).reshape(3, -1).T
    quads = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    (folder / "cube.obj").write_text(obj_text(corners, quads))
    return folder


@pytest.fixture(autouse=True)
def here(originals, tmp_path, monkeypatch):
    """Each test runs in a folder of its own, with person.npz, person.obj and cube.obj."""
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def segment(line):
    try:
        return main(["segment", *line.split()])
    except SystemExit as exit:
        return exit.code


def files(folder="."):
    return {path.as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def in_new_process(prelude, line, **environment):
    code = f"import sys\n{prelude}\nfrom humanseg.batch.cli import main\nsys.exit(main())"
    command = [sys.executable, "-B", "-c", code, "segment", *line.split()]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_the_labels_file_has_what_the_python_call_gives(sample_person):
    expected = humanseg.segment(sample_person.vertices, sample_person.faces)
    assert segment("person.npz -o out/labels.npz") == 0
    with np.load("out/labels.npz", allow_pickle=False) as saved:
        assert_array_equal(saved["vertices"], LabelsFile.load("person.npz").vertices)
        assert_array_equal(saved["faces"], sample_person.faces)
        assert_array_equal(saved["labels"], expected.labels)
        assert tuple(saved["names"]) == tuple(expected.names)
        assert saved["confidence"].shape == saved["body"].shape == saved["labels"].shape
        assert saved["joints"].shape == (len(JOINTS), 3)
        assert saved["format_version"] == 1
        assert "fine" not in saved  # The generator's truth must not pass for a prediction.


@pytest.mark.parametrize("name", ["sapiens_v2", "cihp", "body"])
def test_each_label_set(name):
    assert segment(f"person.npz -o out.npz --labels {name}") == 0
    result = LabelsFile.load("out.npz")
    assert result.label_set == LABEL_SETS[name]
    assert result.labels.min() > 0 and len(np.unique(result.labels)) > 4


def test_the_ply_comes_back_through_blender_in_the_inputs_order(sample_person):
    expected = read_and_segment("person.obj")
    assert segment("person.obj -o OUT.PLY --preview pictures/out.png") == 0
    mesh = open_file(Path("OUT.PLY")).objects[0].data
    labels = np.array([item.value for item in mesh.attributes["label"].data], np.uint8)
    colours = np.array([item.color_srgb[:3] for item in mesh.color_attributes[0].data])
    assert_array_equal(positions(mesh), sample_person.vertices.astype(np.float32))
    assert_array_equal(labels, expected.labels)
    assert np.abs(colours * 255 - expected.label_set.colours[labels]).max() < 1
    header = Path("OUT.PLY").read_bytes().partition(b"end_header")[0].decode()
    assert "comment label 3 hair\n" in header and f"comment body 1 {BODY.names[1]}\n" in header
    with Image.open("pictures/out.png") as picture:
        assert picture.width > picture.height


def test_a_ply_keeps_map_coordinates(sample_person, obj_text):
    vertices = sample_person.vertices.astype(float) + 1e6
    Path("far.obj").write_text(obj_text(vertices, sample_person.faces))
    assert segment("far.obj -o far.ply") == 0
    assert_array_equal(open_file(Path("far.ply")).layout.vertices, vertices)


@pytest.mark.parametrize("source", ["person.npz", "person.obj"])
def test_the_blend_has_groups_and_can_be_segmented_again(source):
    assert segment(f"{source} -o first.blend") == 0
    assert segment("first.blend -o second.blend") == 0
    expected = read_and_segment("first.blend")
    bpy.ops.wm.open_mainfile(filepath=str(Path("second.blend").absolute()))
    (obj,) = bpy.data.objects
    labels = np.array([item.value for item in obj.data.attributes["humanseg_label"].data])
    assert_array_equal(labels, expected.labels)
    for vertex in list(obj.data.vertices)[::200]:
        groups = [obj.vertex_groups[member.group].name for member in vertex.groups]
        assert groups == [expected.label_set.group_name(labels[vertex.index])]
    assert len(files()) == 5  # No backup and no temporary file.


def test_a_blend_made_from_an_untidy_obj_is_valid():
    Path("untidy.obj").write_text(Path("cube.obj").read_text() + "f 1 2 4 3\nf 1 1 2\n")
    assert segment("untidy.obj -o out.blend --force") == 0
    assert not open_file(Path("out.blend")).objects[0].data.validate()


def test_several_inputs_are_mirrored_and_a_bad_one_does_not_stop_the_rest(capfd):
    for name in ("scans/a/x.obj", "scans/b/x.obj", "scans/b/x.npz"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(f"person{name[-4:]}", name)
    Path("scans/bad.glb").write_text("not a model")
    line = "scans/bad.glb scans/a/x.obj scans/b/x.obj scans/b/x.npz ./scans/b/../a/x.obj"
    assert segment(f"{line} -o out --format ply --preview sheet.png") == 1
    assert sorted(files("out")) == ["out/a/x.ply", "out/b/x.npz.ply", "out/b/x.obj.ply"]
    assert Path("sheet.png").exists()
    printed = capfd.readouterr()
    assert len(printed.out.splitlines()) == 3  # Nothing of Blender's.
    assert "bad.glb: damaged" in printed.err and "3 of 4 done" in printed.err


@pytest.mark.parametrize("out", ["scans", "scans/labels"])
def test_a_folder_can_be_segmented_twice_into_itself(out):
    Path("scans/day 1").mkdir(parents=True)
    shutil.copy("person.obj", "scans/day 1/Zoë.OBJ")
    Path("scans/day 1/._Zoë.OBJ").write_text("a Mac's resource fork")
    before = files("scans")
    for _ in range(2):
        assert segment(f"scans -o {out} --preview {out}") == 0
    assert files("scans").keys() - before.keys() == {f"{out}/day 1/Zoë.npz", f"{out}/day 1/Zoë.png"}


def test_what_is_not_a_person_is_labelled_only_by_force(capsys):
    assert segment("cube.obj -o out.npz --preview out.png") == 1
    assert "cube.obj: this does not look like one whole person" in capsys.readouterr().err
    assert len(files()) == 3
    assert segment("cube.obj -o out.npz --preview out.png --force") == 0
    assert len(LabelsFile.load("out.npz").labels) == 8


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("person.obj", 2, "required: -o"),
        ("person.obj -o out.stl", 2, "must end in .npz, .ply or .blend"),
        ("person.obj -o out.ply --format npz", 2, "does not agree"),
        ("person.obj -o out.ply --labels animals", 2, "invalid choice"),
        ("person.obj -o out.ply --preview out.jpg", 2, "must end in .png"),
        ("person.obj cube.obj -o out.ply", 2, "the output is a folder"),
        ("person.npz person.obj -o cube.obj", 2, "cube.obj is a file"),
        ("person.npz -o ./person.npz", 2, "is the input person.npz"),
        ("person.npz cube.obj -o .", 2, "is the input person.npz"),
        ("absent.obj -o out.ply", 1, "absent.obj: "),
        ("absent.npz -o out.ply", 1, "absent.npz"),
        ("person.npz -o cube.obj/out.ply --preview out.png", 1, "cannot write cube.obj"),
        ("person.npz -o cube.obj/out.blend", 1, "cannot write cube.obj"),
        ("person.npz -o out.ply --preview cube.obj/out.png", 1, "cannot write cube.obj"),
        ("person.npz -o out.ply --model cube.obj", 1, "cube.obj"),
        ("person.npz -o out.ply --model absent.onnx", 1, "absent.onnx"),
    ],
)
def test_a_failure_names_its_cause_and_changes_nothing(line, status, message, capsys):
    before = files()
    assert segment(line) == status
    error = capsys.readouterr().err
    assert message in error and "Traceback" not in error
    assert files() == before


@pytest.mark.parametrize("line", ["scan.obj -o out.ply", "scan.obj person.npz -o out"])
def test_a_preview_never_replaces_the_inputs_texture(line, capsys):
    Path("scan.obj").write_text("mtllib scan.mtl\nusemtl skin\n" + Path("person.obj").read_text())
    Path("scan.mtl").write_text("newmtl skin\nmap_Kd scan.png\n")
    Image.new("RGB", (4, 4), "red").save("scan.png")
    texture = Path("scan.png").read_bytes()
    assert segment(f"{line} --preview scan.png") != 0
    assert "the output scan.png is the input" in capsys.readouterr().err
    assert Path("scan.png").read_bytes() == texture


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled").absolute(),)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda arrays: {"format_version": 99}, "format version 99"),
        (lambda arrays: {"names": np.array([Trap()])}, "not a readable labels file"),
        (lambda arrays: {"vertices": arrays["vertices"] * np.nan}, "NaN"),
        (lambda arrays: {"faces": arrays["faces"] + 5}, "damaged"),
        (lambda arrays: {"faces": arrays["faces"] - 5}, "damaged|faces"),
        (lambda arrays: {"faces": arrays["faces"].ravel()}, "damaged|faces"),
        (lambda arrays: {"labels": np.uint8(1)}, "damaged"),
        (lambda arrays: {"vertices": arrays["vertices"].astype(str)}, "damaged|numbers"),
    ],
    ids=["newer", "pickle", "nan", "high index", "negative index", "flat faces", "one label", "text"],
)
@pytest.mark.parametrize("out", ["out.ply", "out.blend"])
def test_a_bad_labels_file_is_refused(change, message, out, capsys):
    with np.load("person.npz") as arrays:
        np.savez("bad.npz", **{**arrays, **change(arrays)})
    assert segment(f"bad.npz -o {out}") == 1
    error = capsys.readouterr().err
    assert error.startswith("humanseg: bad.npz") and any(words in error for words in message.split("|"))
    assert len(files()) == 4


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
@pytest.mark.parametrize("out", ["old.npz", "old.ply", "old.blend"])
def test_a_disk_that_fills_up_leaves_the_earlier_output(out):
    Path(out).write_text("earlier work")
    before = files()
    # In this process the limit would also cut short any bytecode that Python caches meanwhile.
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
    done = in_new_process(limit, f"person.npz -o {out}")
    assert done.returncode == 1
    assert f"cannot write {out}" in done.stderr
    assert files() == before


def test_segmenting_uses_no_network_and_no_torch_and_any_terminal():
    prelude = """
import os
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.modules["torch"] = None
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise SystemExit(event)
sys.addaudithook(refuse)"""
    shutil.copy("person.obj", "扫描.obj")
    Path("home").mkdir()
    home = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(Path("home").absolute()))
    done = in_new_process(prelude, "扫描.obj -o out.blend --preview out.png", PYTHONIOENCODING="ascii", **home)
    assert (done.returncode, done.stderr) == (0, "")
    assert len(done.stdout.splitlines()) == 1
    assert not files("home")  # Python cannot see onnxruntime's telemetry, but that would leave its queue here.


def test_without_bpy_a_labels_file_works_and_a_mesh_file_says_what_is_missing():
    done = in_new_process("sys.modules['bpy'] = None", "person.npz cube.obj -o out --format ply")
    assert done.returncode == 1
    assert "pip install bpy" in done.stderr and "Traceback" not in done.stderr
    assert list(files("out")) == ["out/person.ply"]
