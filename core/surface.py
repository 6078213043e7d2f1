"""From a mesh or point cloud in any frame and unit to its outer surface, evenly sampled, at one size."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .errors import HumansegError
from .floor import floor_plane
from .lattice import Samples, sample_surface
from .mesh import as_columns, blocks, corner_areas, distinct_faces, face_corners, lengths, product, squared_lengths
from .neighbours import kd_tree, nearest
from .rotation import principal_axes
from .sampling import grouped, morton_codes
from .visibility import OuterSurface, outer_surface

SAMPLES = 60000
AREA = 1.9  # Every surface is scaled to this, about an adult's in square metres.
_REACH = 4  # times the surface's root mean square radius. A body ends within 3, and what lies farther is a stray.
_FARTHEST = 1e6  # Strays are drawn in to this many sizes, so that the squares of their areas fit a float32.
_SPECK = 2e-4  # in square sizes. The spread within a face that is smaller does not matter, and is slow to add up.
_SQUARENESS = 0.83  # the mean of the largest component of a unit normal


@dataclass
class Placement:
    """The move from the caller's frame to the surface's: centre, turn or mirror, scale."""

    centre: np.ndarray
    rotation: np.ndarray
    scale: float

    def apply(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) @ (self.rotation * self.scale).T

    def then(self, centre: np.ndarray, rotation: np.ndarray, scale: float) -> "Placement":
        """This move, followed by another."""
        return Placement(self.undo(centre), rotation @ self.rotation, self.scale * scale)

    def undo(self, points: np.ndarray) -> np.ndarray:
        return points @ self.rotation / self.scale + self.centre


class Placed(NamedTuple):
    """A mesh in its surface's frame."""

    surface: OuterSurface
    placement: Placement
    points: np.ndarray  # (V, 3) float32, the vertices
    faces: np.ndarray  # less strays, duplicates and a large floor


def _centred(points: np.ndarray, some: np.ndarray) -> tuple[np.ndarray, Placement]:
    """The points as float32 columns (3, V), with most of `some` near the origin at about unit size; and that move."""
    typical = points[some].astype(float)
    middle = np.median(typical, axis=0)
    scale = 1 / (float(np.median(lengths(typical - middle))) or 1.0)
    columns = as_columns(points, middle, scale)
    if max(columns.max(), -columns.min()) > _FARTHEST:
        columns.clip(-_FARTHEST, _FARTHEST, out=columns)
    return columns, Placement(middle, np.eye(3), scale)


def _discs(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Corners, faces and each corner's point: a disc at each centred point, out to its neighbours in their plane."""
    squares = squared_lengths(columns)
    kept = np.flatnonzero(squares <= 2.5**2 * np.quantile(squares, 0.95))  # The others are specks far from the rest.
    bulk = columns.take(kept, axis=1).T
    turned = product(bulk, principal_axes(bulk).T.astype(np.float32))
    kept = kept[grouped(morton_codes(turned) >> 6)[0]]  # One point in each 1/256 cell.
    if len(kept) < 16:
        raise HumansegError(f"there are no faces, and too few distinct points to show a shape: {len(kept)}")
    centres = columns.T[kept].astype(float)
    distances, near = nearest(kd_tree(centres), centres, 10)
    patches = centres.take(near, axis=0)
    patches -= np.einsum("nkc->nc", patches)[:, None] / 10
    planes = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1][..., 1:]
    radii = np.minimum(distances[:, -1], 8 * np.median(distances[:, -1])) / 3
    turns = np.arange(6) * np.pi / 3
    corners = (
        centres[:, None] + (planes @ [np.cos(turns), np.sin(turns)]).transpose(0, 2, 1) * 1.1 * radii[:, None, None]
    )
    faces = np.arange(len(centres))[:, None, None] * 6 + np.array([[0, 1, 2], [2, 3, 4], [4, 5, 0], [0, 2, 4]])
    return corners.reshape(-1, 3), faces.reshape(-1, 3), np.repeat(kept, 6)


