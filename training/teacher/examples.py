"""Training pictures as patches with the frozen backbone's features, which are computed once and kept on disk."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ...core.files import atomic_path
from ...core.labels import MISSING
from ...inference.patches import PATCH, cut_patches, neighbours
from .network import Backbone


class Example(NamedTuple):
    """One picture's N patches."""

    features: Tensor  # (N, FEATURES) float16
    colours: Tensor  # (N, PATCH * PATCH, 3) uint8
    places: Tensor  # (N,)
    neighbours: Tensor  # (N, 9)
    parts: Tensor  # (N, PATCH * PATCH) uint8 ids in PARTS, or MISSING


def load_example(picture: Path, backbone: Backbone) -> Example:
    """The example of one of `batch.teacher_pictures`' files. Takes about 1 MB, in memory and beside the picture."""
    cached = picture.parent / "features" / f"{picture.stem}.npz"
    if not cached.exists() or cached.stat().st_mtime < picture.stat().st_mtime:
        pixels = np.asarray(Image.open(picture))
        mask = pixels[..., 3] != MISSING
        patches = cut_patches(pixels[..., :3], mask)
        parts = np.full((len(patches.places), PATCH * PATCH), MISSING, np.uint8)
        parts.put(patches.pixels, pixels[mask, 3])
        with torch.inference_mode():
            features = backbone(torch.from_numpy(patches.colours), torch.from_numpy(patches.places))
        colours = (patches.colours * 255 + 0.5).astype(np.uint8)
        with atomic_path(cached) as partial:
            np.savez(partial, features.half().numpy(), colours, patches.places, neighbours(patches.places), parts)
    with np.load(cached) as arrays:
        return Example(*map(torch.from_numpy, arrays.values()))
