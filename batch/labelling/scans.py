"""Finding the scans in a folder."""

import os
import re
from pathlib import Path

from ...core.errors import HumansegError
from ...core.limits import SUFFIXES
from ..paths import mirrored
from .settings import Scan

_BODY_FIT = re.compile(r"(mesh|\d+)_smplx?", re.IGNORECASE)  # As THuman names the fits that come with its scans.


def find_scans(source: Path) -> tuple[list[Scan], int]:
    """Every mesh file at any depth, in order, and how many SMPL-X fits were left out. Hidden files are left out too."""

    def refuse(error: OSError) -> None:
        raise HumansegError(f"cannot read the folder {error.filename}: {error.strerror}")

    paths: list[Path] = []
    visited = set()
    for folder, folders, files in os.walk(source, onerror=refuse, followlinks=True):
        if Path(folder).resolve() in visited:  # A link back up the tree.
            folders.clear()
            continue
        visited.add(Path(folder).resolve())
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths += [Path(folder, name) for name in sorted(files) if not name.startswith(".")]
    meshes = [path for path in paths if path.suffix.lower() in SUFFIXES]
    scans = [path for path in meshes if not _BODY_FIT.fullmatch(path.stem)]
    if not scans:
        raise HumansegError(f"{source} holds no scans: looked for {', '.join(SUFFIXES)}")
    found = [
        Scan(path.relative_to(source).as_posix(), stem.as_posix()) for path, stem in mirrored(scans, source).items()
    ]
    return found, len(meshes) - len(scans)
