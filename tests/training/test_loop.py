import json
import multiprocessing
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch

from humanseg import HumansegError, LabelsFile, segment
from humanseg.batch.cli import main
from humanseg.core.labels import SAPIENS_V1
from humanseg.training.config import Config, load_config
from humanseg.training.loop import train
from humanseg.training.table import make_table

TINY = Config(preset="frame", points=1024, steps=40, batch=2, validate_every=1)


def checkpoint(run):
    return torch.load(run / "checkpoint.pt", weights_only=True)


def test_twenty_kills_at_random_moments_lose_and_corrupt_nothing(labelled, tmp_path):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["humanseg.training.loop", "torch._dynamo"])

    def start(run):
        process = context.Process(target=train, args=(TINY, run, labelled, None, run / "cache", 1))
        process.start()
        return process

    start(tmp_path / "whole").join()
    run, rng, steps, wait = tmp_path / "killed", np.random.default_rng(0), [0], 0.3
    for _ in range(20):
        process = start(run)
        time.sleep(wait * rng.uniform(0.6, 1.2))
        process.kill()
        process.join()
        steps.append(checkpoint(run)["step"] if (run / "checkpoint.pt").exists() else 0)
        wait *= 1.25 if steps[-1] == steps[-2] else 0.85  # So that the kills fall all along the run, on any machine.
    start(run).join()
    assert steps == sorted(steps) and len(set(steps)) > 2
    for name in ("model.onnx", "history.json"):
        assert (run / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()

    with pytest.raises(HumansegError, match="differs in seed"):
        train(replace(TINY, seed=1), run, labelled, None, run / "cache", 1)
    (run / "checkpoint.pt").write_bytes(b"PK")
    with pytest.raises(HumansegError, match="damaged"):
        train(TINY, run, labelled, None, run / "cache", 1)


def test_two_processes_under_torchrun_make_one_model(labelled, tmp_path):
    settings = [f"--set={each}" for each in ("generated=0", "non_people=0", "points=1024", "steps=30", "batch=2")]
    launcher = [sys.executable, "-P", "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = ["-m", "humanseg", "train", labelled, "-o", tmp_path, "--config=frame", "--set=validate_every=10"]
    done = subprocess.run(
        [*launcher, "--nproc-per-node=2", *command, *settings, "--workers=1"],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("the model is") == 1
    history = json.loads((tmp_path / "history.json").read_text())
    assert history[-1]["loss"] < history[0]["loss"]


def test_fine_tuning_learns_a_users_own_rule(labelled, tmp_path, capsys):
    hair, apparel = SAPIENS_V1.id("hair"), SAPIENS_V1.id("apparel")
    for path in labelled.iterdir():
        mesh = LabelsFile.load(path)
        labels = np.where(mesh.labels == hair, apparel, mesh.labels)
        LabelsFile(mesh.vertices[:, [1, 2, 0]] * 100, mesh.faces, labels, mesh.names).save(tmp_path / "own" / path.name)
    own, run = str(tmp_path / "own"), tmp_path / "run"
    assert (
        main(["train", own, "-o", str(run), "--workers=1", "--set=generated=0", "--set=steps=25", "--set=batch=2"]) == 0
    )
    meshes = [LabelsFile.load(path) for path in labelled.iterdir()]
    before, after = (
        sum((segment(mesh.vertices, mesh.faces, model=model).labels == hair).sum() for mesh in meshes)
        for model in (None, run / "model.onnx")
    )
    assert after < before / 4
    assert main(["eval", own, "--model", str(run / "model.onnx"), "--test-of", str(run)]) == 0
    assert "1 mesh, sapiens_v1" in capsys.readouterr().out


def test_one_config_gives_the_twelve_rows_of_the_papers_table(labelled, tmp_path, monkeypatch):
    """Each row's training is the loop that the other tests run, so here only the first row trains."""
    asked = []

    def train_once(config, run, *others):
        asked.append((config.labels, config.points, config.oversample))
        if len(asked) == 1:
            return train(config, run, *others)
        run.symlink_to(tmp_path / "cihp-4096")
        return True

    monkeypatch.setattr("humanseg.training.table.train", train_once)
    config = load_config("paper", ["points=4096", "epochs=1", "batch=2"])
    table = make_table(config, tmp_path, labelled, None, tmp_path / "cache", 1)
    assert len(set(asked)) == 12 and {points for _, points, _ in asked} == {4096, 40960}
    assert len(table.splitlines()) == 14 and "| sapiens_v2 | 40,960 | yes |" in (tmp_path / "table.md").read_text()