def _moments(columns: np.ndarray, faces: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The surface's area, centre and covariance, which no other tessellation of it changes."""
    area, first, second = 0.0, np.zeros(3), np.zeros((3, 3))
    for block in blocks(len(faces)):
        corners = face_corners(columns, faces[block])
        areas, sums = corner_areas(corners), corners.sum(axis=1)
        area += float(areas.sum())
        weighted = sums * areas
        first += weighted.sum(axis=1)
        second += np.einsum("if,jf->ij", sums, weighted)
        large = np.flatnonzero(areas > _SPECK)
        offsets = ((corners[..., large] - sums[:, None, large] / 3) * np.sqrt(0.75 * areas[large])).reshape(3, -1)
        second += np.einsum("if,jf->ij", offsets, offsets)
    if not area > 0:
        raise HumansegError("every face has zero area, so there is no surface")
    centre = first / (3 * area)
    return area, centre, second / (9 * area) - np.outer(centre, centre)


def _without(faces: np.ndarray, unwanted: np.ndarray, corners: int) -> np.ndarray:
    """The faces with fewer than that many corners that are `unwanted` (V,); or all of them, if there is none such."""
    kept = faces[unwanted[faces].sum(axis=1) < corners] if unwanted.any() else faces
    return kept if len(kept) else faces


def _has_repeats(samples: Samples, spacing: float) -> bool:
    """Whether some of a tenth of the samples share a place and a plane, as those of duplicate faces do."""
    few = samples[np.flatnonzero(samples.ranks < 0.1)]
    marks = np.column_stack([few.points / spacing, np.abs(few.normals) * 10]).astype(float)
    return len(np.unique(np.einsum("nc,c->n", np.rint(marks * 16), np.sqrt([2, 3, 5, 7, 11, 13])))) < len(marks)


def _own_samples(
    vertices: np.ndarray, faces: np.ndarray, count: int
) -> tuple[Samples, Placement, np.ndarray, np.ndarray]:
    """About `count` samples on a lattice along the principal axes; that frame; the vertices in it; the faces sampled.

    Strays, a floor and duplicate faces would move the lattice, so it is laid again without any that turn up.
    """
    columns, rough = _centred(vertices, faces[:: len(faces) // 1000 + 1].ravel())
    while True:
        area, centre, covariance = _moments(columns, faces)
        spreads, axes = np.linalg.eigh(covariance)
        axes, radius = axes.T[[1, 0, 2]], np.sqrt(max(spreads.sum(), area / 16))
        turned = product(columns.T, axes.T.astype(np.float32)).T
        turned -= (axes @ centre).astype(np.float32)[:, None]
        far = squared_lengths(turned) > (_REACH * radius) ** 2
        if len(kept := _without(faces, far, corners=1)) < len(faces):
            faces = kept
            continue
        spacing = float(max(np.sqrt(_SQUARENESS * area / count), radius / 2000))
        samples = sample_surface(turned.T, faces, spacing)
        if len(samples.points) < 16:
            raise HumansegError("the faces are too thin to show a shape")
        floor = floor_plane(samples)
        if floor and len(kept := _without(faces, floor[0] @ turned < floor[1], corners=3)) < len(faces):
            faces = kept
            continue
        if not _has_repeats(samples, spacing) or len(kept := distinct_faces(columns, faces)) == len(faces):
            return samples, rough.then(centre, axes, 1), turned.T, faces
        faces = kept


def prepare_surface(vertices: np.ndarray, faces: np.ndarray, count: int = SAMPLES) -> Placed:
    """Samples of what is seen from outside, with an area of `AREA`. With no faces, the vertices are a point cloud.

    Their frame is along the principal axes, each toward its longer tail, so that a mesh gives the same samples however
    it is turned, mirrored, scaled or ordered.
    """
    if len(faces):
        samples, placement, points, faces = _own_samples(vertices, faces, count)
    else:
        columns, rough = _centred(vertices, np.arange(0, len(vertices), len(vertices) // 2000 + 1))
        corners, discs, owners = _discs(columns)
        samples, fine, *_ = _own_samples(corners, discs, count)
        samples.vertex, placement = owners[samples.vertex], rough.then(fine.centre, fine.rotation, fine.scale)
        points = product(as_columns(columns.T, fine.centre, fine.scale).T, fine.rotation.T.astype(np.float32))
    surface = outer_surface(samples)
    middle = np.einsum("n,nc->c", surface.areas, surface.points) / surface.area
    centred = surface.points - middle
    signs = np.copysign(1, np.einsum("n,nc->c", surface.areas, centred * centred * centred))
    scale = float(np.sqrt(AREA / surface.area))
    surface.points, surface.normals = centred * (signs * scale), surface.normals * signs
    surface.areas *= scale**2
    points -= middle
    points *= signs * scale
    return Placed(surface, placement.then(middle, np.diag(signs), scale), points, faces)
