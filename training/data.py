"""A run's data: the cache of examples, and the batch of each step."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..core.cloud import CloudShape
from ..core.errors import HumansegError
from ..core.labels import BODY, FINE, LABEL_SETS, SAPIENS_V1, SAPIENS_V2, label_set
from ..core.split import PARTS, Split, split_folder
from .augment import augmented
from .config import Config
from .examples import PART_SETS, Example, load_example
from .synth import ScanJob, in_parallel, write_example, write_scan_examples

EXAMPLE_VERSION = 2  # Raised when the preprocessing or the generator changes, so that caches are made anew.
_VALIDATION_SEEDS = range(10**6, 10**6 + 200)


def _digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:16]


@dataclass
class Data:
    """The user's files, and the paths of prepared examples."""

    split: Split = field(default_factory=dict)
    scans: list[Path] = field(default_factory=list)
    generated: list[Path] = field(default_factory=list)
    validation: list[Path] = field(default_factory=list)

    def batch(self, config: Config, orients: bool, step: int, rank: int, world: int) -> list[Example]:
        """It depends only on its arguments, so a resumed run sees what an unbroken one would."""
        rng = np.random.default_rng([config.seed, step, rank])
        share = config.scan_share if self.scans and self.generated else float(bool(self.scans))
        examples = []
        for drawn in range((step * world + rank) * config.batch, (step * world + rank + 1) * config.batch):
            scans_before = int(drawn * share)
            is_scan = int((drawn + 1) * share) > scans_before
            paths, turn = (self.scans, scans_before) if is_scan else (self.generated, drawn - scans_before)
            epoch, place = divmod(turn, len(paths))
            path = paths[np.random.default_rng([config.seed, epoch]).permutation(len(paths))[place]]
            examples.append(augmented(rng, load_example(path), config, orients))
        return examples

    def taught_sets(self) -> set[str]:
        """The label sets that these examples teach."""
        if self.generated:
            return set(LABEL_SETS)
        taught = set()
        for example in map(load_example, self.scans):
            labels = PART_SETS[example["label_set"]]
            if (example["parts"] < len(labels)).any():
                given = {FINE: PART_SETS[1:], SAPIENS_V2: (SAPIENS_V1, SAPIENS_V2)}.get(labels, [labels])
                taught |= {each.name for each in given}
            if (example["body"] < len(BODY)).any():
                taught.add(BODY.name)
        return taught


def collated(examples: list[Example], device: torch.device) -> dict[str, Tensor]:
    arrays = {name: np.stack([example[name] for example in examples]) for name in examples[0]}
    return {
        name: torch.from_numpy(array.astype(np.float32 if array.dtype.kind == "f" else np.int64)).to(device)
        for name, array in arrays.items()
    }


def prepare(
    config: Config, shape: CloudShape, folder: Path | None, assets: Path | None, cache: Path, workers: int,
    rank: int = 0, world: int = 1,
) -> Data:  # fmt: skip
    """Make this process's share of the examples that the cache lacks."""
    data = Data(split_folder(folder, config.seed, config.person) if folder else {part: [] for part in PARTS})
    if folder and rank == 0:
        print("meshes:", ", ".join(f"{len(data.split[part])} {part}" for part in PARTS), flush=True)
        if empty := [part for part in PARTS if not data.split[part]]:
            print(f"too few people to have any for {' or '.join(empty)}: add some, or check `person`", flush=True)
    scan_jobs = []
    for part, paths in (("train", data.scans), ("validation", data.validation)):
        oversample = label_set(config.labels) if config.oversample and part == "train" else None
        for source in (Path(folder or "", name) for name in data.split[part]):
            status = source.stat()
            key = _digest(EXAMPLE_VERSION, str(source.resolve()), status.st_size, status.st_mtime_ns, shape, oversample)
            copies = [cache / "scans" / f"{key}_{copy}.npy" for copy in range(1 + config.reposed * (part == "train"))]
            paths += copies
            scan_jobs.append(ScanJob(source, copies, oversample))

    home = cache / f"generated-{_digest(EXAMPLE_VERSION, shape, assets and str(assets.resolve()))}"
    jobs = []
    for name, count in (("person", config.generated), ("other", config.non_people)):
        checked = [] if data.validation and folder else _VALIDATION_SEEDS[: -(-count // 25)]
        for paths, seeds in ((data.generated, range(count)), (data.validation, checked)):
            jobs += [(home / f"{name}_{seed:07d}.npy", seed, name == "person") for seed in seeds]
            paths += [home / f"{name}_{seed:07d}.npy" for seed in seeds]
    if not data.scans and not data.generated:
        raise HumansegError("there is nothing to train on: give a folder of labels files, or set `generated`")

    scan_jobs = [job for job in scan_jobs[rank::world] if not all(path.exists() for path in job.paths)]
    _work(partial(write_scan_examples, assets=assets, shape=shape), scan_jobs, workers, "meshes")
    jobs = [job for job in jobs[rank::world] if not job[0].exists()]
    _work(partial(write_example, assets=assets, shape=shape), jobs, workers, "generated examples")
    return data


def _work(write: Callable[[Any], None], jobs: Sequence[Any], workers: int, what: str) -> None:
    if jobs:
        print(f"preparing {len(jobs)} {what}", flush=True)
    for done, _ in enumerate(in_parallel(write, jobs, workers), 1):
        if done % 200 == 0:
            print(f"prepared {done} of {len(jobs)}", flush=True)
