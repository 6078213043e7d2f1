"""Orthographic cameras around a person, each framed tightly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

ELEVATIONS = (0.0, 30.0, -30.0)
AZIMUTHS = (0.0, 90.0, 180.0, 270.0)
SIZE = (768, 1024)
MARGIN = 1.04


@dataclass(frozen=True)
class Camera:
    """A view of a mesh in its own frame. Pixel (row, column) has its centre at x = column + 0.5, y = row + 0.5."""

    axes: np.ndarray  # (3, 3): the directions of the image's right, its down, and away from the viewer
    centre: np.ndarray  # (3,) the point in the middle of the image, at depth 0
    pixel: float  # the side of a pixel, in the mesh's unit
    size: tuple[int, int]  # width, height
    reach: float  # what is further than this from depth 0, in pixels, is not drawn

    def project(self, points: np.ndarray, origin: np.ndarray | float = 0.0) -> np.ndarray:
        """(N, 3) x, y and depth of `points + origin`, all in pixels, in the type of `points`."""
        shift = self.axes @ (origin - self.centre) / self.pixel + (self.size[0] / 2, self.size[1] / 2, 0)
        result = points @ (self.axes.T / self.pixel).astype(points.dtype)
        for axis in range(3):
            result[:, axis] += shift[axis]
        return result

    def clip_matrix(self, origin: np.ndarray) -> np.ndarray:
        """(4, 4) from points less `origin` to clip space. The image's top is at -1, so rows read back top first."""
        scaled = self.axes / self.pixel / np.array([[self.size[0] / 2], [self.size[1] / 2], [self.reach]])
        return np.vstack([np.column_stack([scaled, scaled @ (origin - self.centre)]), (0, 0, 0, 1)])


def look_at(
    points: np.ndarray, rotation: np.ndarray, elevation: float, azimuth: float, size: tuple[int, int] = SIZE
) -> Camera:
    """The camera that just holds `points`, which `points @ rotation.T` would stand upright.

    Angles are in degrees. Azimuth 0 sees the front and 90 the person's left; a positive elevation looks down.
    """
    up, around = np.radians([elevation, azimuth])
    away = -np.array([np.cos(up) * np.sin(around), -np.cos(up) * np.cos(around), np.sin(up)])
    right = np.array([np.cos(around), np.sin(around), 0])
    axes = np.stack([right, np.cross(away, right), away]) @ rotation
    along = axes @ points.T
    low, high = along.min(axis=1), along.max(axis=1)
    pixel = float(((high - low)[:2] / size).max() * MARGIN) or 1.0
    return Camera(axes, (low + high) / 2 @ axes, pixel, size, float(high[2] - low[2]) / pixel + max(size))


def orbit(
    points: np.ndarray,
    rotation: np.ndarray,
    elevations: Sequence[float] = ELEVATIONS,
    azimuths: Sequence[float] = AZIMUTHS,
    size: tuple[int, int] = SIZE,
) -> dict[str, Camera]:
    """A camera for every elevation and azimuth, by a name such as `e-30_a90`."""
    return {
        f"e{elevation:g}_a{azimuth:g}": look_at(points, rotation, elevation, azimuth, size)
        for elevation in elevations
        for azimuth in azimuths
    }
