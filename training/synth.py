"""The jobs that run in parallel: writing generated people as labels files, and people and scans as examples."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.cloud import CloudShape
from ..core.errors import HumansegError
from ..core.labels import MISSING, SAPIENS_V1, LabelSet
from ..core.labels_file import LabelsFile
from ..inference.segmenter import upright_rotation
from .examples import make_example, save_example
from .people.assets import Assets
from .people.non_people import generate_non_person
from .people.person import generate
from .people.reposing import Puppet

Item = TypeVar("Item")
Result = TypeVar("Result")

_assets = cache(Assets)  # Read once in each process.


class ScanJob(NamedTuple):
    source: Path  # a labels file
    paths: list[Path]  # for its own example, then for reposed copies
    oversample: LabelSet | None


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


def write_scan_examples(job: ScanJob, assets: Path | None, shape: CloudShape) -> None:
    mesh = LabelsFile.load(job.source)
    try:
        if mesh.rotation is None:
            mesh.rotation = upright_rotation(mesh.vertices, mesh.faces)
        save_example(make_example(mesh, shape, job.oversample), job.paths[0])
        if job.paths[1:]:
            puppet, rng = Puppet(mesh), np.random.default_rng(zlib.crc32(job.source.name.encode()))
            for path in job.paths[1:]:
                save_example(make_example(puppet.posed(rng, _assets(assets)), shape, job.oversample), path)
    except HumansegError as error:
        raise HumansegError(f"{job.source}: {error}") from error
