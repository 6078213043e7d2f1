"""What a job is asked to do, and where its files go."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    """Everything that decides a scan's labels. A change to any of it redoes the scan. Paths are absolute."""

    labels: str
    teacher: str
    clay: bool
    align: str
    pose_model: str | None
    align_rounds: int
    elevations: tuple[float, ...]
    azimuths: tuple[float, ...]
    size: tuple[int, int]
    voting: str
    cleanup: str
    export_views: bool


@dataclass(frozen=True)
class Job:
    """The settings, and what else a worker needs."""

    settings: Settings
    source: Path  # the folder of scans
    output: Path
    backbone: str | None = None
    blender: str | None = None
    download: bool = False
    force: bool = False
    timeout: float = 3600

    def labels_path(self, stem: str) -> Path:
        return self.output / f"{stem}.npz"

    def view_path(self, view: str) -> Path:
        return self.output / f"{view}.png"

    def preview_path(self, stem: str) -> Path:
        return self.output / "previews" / f"{stem}.jpg"

    def record_path(self, stem: str) -> Path:
        return self.output / "records" / f"{stem}.json"


@dataclass(frozen=True)
class Scan:
    """One input, by its path below `Job.source`, and the path below `Job.output` that its files are named after."""

    name: str
    stem: str
