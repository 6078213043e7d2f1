"""Time labelling's steps beside their yardsticks, and count scans an hour: `python benchmarks/labelling.py`.

The scans are one generated person, subdivided. The votes are the built-in teacher's, so clean-up meets real mistakes.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from meshes import scan

from humanseg.batch.downloads import ensure_backbone
from humanseg.blender_addon.drawing import Drawing, Part
from humanseg.core.cameras import orbit
from humanseg.core.class_names import class_mapping
from humanseg.core.cleanup import clean
from humanseg.core.labels import BODY, SAPIENS_V1
from humanseg.core.metrics import confusion, scores
from humanseg.core.paper_cleanup import paper_clean
from humanseg.core.ply import save_ply
from humanseg.core.sides import Sides
from humanseg.core.views import View
from humanseg.core.voting import Ballot, fill
from humanseg.core.welded import WeldedMesh
from humanseg.inference.teachers import Teacher, load_teacher
from humanseg.training.people.person import Person


@contextmanager
def timed(seconds: Counter, name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name] += time.perf_counter() - start


def steps(person: Person, teacher: Teacher, with_paper: bool) -> None:
    """Print the time of each step on this person, and the accuracy after clean-up."""
    seconds: Counter = Counter()
    with timed(seconds, "welding"):
        mesh = WeldedMesh(person.vertices, person.faces)
    colours = np.column_stack([person.colours**2.2, np.ones(len(person.colours))])
    drawing, cameras = Drawing([Part(person.vertices, person.faces, colours)]), orbit(mesh.outline, person.rotation)
    drawing.draw(cameras["e0_a0"])  # Compiles the shader and uploads the mesh.
    body, mapping = np.eye(256, len(BODY), dtype="f4")[person.body[mesh.kept]], class_mapping(teacher.names, SAPIENS_V1)
    with timed(seconds, "voting"):
        ballot = Ballot(mesh, SAPIENS_V1, Sides(mesh, person.rotation, body))
    for name, camera in cameras.items():
        with timed(seconds, "12 draws"):
            colour, triangles = drawing.draw(camera)
        with timed(seconds, "voting"):
            view = View(mesh, camera, triangles)
        with timed(seconds, "lighting and teacher"):
            probabilities = teacher.parse(view.picture(colour, "textured"), view.mask, name)
        with timed(seconds, "voting"):
            ballot.add(view, probabilities, mapping)
    with timed(seconds, "voting"):
        voted, confidence = ballot.result()
    with timed(seconds, "filling"):
        results = {"no clean-up": fill(mesh, voted)}
    with timed(seconds, "clean-up"):
        results["clean-up"] = clean(mesh, results["no clean-up"], confidence, SAPIENS_V1)
    if with_paper:
        with timed(seconds, "paper's clean-up"):
            results["paper's clean-up"] = paper_clean(mesh, results["no clean-up"], SAPIENS_V1, ballot.shown)

    print(f"\n{len(mesh):,} vertices")
    for name, value in seconds.items():
        print(f"  {name:22}{value:7.2f} s")
    ours = seconds["voting"] + seconds["filling"] + seconds["clean-up"]
    print(f"  voting, filling and clean-up take {ours / seconds['12 draws']:.2f} of the time of the draws")
    if with_paper:
        paper = seconds["paper's clean-up"]
        print(f"  clean-up is {paper / seconds['clean-up']:.0f} times as fast as the paper's")
    truth = SAPIENS_V1.merge(person.fine[mesh.kept])
    for name, result in results.items():
        print(f"  {scores(confusion(truth, result, len(SAPIENS_V1), mesh.areas)).accuracy:.2%} by area with {name}")


def whole_job(people: list[Person]) -> None:
    """Print the rate of `humanseg label` on PLY files, after a first scan that warms it up."""
    with tempfile.TemporaryDirectory() as folder:
        for index, person in enumerate([people[0], *people]):
            save_ply(person.labels_file(), Path(folder, f"{index}.ply"))
        command = [sys.executable, "-m", "humanseg", "label", folder, "-o", folder, "--force"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with Path(folder, "manifest.csv").open() as file:
            rows = list(csv.DictReader(file))[1:]
    print()
    for row in rows:
        print(
            f"{int(row['vertices']):,} vertices: {row['seconds']} s a scan, {3600 / float(row['seconds']):.0f} an hour"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the held-out person")
    parser.add_argument("--scale", type=float, default=1, help="times the usual numbers of vertices")
    parser.add_argument("--download", action="store_true", help="allow the teacher's backbone to be fetched")
    args = parser.parse_args()
    ensure_backbone(None, args.download)
    teacher = load_teacher("builtin")
    small, middle, large = (scan(int(count * args.scale), args.seed) for count in (100_000, 300_000, 1_000_000))
    steps(middle, teacher, with_paper=True)
    steps(large, teacher, with_paper=False)
    whole_job([small, large])


if __name__ == "__main__":
    main()
