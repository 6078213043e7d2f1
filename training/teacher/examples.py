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
from ..muon import has_bfloat16
from .network import Backbone

_ROUND = 32  # torch compiles bfloat16 products anew for every size, so patches come in multiples of this.


class Example(NamedTuple):
    """One picture's N patches."""

    features: Tensor  # (N, FEATURES) float16
    colours: Tensor  # (N, PATCH * PATCH, 3) uint8
    places: Tensor  # (N,)
    neighbours: Tensor  # (N, 9)
    parts: Tensor  # (N, PATCH * PATCH) uint8 ids in PARTS, or MISSING


def fast_products() -> torch.autocast:
    """Matrix products in bfloat16, on a CPU where that is faster."""
    return torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(torch.device("cpu")))


def load_example(picture: Path, backbone: Backbone) -> Example:
    """The example of one of `batch.teacher_pictures`' files. Takes about 1 MB, in memory and beside the picture."""
    cached = picture.parent / "features" / f"{picture.stem}.npz"
    if not cached.exists() or cached.stat().st_mtime < picture.stat().st_mtime:
        pixels = np.asarray(Image.open(picture))
        mask = pixels[..., 3] != MISSING
        patches = cut_patches(pixels[..., :3], mask)
        count = len(patches.places)
        parts = np.full((count, PATCH * PATCH), MISSING, np.uint8)
        parts.put(patches.pixels, pixels[mask, 3])
        fullest = np.sort((parts == MISSING).sum(axis=1).argsort(kind="stable")[: count // _ROUND * _ROUND or count])
        colours, places = patches.colours[fullest], patches.places[fullest]
        with torch.inference_mode(), fast_products():
            features = backbone(torch.from_numpy(colours), torch.from_numpy(places)).half().numpy()
        colours = (colours * 255 + 0.5).astype(np.uint8)
        with atomic_path(cached) as partial:
            np.savez(partial, features, colours, places, neighbours(places), parts[fullest])
    with np.load(cached) as arrays:
        return Example(*map(torch.from_numpy, arrays.values()))
