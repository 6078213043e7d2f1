"""Finding scans, records, and reports: the parts of the job that start no process."""

import csv
import json
import os
from dataclasses import replace
from html.parser import HTMLParser
from urllib.parse import unquote

import numpy as np
import pytest

from humanseg.batch.cli import main
from humanseg.batch.labelling.records import Record, described, is_foreign, stamps
from humanseg.batch.labelling.reports import write_reports
from humanseg.batch.labelling.scans import find_scans
from humanseg.batch.labelling.settings import Job, Scan, Settings
from humanseg.core.errors import HumansegError

SETTINGS = Settings(
    "cihp", "transformers:a/b", False, "geometric", None, 10, (0,), (0,), (64, 64), "weighted", "area", False
)


@pytest.fixture
def job(tmp_path):
    return Job(SETTINGS, tmp_path / "scans", tmp_path / "out")


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("x")


def test_thumans_layout_links_and_equal_stems(tmp_path):
    touch(tmp_path, "model/0000/0000.obj", "model/0000/material0.mtl", "smplx/0000/mesh_smplx.obj", "0001_smpl.obj")
    touch(tmp_path, "a.obj", "a.PLY", "b/a.obj", "._a.obj", ".cache/c.obj", "my_smplx_person.glb")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    scans, fits = find_scans(tmp_path)
    assert fits == 2
    assert {scan.name: scan.stem for scan in scans} == {
        "a.PLY": "a.PLY", "a.obj": "a.obj", "b/a.obj": "b/a", "model/0000/0000.obj": "model/0000/0000",
        "my_smplx_person.glb": "my_smplx_person",
    }  # fmt: skip
    with pytest.raises(HumansegError, match="holds no scans"):
        find_scans(tmp_path / "smplx")
    with pytest.raises(HumansegError, match="cannot read the folder"):
        find_scans(tmp_path / "absent")


@pytest.mark.parametrize("change", ["scan", "texture", "settings", "output", "record"])
def test_a_record_stands_only_while_nothing_has_changed(job, change):
    scan = Scan("a.obj", "a")
    touch(job.source, "a.obj", "a.png"), touch(job.output, "a.npz")
    inputs = stamps(job, [job.source / "a.obj", job.source / "a.png"])
    Record(settings=described(job), inputs=inputs, outputs={"a.npz": 1}).save(job, scan)
    assert Record.load(replace(job, force=True, timeout=5), scan)
    if change in ("scan", "texture"):
        os.utime(job.source / ("a.obj" if change == "scan" else "a.png"), (1, 1))
    elif change == "settings":
        job = replace(job, settings=replace(SETTINGS, azimuths=(0, 180)))
    else:
        (job.labels_path("a") if change == "output" else job.record_path("a")).write_text("")
    assert Record.load(job, scan) is None


def test_an_unmarked_result_is_the_jobs_own_only_at_its_recorded_size(job):
    scan, path = Scan("a.obj", "a"), job.labels_path("a")
    touch(job.output, "a.npz")
    assert not is_foreign(job, scan)  # It is damaged.
    np.savez(path, labels=[1])
    assert is_foreign(job, scan)
    Record(outputs={"a.npz": path.stat().st_size}).save(job, scan)
    assert not is_foreign(job, scan)
    np.savez(path, labels=[1, 2])
    assert is_foreign(job, scan)


def test_a_newer_record_is_not_overwritten(job):
    touch(job.output, "records/a.json")
    job.record_path("a").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(HumansegError, match="update Segment Human"):
        Record.load(job, Scan("a.obj", "a"))


def test_names_stay_text_and_the_least_confident_come_first(job):
    names = ['<script>alert("1")&amp;.obj', "=1+1,é #?.obj", "plain.obj", "-failed<i>.obj", "waiting.obj"]
    touch(job.source, *names)
    scans = [Scan(name, name[:-4]) for name in names]
    records = [Record(confidence=0.8), Record(confidence=0.9), Record(confidence=0.5), Record("@<u>bad")]
    for scan, record in zip(scans, records):
        replace(record, settings=described(job), inputs=stamps(job, [job.source / scan.name])).save(job, scan)
    write_reports(job, scans)

    with (job.output / "manifest.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["status"] for row in rows] == ["done"] * 3 + ["failed", "waiting"]
    assert all((job.source / row["scan"]).exists() for row in rows)
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, pairs: tags.append((tag, dict(pairs))), texts.append
    parser.feed((job.output / "index.html").read_text("utf-8"))
    assert not {"script", "i", "u"} & {tag for tag, _ in tags} and set(names[:4]) <= set(texts)
    sources = [job.output / unquote(pairs["src"]) for tag, pairs in tags if tag == "img"]
    assert sources == [job.preview_path(scans[index].stem) for index in (2, 0, 1)]


@pytest.mark.parametrize(
    "options", ["--shard 3/2", "--shard 0/0", "--size 10x10", "--teacher m2fp", "--align keypoints", "--azimuths nan"]
)
def test_a_wrong_call_exits_with_2(tmp_path, options):
    with pytest.raises(SystemExit, match="2"):
        main(["label", str(tmp_path), "-o", str(tmp_path / "out"), *options.split()])
    assert not (tmp_path / "out").exists()
