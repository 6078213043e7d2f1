"""The whole job, in real processes. Most tests use label images, which need no download."""

import csv
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from humanseg.batch.cli import main
from humanseg.core.labels import SAPIENS_V1
from humanseg.core.labels_file import LabelsFile
from humanseg.core.mesh import vertex_areas
from humanseg.core.metrics import confusion, scores
from humanseg.inference import backbone
from humanseg.training.people.pieces import decimate

SMALL = ["--size", "96x128", "--elevations", "0", "--force"]
NAMES = [f"scan {number}" for number in range(4)]
KILLS = int(os.environ.get("HUMANSEG_KILLS", 3))
linux = pytest.mark.skipif(sys.platform != "linux", reason="finds the job's processes through /proc")


@pytest.fixture(scope="module")
def person(sample_person):
    return decimate(sample_person.vertices, sample_person.faces, 3000)[:2]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, person):
    """Textured OBJ scans, red above and blue below, and label images made from their exported views by that colour."""
    folder, (vertices, faces) = tmp_path_factory.mktemp("job"), person
    scans, images = folder / "scans", folder / "images"
    scans.mkdir()
    Image.fromarray(np.uint8([[[255, 0, 0]]] * 32 + [[[0, 0, 255]]] * 32)).save(scans / "paint.png")
    (scans / "paint.mtl").write_text("newmtl paint\nmap_Kd paint.png\n")
    heights = 0.05 + 0.9 * (vertices[:, 2] - vertices[:, 2].min()) / np.ptp(vertices[:, 2])
    lines = ["mtllib paint.mtl", "usemtl paint", "v 0 0 0"]  # The importer drops this unused vertex.
    lines += [f"v {x} {y} {z}\nvt 0.5 {height}" for (x, y, z), height in zip(vertices * 100, heights)]
    lines += ["f " + " ".join(f"{corner + 2}/{corner + 1}" for corner in face) for face in faces]
    (scans / f"{NAMES[0]}.obj").write_text("\n".join(lines) + "\n")

    assert main(["label", str(scans), "-o", str(images), "--export-views", *SMALL]) == 0
    views = sorted((images / NAMES[0]).iterdir())
    assert [view.name for view in views] == ["e0_a0.png", "e0_a180.png", "e0_a270.png", "e0_a90.png"]
    for view in views:
        red, green, blue = np.asarray(Image.open(view)).transpose(2, 0, 1)
        Image.fromarray(np.where(green > 200, 0, np.where(red > blue, 1, 2)).astype(np.uint8)).save(view)
    (images / "classes.txt").write_text("Background\nUpperClothes\nPants\n")
    for name in NAMES[1:]:
        shutil.copy(scans / f"{NAMES[0]}.obj", scans / f"{name}.obj")
        shutil.copytree(images / NAMES[0], images / name)
    return folder, np.where(heights > 0.5, SAPIENS_V1.id("upper_clothing"), SAPIENS_V1.id("lower_clothing"))


class Folder:
    def __init__(self, place, prepared):
        self.scans, self.out, self.truth = place / "scans", place / "out", prepared[1]
        self.images = shutil.copytree(prepared[0] / "images", place / "images")
        shutil.copytree(prepared[0] / "scans", self.scans)
        self.options = [str(self.scans), "-o", str(self.out), "--teacher", f"images:{self.images}", *SMALL]

    def run(self, *more):
        return main(["label", *self.options, *more])

    def manifest(self):
        with (self.out / "manifest.csv").open(encoding="utf-8") as file:
            return {row["scan"]: row for row in csv.DictReader(file)}

    def times(self):
        return {path.stem: path.stat().st_mtime_ns for path in self.out.glob("[!.]*.npz")}

    def check(self, names=NAMES):
        for name in names:
            assert (LabelsFile.load(self.out / f"{name}.npz").labels[1:] == self.truth).mean() > 0.97


@pytest.fixture
def folder(tmp_path, prepared):
    return Folder(tmp_path, prepared)


