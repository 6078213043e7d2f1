"""Where the results of several inputs go."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from .usage import UsageError


def mirrored(inputs: Sequence[Path], root: Path | None = None) -> dict[Path, Path]:
    """Each input's path below `root`, without its suffix. `root` is by default the deepest folder that holds them all.

    No two inputs get the same path, even on a file system that ignores case: `a.obj` and `a.ply` keep their suffixes,
    and `A.obj` beside `a.obj` gets a number.
    """
    places = {path: absolute(path) for path in inputs}
    root = common_folder(place.parent for place in places.values()) if root is None else absolute(root)
    relative = {path: place.relative_to(root) for path, place in places.items()}
    stems = Counter(str(place.with_suffix("")).casefold() for place in relative.values())
    result, taken = {}, set()
    for path, place in relative.items():
        stem = place.with_suffix("") if stems[str(place.with_suffix("")).casefold()] == 1 else place
        number = 1
        while str(stem).casefold() in taken:
            number += 1
            stem = place.with_name(f"{place.name}.{number}")
        taken.add(str(stem).casefold())
        result[path] = stem
    return result


def absolute(path: Path) -> Path:
    """The path without `..`. Links stay, so that a folder of links to scans is mirrored as the user sees it."""
    return Path(os.path.normpath(path.absolute()))


def common_folder(folders: Iterable[Path]) -> Path:
    """The deepest folder that holds all of these."""
    try:
        return Path(os.path.commonpath([absolute(folder) for folder in folders]))
    except ValueError as error:
        raise UsageError("the inputs are on different drives: run the command once for each drive") from error


def refuse_overwriting(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Raise UsageError if an output is one of the inputs, under any name or link."""
    files = {_identity(path): path for path in inputs if path.is_file()}
    for output in outputs:
        if output.is_file() and (same := files.get(_identity(output))):
            raise UsageError(f"the output {output} is the input {same}: choose another output")


def _identity(path: Path) -> tuple[int, int | Path]:
    status = path.stat()
    return status.st_dev, status.st_ino or path.resolve()  # Some network drives have no inode numbers.
