"""Score the built-in teacher and Refine with Views: `python benchmarks/teacher.py FOLDER`.

The folder holds true labels as NAME.npz. A textured NAME.glb beside one, with the same vertex order, makes it a scan.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from humanseg import segment
from humanseg.batch.downloads import ensure_backbone
from humanseg.blender_addon.drawing import Drawing, Part
from humanseg.blender_addon.mesh_files import open_arrays, open_file
from humanseg.blender_addon.refine import refine_steps
from humanseg.core.cameras import orbit
from humanseg.core.class_names import PART_OF_FINE, PARTS, class_mapping
from humanseg.core.cleanup import clean
from humanseg.core.labels import SAPIENS_V1
from humanseg.core.labels_file import LabelsFile
from humanseg.core.metrics import Scores, confusion, scores
from humanseg.core.sides import Sides
from humanseg.core.steps import run
from humanseg.core.views import View
from humanseg.core.voting import Ballot, fill
from humanseg.core.welded import WeldedMesh
from humanseg.inference.evaluation import Predictor, file_predictor, model_predictor, score_meshes
from humanseg.training.people.assets import Assets
from humanseg.training.people.person import STYLES, generate


def report(title: str, matrix: np.ndarray) -> Scores:
    result = scores(matrix)
    print(f"  {title:32}{result.accuracy:7.2%} by area, mIoU {100 * result.miou:.1f}", flush=True)
    return result


def pooled(paths: list[Path], predict: Predictor) -> np.ndarray:
    return np.sum([scored.by_area for scored in score_meshes(paths, SAPIENS_V1, predict)], axis=0)


def labelled(scans: list[Path], *options: str) -> np.ndarray:
    """The confusion matrix of `humanseg label` on the GLB files as they are."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "humanseg", "label", str(scans[0].parent), "-o", folder, *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return pooled(scans, file_predictor(SAPIENS_V1, {path: Path(folder, path.name) for path in scans}))


def refined(textured: bool) -> Predictor:
    def predict(mesh: LabelsFile, path: Path) -> tuple[np.ndarray, None]:
        file = open_file(path.with_suffix(".glb")) if textured else open_arrays(path, mesh.vertices, mesh.faces)
        return run(refine_steps(file.objects, file.mesh, segment(*file.mesh.whole))).labels, None

    return predict


def perfect(seed: int, assets: Assets, style: str) -> np.ndarray:
    """The confusion matrix on the seen surface, for a teacher that makes no mistake but knows no sides."""
    person = generate(seed, assets, held_out=True, style=style)
    mesh, drawing = (
        WeldedMesh(person.vertices, person.faces),
        Drawing([Part(person.vertices, person.faces, np.ones(4))]),
    )
    shape, fine = segment(mesh.points, mesh.faces), person.fine[mesh.kept]
    ballot = Ballot(mesh, SAPIENS_V1, Sides(mesh, shape.rotation, shape.probabilities("body")))
    for camera in orbit(mesh.outline, shape.rotation).values():
        view = View(mesh, camera, drawing.draw(camera)[1])
        ballot.add(
            view, np.eye(len(PARTS), dtype="f4")[view.pick(PART_OF_FINE[fine])], class_mapping(PARTS, SAPIENS_V1)
        )
    voted, confidence = ballot.result()
    result = clean(mesh, fill(mesh, voted), confidence, SAPIENS_V1)
    return confusion(SAPIENS_V1.merge(fine), result, len(SAPIENS_V1), mesh.areas * (voted != 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--download", action="store_true", help="allow the teacher's backbone to be fetched")
    args = parser.parse_args()
    ensure_backbone(None, args.download)
    paths = sorted(args.folder.glob("*.npz"))
    scans = [path for path in paths if path.with_suffix(".glb").exists()]
    others = [path for path in paths if path not in scans]

    for title, group, looks in (("scans", scans, ("colour", "clay")), ("meshes with no texture", others, ("clay",))):
        if not group:
            continue
        print(f"{len(group)} {title}")
        if group is scans:
            report("humanseg label", labelled(scans))
            report("humanseg label --clay", labelled(scans, "--clay"))
        before = report("the network alone", pooled(group, model_predictor(SAPIENS_V1, None)))
        for look in looks:
            after = report(f"refined with {look} views", pooled(group, refined(look == "colour")))
            print(f"    the error is cut by {(after.accuracy - before.accuracy) / (1 - before.accuracy):.0%}")

    styles, assets = [*STYLES] * 2, Assets(None)
    print(f"{len(styles)} generated people")
    report("a perfect teacher, where seen", np.sum([perfect(seed, assets, s) for seed, s in enumerate(styles)], axis=0))


if __name__ == "__main__":
    main()