def children(pid, module):
    """The descendants of a process that serve this module."""
    found = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, path.read_text().split()):
            found += [child] * Path(f"/proc/{child}/cmdline").read_bytes().endswith(f"{module}\0".encode())
            found += children(child, module)
    return found


def wait_for(condition, seconds=120):
    limit = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.005)


def test_a_job_carries_on_past_bad_scans_and_redoes_only_what_changed(folder, person, capsys):
    text = (folder.scans / "scan 0.obj").read_text()
    (folder.scans / "gone.mtl").write_text("newmtl paint\nmap_Kd gone.png\n")
    (folder.scans / "bad texture.obj").write_text(text.replace("paint.mtl", "gone.mtl"))
    (folder.scans / "bad material.obj").write_text(text.replace("paint.mtl", "absent.mtl"))
    (folder.scans / "bad file.glb").write_bytes(b"glTF")
    assert folder.run() == 1
    folder.check()
    rows, printed = folder.manifest(), capsys.readouterr()
    assert [name for name, row in rows.items() if row["status"] == "done"] == [f"{name}.obj" for name in NAMES]
    assert "gone.png is missing" in rows["bad texture.obj"]["error"]
    assert all("--clay" in rows[f"bad {what}.obj"]["error"] for what in ("texture", "material"))
    assert "bad file.glb: failed" in printed.err and "no class for" in printed.err and "left]" in printed.out
    assert sorted(folder.times()) == NAMES

    result = LabelsFile.load(folder.out / "scan 0.npz")
    assert np.allclose(result.vertices[1:], person[0] * 100, atol=1e-3) and np.array_equal(result.faces, person[1] + 1)
    assert np.linalg.det(result.rotation) == pytest.approx(1) and result.rotation[2, 2] > 0.8
    assert 0.9 < np.median(result.confidence) <= 1 and result.confidence.min() == 0

    for path in folder.scans.glob("bad*"):
        path.unlink()
    before = folder.times()
    os.utime(folder.scans / "scan 1.obj")
    os.utime(folder.images / "scan 2" / "e0_a90.png")
    assert folder.run() == 0
    assert [name for name in NAMES if folder.times()[name] != before[name]] == ["scan 1", "scan 2"]


def test_a_corrected_labels_file_is_never_replaced(folder, capsys):
    assert folder.run() == 0
    corrected = LabelsFile.load(folder.out / "scan 0.npz")
    corrected.labels[:] = 1
    corrected.save(folder.out / "scan 0.npz")
    before = folder.times()
    for name in NAMES:
        os.utime(folder.scans / f"{name}.obj")
    assert folder.run() == 0
    printed = capsys.readouterr()
    assert "keeping" in printed.err and "0 done already, 1 kept" in printed.out
    assert [name for name in NAMES if folder.times()[name] == before[name]] == ["scan 0"]
    assert folder.manifest()["scan 0.obj"]["status"] == "kept"


def test_shards_share_the_work_and_the_papers_method_runs(folder):
    paper = ["--voting", "majority", "--cleanup", "paper"]
    assert folder.run("--shard", "1/2", *paper) == 0
    assert [row["status"] for row in folder.manifest().values()] == ["waiting", "done"] * 2
    assert folder.run("--shard", "2/2", *paper) == 0
    assert [row["status"] for row in folder.manifest().values()] == ["done"] * 4
    folder.check()


def test_what_is_not_a_person_is_refused(folder, empty_scene, export, tmp_path, capsys):
    empty_scene.ops.mesh.primitive_cube_add()
    (tmp_path / "things").mkdir()
    export(tmp_path / "things" / "cube.stl")
    assert main(["label", str(tmp_path / "things"), *folder.options[1:-1], "--clay"]) == 1
    assert "one whole person" in capsys.readouterr().err and not folder.times()


