"""From a mesh or point cloud in any frame and unit to its outer surface, evenly sampled, at one size."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from .errors import HumansegError
from .mesh import blocks, lengths
from .rotation import principal_axes
from .sampling import Samples, morton_codes, sample_surface
from .visibility import OuterSurface, outer_surface

SAMPLES = 60000
AREA = 1.9  # Every surface is scaled to this, about an adult's in square metres.


@dataclass
class Placement:
    """The move from the caller's frame to the surface's: centre, turn, scale."""

    centre: np.ndarray
    rotation: np.ndarray
    scale: float

    def apply(self, points: np.ndarray) -> np.ndarray:
        result, matrix = np.empty(points.shape, np.float32), self.rotation * self.scale
        for block in blocks(len(points)):
            result[block] = (points[block].T.copy() - self.centre[:, None]).T @ matrix.T
        return result

    def undo(self, points: np.ndarray) -> np.ndarray:
        return points @ self.rotation / self.scale + self.centre


def kd_tree(points: np.ndarray) -> KDTree:
    """A tree that is quick to build."""
    return KDTree(points, balanced_tree=False, compact_nodes=False)


def _not_stray(points: np.ndarray) -> np.ndarray:
    """The indices of the points that are not specks far from the rest."""
    distances = lengths(points - np.median(points[:: len(points) // 2000 + 1], axis=0))
    return np.flatnonzero(distances <= 2.5 * np.quantile(distances, 0.95))


def _sample_point_cloud(points: np.ndarray, count: int) -> Samples:
    """Samples of a disc at each point, as wide as the gap to its neighbours and in their plane."""
    kept = _not_stray(points)
    centred = points[kept] - points[kept].mean(axis=0, dtype=float)
    turned = centred @ principal_axes(centred).T
    kept = kept[np.unique(morton_codes(turned) >> 6, return_index=True)[1]]  # One point in each 1/256 cell.
    if len(kept) < 16:
        raise HumansegError(f"there are no faces, and {len(kept)} distinct points are too few to show a shape")
    centres = points[kept].astype(float)
    distances, near = kd_tree(centres).query(centres, 10)
    patches = centres[near] - centres[near].mean(axis=1, keepdims=True)
    planes = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1][..., 1:]
    radii = np.minimum(distances[:, -1], 8 * np.median(distances[:, -1])) / 3
    turns = np.arange(6) * np.pi / 3
    corners = (
        centres[:, None] + (planes @ [np.cos(turns), np.sin(turns)]).transpose(0, 2, 1) * 1.1 * radii[:, None, None]
    )
    faces = np.arange(len(centres))[:, None, None] * 6 + np.array([[0, 1, 2], [2, 3, 4], [4, 5, 0], [0, 2, 4]])
    samples = sample_surface(corners.reshape(-1, 3), faces.reshape(-1, 3), count)
    samples.vertex = kept[samples.vertex // 6]
    return samples


def prepare_surface(vertices: np.ndarray, faces: np.ndarray, count: int = SAMPLES) -> tuple[OuterSurface, Placement]:
    """At most `count` samples of what is seen from outside, along their principal axes and with an area of `AREA`.

    With no faces, the vertices are a point cloud. All is in double precision until the samples have their own frame and
    size, so that a turned and scaled copy of a mesh gives the same bits from there on.
    """
    samples = sample_surface(vertices, faces, count) if len(faces) else _sample_point_cloud(vertices, count)
    samples = samples[_not_stray(samples.points)]
    whole = Placement(samples.points.mean(axis=0), principal_axes(samples.points), samples.area**-0.5)
    normals = (samples.normals @ whole.rotation.T).astype(np.float32)
    surface = outer_surface(Samples(whole.apply(samples.points), normals, samples.vertex, 1.0))
    middle, scale = surface.points.mean(axis=0, dtype=np.float64), float(np.sqrt(AREA / surface.area))
    surface.points, surface.area = (surface.points - middle.astype(np.float32)) * np.float32(scale), AREA
    return surface, Placement(whole.undo(middle), whole.rotation, whole.scale * scale)
