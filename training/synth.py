"""Generating many people in parallel, as labels files or straight into training examples."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.cloud import CloudShape
from ..core.labels import MISSING, SAPIENS_V1, LabelSet
from ..core.labels_file import LabelsFile
from .examples import make_example, save_example
from .people.assets import Assets
from .people.non_people import generate_non_person
from .people.person import generate

Item = TypeVar("Item")
Result = TypeVar("Result")

_assets = cache(Assets)  # Read once in each process.


def _one_thread() -> None:
    threadpool_limits(1)


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[Result]:
    """The function's results in order, from up to that many processes."""
    if min(workers, len(items)) <= 1:
        yield from map(function, items)
        return
    pool = ProcessPoolExecutor(min(workers, len(items)), get_context("spawn"), _one_thread)
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


def write_person(
    seed: int, folder: Path, assets: Path | None, labels: LabelSet, held_out: bool, style: str | None
) -> None:
    generate(seed, _assets(assets), held_out, style).labels_file(labels).save(folder / f"{seed:06d}.npz")


def write_example(job: tuple[Path, int, bool], assets: Path | None, shape: CloudShape) -> None:
    """`job` is the file, the seed, and whether to make a person or something else."""
    path, seed, is_person = job
    if is_person:
        mesh = generate(seed, _assets(assets)).labels_file()
        if seed % 40 == 39 and len(mesh.vertices) > 8000:  # Some are seen as point clouds.
            mesh.faces = mesh.faces[:0]
    else:
        vertices, faces = generate_non_person(seed, _assets(assets))
        mesh = LabelsFile(vertices, faces, np.full(len(vertices), MISSING), SAPIENS_V1.names, rotation=np.eye(3))
    save_example(make_example(mesh, shape, is_person=is_person), path)
