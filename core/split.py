"""Splitting a labelled folder into train, validation and test, and the record of it that a training run keeps."""

import json
import re
from pathlib import Path

import numpy as np

from .errors import HumansegError
from .files import atomic_path
from .labels_file import find_labels_files

FORMAT_VERSION = 1
PARTS = ("train", "validation", "test")

Split = dict[str, list[str]]  # by part: paths relative to the folder


def split_folder(folder: Path, seed: int, person: str) -> Split:
    """75/10/15 by person. Files show one person if the pattern `person` finds the same first group in their paths."""
    people: dict[str, list[str]] = {}
    for path in find_labels_files(folder):
        relative = path.relative_to(folder)
        name = relative.with_suffix("").as_posix()
        match = re.search(person, name)
        people.setdefault(match[min(1, len(match.groups()))] if match else name, []).append(relative.as_posix())
    names = np.random.default_rng(seed).permutation(sorted(people))
    tested, checked = round(0.15 * len(names)), max(round(0.1 * len(names)), len(names) >= 3)
    chosen = reversed(np.split(names, [tested, tested + checked]))
    return {part: [path for name in sorted(some) for path in people[name]] for part, some in zip(PARTS, chosen)}


def write_split(split: Split, run: Path) -> None:
    with atomic_path(run / "split.json") as partial:
        partial.write_text(json.dumps({"format_version": FORMAT_VERSION, **split}, indent=1))


def read_split(run: Path) -> Split:
    try:
        stored = json.loads((run / "split.json").read_bytes())
    except (OSError, ValueError) as error:
        raise HumansegError(f"cannot read the split of the run {run}: {error}") from error
    if stored["format_version"] > FORMAT_VERSION:
        raise HumansegError(f"{run / 'split.json'} has a newer format: update Segment Human to read it")
    return {part: stored[part] for part in PARTS}
