"""The paper's Table 4.2: three label sets, two numbers of points, with and without oversampling."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from ..core.errors import HumansegError
from ..core.files import atomic_path
from ..core.labels import label_set
from ..core.metrics import scores
from ..core.split import read_split
from ..inference.evaluation import model_predictor, score_meshes
from .config import Config
from .loop import train


def make_table(
    config: Config, output: Path, folder: Path | None, assets: Path | None, cache: Path, workers: int
) -> str:
    """Train each row in a folder of its own, and score it by vertex on its test split, at full resolution.

    The rows have the config's points, and ten times as many. A label set's meshes are in the subfolder of its name
    if there is one, and otherwise in `folder`.
    """
    if folder is None:
        raise HumansegError("the table needs a folder of labels files")
    lines = ["| labels | points | oversampled | mIoU | fw mIoU | accuracy |", "|---|---|---|---|---|---|"]
    for name, factor, oversample in product(("cihp", "sapiens_v1", "sapiens_v2"), (1, 10), (False, True)):
        row = replace(config, labels=name, points=config.points * factor, oversample=oversample)
        run, meshes = output / f"{name}-{row.points}{'-o' * oversample}", folder / name
        meshes = meshes if meshes.is_dir() else folder
        print(f"training {run}", flush=True)
        if train(row, run, meshes, assets, cache, workers):
            labels, paths = label_set(name), [meshes / path for path in read_split(run)["test"]]
            results = score_meshes(paths, labels, model_predictor(labels, run / "model.onnx"))
            pooled = scores(np.sum([result.by_vertex for result in results], axis=0))
            figures = " | ".join(f"{100 * value:.1f}" for value in (pooled.miou, pooled.fw_miou, pooled.accuracy))
            lines.append(f"| {name} | {row.points:,} | {'yes' if oversample else 'no'} | {figures} |")
            with atomic_path(output / "table.md") as partial:
                partial.write_text("\n".join(lines) + "\n")
    return "\n".join(lines)
