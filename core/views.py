"""One drawn view of a surface: what each pixel shows, and the lit picture that a teacher looks at."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from .cameras import Camera
from .mesh import unit
from .welded import WeldedMesh


class Light(NamedTuple):
    """One lamp that moves with the camera."""

    strength: float  # 0 leaves colours unlit, and 1 makes what faces away from the lamp black
    hollows: float  # how much folds and the steps between layers are darkened
    direction: tuple[float, ...] | np.ndarray = (0.3, 0.45, 0.85)  # along the camera's axes


# A photographed texture brings its own shadows. Plain colours, and clay even more, show shape by light alone.
LIGHTS = {"textured": Light(0.35, 0.1), "plain": Light(0.6, 0.3), "clay": Light(0.8, 0.6)}
CLAY = 0.8


class View:
    """`triangles` (H, W) holds the face that each pixel shows, or -1. The P pixels that show one are in row order."""

    def __init__(self, surface: WeldedMesh, camera: Camera, triangles: np.ndarray) -> None:
        self.surface, self.camera = surface, camera
        self.mask = triangles >= 0
        self.pixels = np.flatnonzero(self.mask)
        self.corners = surface.faces.take(triangles.take(self.pixels), axis=0)  # (P, 3)
        self.projected = camera.project(surface.points, surface.origin)  # (W, 3)

        x, y, z = (self.projected[:, axis][self.corners.T] for axis in range(3))
        rows, columns = np.divmod(self.pixels.astype(np.int32), camera.size[0])
        x -= columns.astype(np.float32) + 0.5
        y -= rows.astype(np.float32) + 0.5
        weights = np.stack([x[i] * y[j] - x[j] * y[i] for i, j in ((1, 2), (2, 0), (0, 1))])
        # The rasteriser snaps corners to a grid, so a pixel's centre may lie just outside its triangle.
        weights = np.maximum(weights * np.sign(weights.sum(axis=0)), 1e-12)
        weights /= weights.sum(axis=0)
        self.weights = np.ascontiguousarray(weights.T)  # (P, 3) barycentric
        self.depths = (weights * z).sum(axis=0)  # (P,) in pixels

    def interpolate(self, values: np.ndarray) -> np.ndarray:
        """(P, C) values of the surface's points (W, C) at each pixel."""
        return np.einsum("pk,pkc->pc", self.weights, values.take(self.corners, axis=0))

    def pick(self, labels: np.ndarray) -> np.ndarray:
        """(P,) the label (W,) that has most weight among each pixel's three corners."""
        labels = labels.take(self.corners)
        support = np.einsum("pjk,pk->pj", labels[:, :, None] == labels[:, None, :], self.weights)
        return labels[np.arange(len(labels)), support.argmax(axis=1)]

    def image(self, values: np.ndarray, background: float) -> np.ndarray:
        """(H, W, ...) an image of values by pixel (P, ...)."""
        result = np.full((self.mask.size, *values.shape[1:]), background, values.dtype)
        result[self.pixels] = values
        return result.reshape(*self.mask.shape, *values.shape[1:])

    def normals(self) -> np.ndarray:
        """(P, 3) along the camera's axes, pointing away from it whatever the winding. Smooth, but for sharp edges."""
        a, b, c = (self.projected.take(corner, axis=0) for corner in self.corners.T)
        flat = unit(np.cross(b - a, c - a))
        flat *= np.copysign(np.float32(1), flat[:, 2:])
        corners = self.surface.normals.take(self.corners, axis=0).reshape(-1, 3) @ self.camera.axes.T.astype(np.float32)
        corners = corners.reshape(-1, 3, 3)
        cosines = np.einsum("pkc,pc->pk", corners, flat)
        weights = self.weights * np.where(np.abs(cosines) > 0.6, np.sign(cosines), 0)
        return unit(np.einsum("pk,pkc->pc", weights, corners) + flat * (1.001 - np.abs(weights).sum(axis=1))[:, None])

    def lit(self, colours: np.ndarray | float, light: Light) -> np.ndarray:
        """(H, W, 3) uint8 on white, from sRGB colours by pixel (P, 3) in 0..1, or from one grey."""
        facing = np.maximum(self.normals() @ unit(np.array(light.direction, np.float32)), 0)
        radius = np.sqrt(self.surface.areas.sum()) / self.camera.pixel / 100
        window = 2 * max(round(radius), 1) + 1
        around = uniform_filter(self.image(self.depths, 0), window).take(self.pixels)
        around /= uniform_filter(self.mask.astype(np.float32), window).take(self.pixels)
        sunken = np.clip((self.depths - around) / radius * 4, -0.25, 1)
        brightness = (1.05 - light.strength * (1 - facing)) * (1 - light.hollows * 0.7 * sunken)
        shaded = np.broadcast_to(colours, (len(self.pixels), 3)) * brightness[:, None]
        return self.image((np.clip(shaded, 0, 1) * 255 + 0.5).astype(np.uint8), 255)

    def picture(self, colour: np.ndarray, look: str) -> np.ndarray:
        """What a teacher is shown of the unlit colour pass (H, W, 3) uint8. `look` is a key of `LIGHTS`."""
        colours = CLAY if look == "clay" else colour.reshape(-1, 3).take(self.pixels, axis=0) / np.float32(255)
        return self.lit(colours, LIGHTS[look])
