"""2D human parsers, called teachers, behind one interface."""

from pathlib import Path
from typing import Protocol

import numpy as np

from ...core.errors import HumansegError


class Teacher(Protocol):
    """`names` are its classes, which `core.class_names` maps to a label set."""

    names: tuple[str, ...]

    def parse(self, picture: np.ndarray, mask: np.ndarray, view: str) -> np.ndarray:
        """Probabilities (P, len(names)) float32 at the pixels of `mask` (H, W), in row order.

        `picture` is (H, W, 3) uint8 RGB, on white. `view` names it, as the path of its exported file less the suffix.
        """
        ...


def load_teacher(name: str, backbone: str | Path | None = None, download: bool = False) -> Teacher:
    """The teacher named `builtin[:FILE]`, `sapiens:FILE`, `transformers:FOLDER_OR_HUB_NAME` or `images:FOLDER`."""
    kind, _, source = name.partition(":")
    if kind == "builtin":
        from .built_in import BuiltInTeacher

        return BuiltInTeacher(backbone, source or None)
    if kind == "sapiens" and source:
        from .published import SapiensTeacher

        return SapiensTeacher(Path(source))
    if kind == "transformers" and source:
        from .published import TransformersTeacher

        return TransformersTeacher(source, download)
    if kind == "images" and source:
        from .label_images import LabelImages

        return LabelImages(Path(source))
    raise HumansegError(f"unknown teacher {name!r}: use builtin, sapiens:FILE, transformers:NAME or images:FOLDER")
