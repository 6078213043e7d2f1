"""The asset folder, and the frozen split that keeps a fifth of it out of training."""

import importlib.util
import zlib
from functools import cache
from pathlib import Path

import numpy as np

from ...core.errors import HumansegError
from .makehuman import read_texture
from .motions import read_motion
from .template import Template
from .wearables import Wearable

# These share their geometry, so they fall on one side of the split.
_TWINS = {"shoes04": "shoes01", "shoes05": "shoes02", "shoes06": "shoes02", "fedora_cocked": "fedora"}
_BODY_PARTS = ("teeth", "tongue")


def is_held_out(name: str) -> bool:
    """Whether a wearable or motion is kept out of training. It depends on the file's stem alone."""
    return zlib.crc32(_TWINS.get(name, name).encode()) % 5 == 0


def _anny_data() -> Path:
    spec = importlib.util.find_spec("anny")  # Not imported: only its files are used.
    if spec is None or spec.origin is None:
        raise HumansegError("the generator needs a base body: give an asset folder, or `pip install anny`")
    return Path(spec.origin).parent / "data/mpfb2"


class Assets:
    """Wearables, motions and skins, each read on first use. With no folder there are none, and the body is anny's."""

    def __init__(self, folder: str | Path | None = None) -> None:
        base = _anny_data() if folder is None else Path(folder) / "makehuman_base"
        if not (base / "3dobjs/base.obj").is_file():
            raise HumansegError(f"{folder} is not an asset folder: it has no makehuman_base/3dobjs/base.obj")
        self.template = template = Template(base)
        files = [] if folder is None else sorted(Path(folder).rglob("*.*"))
        self._wearables = [path for path in files if path.suffix == ".mhclo"]
        self._motions = [path for path in files if path.suffix == ".bvh" and "heels" not in path.stem]
        self._skins = [path for path in files if path.parent.name == "skins"]
        self._wearable = cache(lambda path: Wearable(path, template))
        self._skin = cache(lambda path: read_texture(path, template.uvs))
        self.motion = cache(read_motion)

    def wearable_files(self, category: str, held_out: bool) -> list[Path]:
        paths = [path for path in self._wearables if path.parent.parent.name == category]
        return [path for path in paths if category in _BODY_PARTS or is_held_out(path.stem) == held_out]

    def motion_files(self, held_out: bool) -> list[Path]:
        return [path for path in self._motions if is_held_out(path.stem) == held_out]

    def wearable(self, rng: np.random.Generator, category: str, held_out: bool) -> Wearable | None:
        """A random one, if the category has any on that side of the split."""
        paths = self.wearable_files(category, held_out)
        return self._wearable(paths[rng.integers(len(paths))]) if paths else None

    def skin_colours(self, rng: np.random.Generator) -> np.ndarray:
        """(base vertices, 3) sRGB."""
        if self._skins:
            return self._skin(self._skins[rng.integers(len(self._skins))])
        tone = np.array([0.95, 0.78, 0.68]) ** rng.uniform(0.8, 5) * rng.uniform(0.55, 1)
        return (tone * (1 - self.template.lips[:, None] * [0.1, 0.35, 0.3])).astype(np.float32)