@linux
def test_a_crash_of_blender_or_the_worker_costs_one_scan_each(folder):
    def crash():
        for count, module in ((1, "studio"), (2, "worker")):
            wait_for(
                lambda count=count: (
                    len(folder.times()) >= count and len(list(folder.out.glob("records/[!.]*"))) >= 2 * count - 1
                )
            )
            os.kill(children(os.getpid(), module)[0], signal.SIGSTOP)
            time.sleep(0.3)
            os.kill(children(os.getpid(), module)[0], signal.SIGKILL)

    thread = threading.Thread(target=crash)
    thread.start()
    assert folder.run() == 1
    thread.join()
    errors = [row["error"].partition(" (")[0] for row in folder.manifest().values()]
    assert errors == ["", "Blender crashed", "", "the worker crashed"]


@linux
def test_without_opengl_the_job_stops_at_once_with_advice(folder, monkeypatch, capsys):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", "/nonexistent.json")
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert folder.run() == 1
    assert capsys.readouterr().err.count("apt install libegl1") == 1


@linux
def test_random_kills_lose_and_corrupt_nothing(folder):
    """HUMANSEG_KILLS sets how many. Each comes at a random moment within the time of about one scan, or of start-up."""
    rng, command = np.random.default_rng(0), [sys.executable, "-m", "humanseg", "label", *folder.options]
    for _ in range(KILLS):
        if len(folder.times()) >= 3:
            shutil.rmtree(folder.out)
        finished = {path.stem: folder.times()[path.stem] for path in folder.out.glob("records/[!.]*")}
        job, before = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), folder.times()
        if rng.random() < 0.8:
            wait_for(lambda before=before: folder.times() != before)
        time.sleep(rng.uniform(0, 1) ** 3)
        family = children(job.pid, "worker") + children(job.pid, "studio")
        job.kill()
        job.wait()
        for pid in family:
            wait_for(lambda pid=pid: not Path(f"/proc/{pid}/exe").exists(), 10)
        folder.check(folder.times())
        assert finished.items() <= folder.times().items()
    assert folder.run() == 0
    folder.check()
    assert not list(folder.out.rglob(".*"))
    assert len({(folder.out / f"{name}.npz").stat().st_size for name in NAMES}) == 1


@linux
@pytest.mark.filterwarnings("ignore")
def test_a_dask_cluster_finishes_when_one_of_two_workers_is_killed(folder):
    distributed = pytest.importorskip("distributed", reason="needs the `cluster` extra")
    options = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 0, "silence_logs": 50}
    with distributed.LocalCluster(**options) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads", "1"]
        command += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=60)
            killer = threading.Thread(
                target=lambda: (wait_for(lambda: children(workers[0].pid, "studio")), workers[0].kill())
            )
            killer.start()
            assert folder.run("--scheduler", cluster.scheduler_address) == 0
            killer.join()
            assert workers[0].wait(5) == -signal.SIGKILL and not children(workers[1].pid, "worker")
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    folder.check()


def test_a_stock_blender_runs_the_job_and_passes_on_its_exit_status(folder, root):
    blender = os.environ.get("HUMANSEG_BLENDER") or shutil.which("blender")
    if not blender:
        pytest.skip("there is no `blender` on PATH, and HUMANSEG_BLENDER names none")
    (folder.scans / "empty.ply").touch()
    command = [blender, "-b", "--python", root / "batch" / "label_dataset.py", "--", *folder.options, "--environment"]
    result = subprocess.run([*command, sys.prefix], capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "4 done, 1 failed" in result.stdout, result.stderr
    folder.check()
    result = subprocess.run([*command, folder.scans], capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "no Python environment" in result.stderr


@pytest.mark.skipif(not backbone.find(), reason="facebook/dinov2-small has not been downloaded")
def test_the_built_in_teacher_on_the_real_scans(shared, tmp_path):
    assert main(["label", str(shared / "eval"), "-o", str(tmp_path)]) == 0
    matrix = 0
    for name in ("hsrd_0042_man", "hsrd_0102_woman"):
        truth, result = (LabelsFile.load(place / f"{name}.npz") for place in (shared / "eval", tmp_path))
        matrix += confusion(truth.labels, result.labels, len(SAPIENS_V1), vertex_areas(truth.vertices, truth.faces))
    assert scores(matrix).accuracy >= 0.96 and scores(matrix).miou >= 0.85
