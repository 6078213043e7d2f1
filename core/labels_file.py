"""The labels file: a mesh and its labels in an .npz that loads without pickle."""

import zipfile
import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from .errors import HumansegError
from .files import atomic_path
from .labels import BODY, FINE, LABEL_SETS, MISSING, SAPIENS_V1, SAPIENS_V2, LabelSet

FORMAT_VERSION = 1


@dataclass
class LabelsFile:
    """One labelled person. docs/formats.md describes each array."""

    vertices: np.ndarray  # (V, 3), in the source file's own frame
    faces: np.ndarray  # (F, 3)
    labels: np.ndarray  # (V,) ids, or MISSING
    names: tuple[str, ...]  # names[id]
    confidence: np.ndarray | None = None  # (V,) in 0..1; saved as 1 where None
    object_names: tuple[str, ...] = ("mesh",)
    object_offsets: tuple[int, ...] = (0,)  # the first vertex of each object
    fine: np.ndarray | None = None  # (V,) ids in FINE
    body: np.ndarray | None = None  # (V,) ids in BODY
    joints: np.ndarray | None = None  # (len(JOINTS), 3), in the frame of `vertices`
    rotation: np.ndarray | None = None  # (3, 3): `vertices @ rotation.T` stands upright

    @property
    def label_set(self) -> LabelSet:
        """The set that has exactly these names."""
        for labels in (*LABEL_SETS.values(), FINE):
            if labels.names == self.names:
                return labels
        raise HumansegError(f"these class names are not those of {', '.join(LABEL_SETS)}: {', '.join(self.names)}")

    def labels_in(self, wanted: LabelSet) -> np.ndarray:
        """(V,) ids in a label set: the file's own, its body regions, or a merge of finer classes."""
        if wanted.names == self.names:
            return self.labels
        if wanted is BODY and self.body is not None:
            return self.body
        if wanted is not BODY and self.fine is not None:
            return wanted.merge(self.fine)
        if wanted is SAPIENS_V1 and self.label_set is SAPIENS_V2:
            mouth = (self.labels >= len(wanted)) & (self.labels != MISSING)
            return np.where(mouth, wanted.id("face_neck"), self.labels)
        raise HumansegError(f"it is labelled in {self.label_set.name}, which does not give {wanted.name} labels")

    def save(self, path: str | Path, comment: bytes = b"") -> None:
        """Write the file whole, or leave what was there. `comment` is the zip archive's."""
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if value is not None}
        arrays.setdefault("confidence", np.ones(len(self.labels)))
        types = {"faces": np.int32, "labels": np.uint8, "confidence": np.float32, "fine": np.uint8, "body": np.uint8}
        arrays = {name: np.asarray(value, types.get(name)) for name, value in arrays.items()}
        with atomic_path(Path(path)) as partial, zipfile.ZipFile(partial, "w") as archive:
            archive.comment = comment
            # `np.savez` leaves its archive open when the disk is full, and that prints a traceback later.
            for name, array in {"format_version": np.array(FORMAT_VERSION), **arrays}.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, array, allow_pickle=False)

    @classmethod
    def load(cls, path: str | Path) -> "LabelsFile":
        """Read a labels file. It needs only `vertices`, `faces`, `labels` and `names`, so any tool can write one."""
        try:
            with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:  # type: ignore[arg-type]
                version = int(archive.get("format_version", FORMAT_VERSION))
                arrays: dict[str, Any] = {each.name: archive[each.name] for each in fields(cls) if each.name in archive}
        except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise HumansegError(f"{path} is not a readable labels file: {error}") from error
        if version > FORMAT_VERSION:
            raise HumansegError(f"{path} has format version {version}: update Segment Human to read it")
        if absent := [name for name in ("vertices", "faces", "labels", "names") if name not in arrays]:
            raise HumansegError(f"{path} is not a labels file: it has no {', '.join(absent)}")
        for name in {"names", "object_names", "object_offsets"} & arrays.keys():
            arrays[name] = tuple(arrays[name].tolist())
        result = cls(**arrays)
        labels = result.labels
        if (
            result.vertices.shape != (*labels.shape, 3)
            or labels.ndim != 1
            or labels.dtype.kind not in "iu"
            or result.faces.max(initial=-1) >= len(labels)
        ):
            raise HumansegError(f"{path} is damaged: its vertices, faces and labels do not match")
        if ((labels < 0) | (labels >= len(result.names)) & (labels != MISSING)).any():
            raise HumansegError(f"{path} is damaged: it has labels with no name")
        return result


def find_labels_files(folder: Path) -> list[Path]:
    """Every .npz under a folder, in order, but for hidden ones and those in hidden folders."""
    paths = [path for path in folder.rglob("*") if path.suffix.lower() == ".npz"]
    paths = [path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts)]
    if not paths:
        raise HumansegError(f"{folder} has no labels files (.npz)" if folder.is_dir() else f"{folder} is not a folder")
    return sorted(paths)
