"""What became of each scan, and from which files and settings, so that a job can resume."""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ...core.errors import HumansegError
from ...core.files import atomic_path
from .settings import Job, Scan

FORMAT_VERSION = 1
OWN_MARK = b"humanseg label"  # The zip comment of the labels files that a job writes. Saving one anew drops it.


@dataclass
class Record:
    """Written last, so a scan that has one has all its files."""

    error: str = ""
    vertices: int = 0
    confidence: float = 0.0  # the mean over the seen surface, by area
    seen: float = 0.0  # the share of the surface that got votes
    seconds: float = 0.0
    note: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, list[int]] = field(default_factory=dict)  # size and time of change, by path from the scans
    outputs: dict[str, int] = field(default_factory=dict)  # size, by path from the output folder

    def save(self, job: Job, scan: Scan) -> None:
        with atomic_path(job.record_path(scan.stem)) as partial:
            partial.write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1))

    @classmethod
    def load(cls, job: Job, scan: Scan) -> "Record | None":
        """The scan's record, if it has one that was made with these settings from the files as they are now."""
        path = job.record_path(scan.stem)
        try:
            fields = json.loads(path.read_bytes())
            version = fields.pop("format_version")
            record = cls(**fields) if version <= FORMAT_VERSION else None
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            return None
        if record is None:
            raise HumansegError(f"{path} has format version {version}: update Segment Human to resume this job")
        current = (
            record.settings == described(job)
            and record.inputs == stamps(job, [job.source / name for name in (scan.name, *record.inputs)])
            and all(_stamp(job.output / name)[:1] == [size] for name, size in record.outputs.items())
        )
        return record if current else None


def is_foreign(job: Job, scan: Scan) -> bool:
    """Whether the scan has a labels file that no job wrote, such as a corrected export. That one must stay."""
    path = job.labels_path(scan.stem)
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.comment == OWN_MARK or job.settings.export_views:
                return False
    except (OSError, zipfile.BadZipFile):
        return False
    try:  # Results without the mark are known by their size.
        return json.loads(job.record_path(scan.stem).read_bytes())["outputs"][f"{scan.stem}.npz"] != _stamp(path)[0]
    except (OSError, ValueError, TypeError, KeyError):
        return True


def stamps(job: Job, paths: Iterable[Path]) -> dict[str, list[int]]:
    """For `Record.inputs`. A file that does not exist has an empty stamp."""
    plain = (Path(os.path.normpath(path)) for path in paths)
    return {
        (path.relative_to(job.source) if path.is_relative_to(job.source) else path).as_posix(): _stamp(path)
        for path in plain
    }


@cache
def described(job: Job) -> dict[str, Any]:
    """For `Record.settings`: the settings as JSON holds them, with the identity of the model files that they name."""
    from ...inference.teachers.built_in import WEIGHTS

    kind, _, source = job.settings.teacher.partition(":")
    paths = [Path(name) for name in (source, job.settings.pose_model) if name and Path(name).is_absolute()]
    if kind == "images":
        paths[0] /= "classes.txt"
    files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    models: list[Any] = [_stamp(file) for file in files]
    if job.settings.teacher == "builtin" and not job.settings.export_views:
        models.append(hashlib.sha256(WEIGHTS.read_bytes()).hexdigest())  # Its date changes with every install.
    return json.loads(json.dumps({**asdict(job.settings), "models": models}))


def _stamp(path: Path) -> list[int]:
    try:
        status = path.stat()
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]
