"""Label images that another tool made from our exported views."""

from pathlib import Path

import numpy as np
from PIL import Image

from ...core.class_names import class_mapping
from ...core.errors import HumansegError
from ...core.labels import FINE

CLASSES = "classes.txt"


class LabelImages:
    """A folder laid out like the exported views. Each pixel of a PNG is a line number in `classes.txt`, from 0."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.names = tuple(line.strip() for line in (folder / CLASSES).read_text("utf-8-sig").strip().splitlines())
        except (OSError, UnicodeError) as error:
            raise HumansegError(f"{folder / CLASSES} must list the classes in UTF-8, one a line: {error}") from error
        self._background = class_mapping(self.names, FINE)[:, 0] > 0

    def path(self, view: str) -> Path:
        return self.folder / f"{view}.png"

    def parse(self, picture: np.ndarray, mask: np.ndarray, view: str) -> np.ndarray:
        path = self.path(view)
        try:
            with Image.open(path) as image:
                ids = np.asarray(image.resize((mask.shape[1], mask.shape[0]), Image.Resampling.NEAREST))
        except OSError as error:
            raise HumansegError(f"cannot read the label image {path}: {error.strerror or error}") from error
        if ids.ndim != 2 or ids.max() >= len(self.names):
            raise HumansegError(f"{path} must be a grey or palette image with values below {len(self.names)}")
        ids = ids.astype(np.intp)
        labelled = ~self._background[ids]
        if self._background.any() and (labelled & ~mask).sum() > 0.2 * labelled.sum():
            raise HumansegError(f"{path} does not line up with the view: use the settings that exported the views")
        return np.eye(len(self.names), dtype=np.float32)[ids[mask]]
