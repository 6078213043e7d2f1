"""What the built-in teacher reads, in training and in use: the patches of a picture that show the person.

The person is scaled to fill DINOv2's own square of 37 by 37 patches. Patches of background are left out, which is most
of them, so a view costs a quarter of what the whole square would.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

PATCH = 14
GRID = 37
SIDE = PATCH * GRID
MOST_AREA = 300 * PATCH * PATCH  # A crouching person is not magnified to fill the square.


class Patches(NamedTuple):
    """N patches, and where a picture's P pixels of the person fall among them."""

    colours: np.ndarray  # (N, PATCH * PATCH, 3) float32 in 0..1
    places: np.ndarray  # (N,) row * GRID + column
    pixels: np.ndarray  # (P,) patch * PATCH * PATCH + the pixel within it


def cut_patches(picture: np.ndarray, mask: np.ndarray) -> Patches:
    """From a picture (H, W, 3) uint8 on white, and the mask (H, W) of the person, which is not empty."""
    rows, columns = np.nonzero(mask)
    low, high = np.array([rows[0], columns.min()]), np.array([rows[-1], columns.max()]) + 1
    scale = min((SIDE - 4) / (high - low).max(), np.sqrt(MOST_AREA / len(rows)))
    shifts = SIDE / 2 - (low + high) / 2 * scale

    square = 1 - picture[low[0] : high[0], low[1] : high[1]] / np.float32(255)
    for axis in range(2):
        resized = _resizer(len(square), scale, shifts[axis] + low[axis] * scale) @ square.reshape(len(square), -1)
        square = resized.reshape(SIDE, -1, 3).swapaxes(0, 1)

    row, down = np.divmod(((np.arange(mask.shape[0]) + 0.5) * scale + shifts[0]).astype(np.intp), PATCH)
    column, across = np.divmod(((np.arange(mask.shape[1]) + 0.5) * scale + shifts[1]).astype(np.intp), PATCH)
    place = row[rows] * GRID + column[columns]
    used = np.bincount(place, minlength=GRID * GRID) > 0
    places = np.flatnonzero(used)
    colours = square.reshape(GRID, PATCH, GRID, PATCH, 3)[places // GRID, :, places % GRID]
    pixels = ((used.cumsum() - 1)[place] * PATCH + down[rows]) * PATCH + across[columns]
    return Patches(1 - colours.reshape(len(places), -1, 3), places, pixels)


def neighbours(places: np.ndarray) -> np.ndarray:
    """(N, 9) the patches around each one, row by row. N stands for one that was left out."""
    index = np.full((GRID + 2, GRID + 2), len(places))
    rows, columns = np.divmod(places, GRID)
    index[rows + 1, columns + 1] = np.arange(len(places))
    down, across = np.divmod(np.arange(9), 3)
    return index[rows[:, None] + down, columns[:, None] + across]


def _resizer(count: int, scale: float, shift: float) -> sparse.csr_array:
    """(SIDE, count) linear interpolation, widened to average when it shrinks. The zip has no imaging library."""
    width = max(1, 1 / scale)
    centres = (np.arange(SIDE) + 0.5 - shift) / scale - 0.5
    taps = np.floor(centres).astype(np.intp)[:, None] + np.arange(-int(width), int(width) + 2)
    weights = np.maximum(1 - np.abs(taps - centres[:, None]) / width, 0)
    weights *= ((taps >= 0) & (taps < count)) / weights.sum(axis=1, keepdims=True)
    starts = np.arange(SIDE + 1) * taps.shape[1]
    return sparse.csr_array(
        (weights.ravel().astype(np.float32), taps.clip(0, count - 1).ravel(), starts), (SIDE, count)
    )
