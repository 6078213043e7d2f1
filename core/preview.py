"""Pictures of a labelled mesh or point cloud: shaded upright views with a legend. Needs neither bpy nor GL."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from scipy.spatial import KDTree

from .labels import MISSING, LabelSet
from .mesh import face_areas, sum_by, unit, weld
from .raster import EMPTY, barycentric, draw_points, draw_triangles

VIEWS = (0, 90, 180, 270)  # Degrees round the person: the front, their left, the back, their right.

_PAPER, _INK = (244, 244, 246), (40, 42, 48)
_OVERSAMPLING = 2
_LIGHT = unit(np.array([-0.45, -0.55, -0.7]))  # Column, row, depth: from the viewer's upper left.


def preview(
    vertices: np.ndarray,
    faces: np.ndarray | None,
    labels: np.ndarray,
    label_set: LabelSet,
    rotation: np.ndarray | None = None,
    *,
    title: str = "",
    height: int = 560,
    views: Sequence[float] = VIEWS,
    with_legend: bool = True,
) -> Image.Image:
    """Views side by side, `height` pixels high. `vertices @ rotation.T` must be Z up and face -Y; any unit will do."""
    faces = np.empty((0, 3), np.int32) if faces is None else faces
    upright = np.asarray(vertices, np.float64) @ (np.eye(3) if rotation is None else rotation).T
    outline = _outline(upright, faces)
    low, high = outline.min(axis=0), outline.max(axis=0)
    rows = height * _OVERSAMPLING
    scale = 0.92 * rows / (max(high[2] - low[2], (high - low).max() / 1.5) or 1)
    upright, outline = (((points - (low + high) / 2) * scale).astype(np.float32) for points in (upright, outline))
    radius = 0 if len(faces) else _point_radius(upright)

    pictures = []
    for degrees in views:
        sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
        camera = np.array([[cosine, sine, 0], [0, 0, -1], [-sine, cosine, 0]], np.float32)
        across = outline @ camera[0]
        columns = int((np.ptp(across) + 0.08 * rows) / _OVERSAMPLING + 1) * _OVERSAMPLING
        points = upright @ camera.T
        points[:, :2] += (columns - across.min() - across.max()) / 2, rows / 2
        shape = rows, columns
        seen = _surface(points, faces, labels, shape) if len(faces) else _cloud(points, radius, labels, shape)
        pictures.append(_shaded(*seen, label_set).reduce(_OVERSAMPLING))
    if with_legend:
        pictures.append(legend(label_set, np.flatnonzero(np.bincount(labels)).tolist(), height))
    return _titled(sheet(pictures, len(pictures)), title)


def legend(label_set: LabelSet, present: Sequence[int], height: int) -> Image.Image:
    """A swatch and a name for each of these ids, under the name of the set."""
    step = max(min(height // (len(present) + 2), 26), 8)
    font = ImageFont.load_default(step * 0.62)
    names = ["unlabelled" if label == MISSING else label_set.names[label] for label in present]
    picture = Image.new("RGB", (int(max(map(font.getlength, [label_set.name, *names]))) + 2 * step, height), _PAPER)
    pen, top = ImageDraw.Draw(picture), (height - step * len(present)) // 2
    pen.text((0, top), label_set.name, _INK, font, anchor="lm")
    for row, (label, name) in enumerate(zip(present, names), start=1):
        middle, half = top + row * step, round(step * 0.35)
        swatch = 0, middle - half, 2 * half, middle + half
        pen.rounded_rectangle(swatch, 2, fill=tuple(label_set.colours[label].tolist()), outline=_INK)
        pen.text((step, middle), name, _INK, font, anchor="lm")
    return picture


def sheet(pictures: Sequence[Image.Image], columns: int) -> Image.Image:
    """Pictures of any sizes in rows of `columns`."""
    rows = [pictures[start : start + columns] for start in range(0, len(pictures), columns)]
    heights = [max(picture.height for picture in row) for row in rows]
    result = Image.new("RGB", (max(sum(picture.width for picture in row) for row in rows), sum(heights)), _PAPER)
    for index, row in enumerate(rows):
        for place, picture in enumerate(row):
            result.paste(picture, (sum(other.width for other in row[:place]), sum(heights[:index])))
    return result


def _titled(picture: Image.Image, title: str) -> Image.Image:
    if not title:
        return picture
    size = min(max(picture.height // 24, 11), 18)
    band = Image.new("RGB", (picture.width, size + 8), _PAPER)
    ImageDraw.Draw(band).text((8, 5), title, _INK, ImageFont.load_default(size))
    return sheet([band, picture], 1)


def _outline(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Some of the vertices, which span the person and leave out specks far away."""
    if len(faces):
        faces = faces[:: len(faces) // 30_000 + 1]
        points, weights = vertices[faces.ravel()], np.repeat(face_areas(vertices, faces), 3)
    else:
        points = vertices[:: len(vertices) // 90_000 + 1]
        weights = np.ones(len(points))
    total = np.cumsum(weights)
    low, high = np.quantile(points[np.searchsorted(total, np.linspace(0, total[-1], 2000))], [0.02, 0.98], axis=0)
    margin = 0.3 * (high - low).max()
    return points[((points >= low - margin) & (points <= high + margin)).all(axis=1)]


def _point_radius(points: np.ndarray) -> int:
    """The radius in pixels at which discs close up into a surface."""
    sample = np.unique(points[:: len(points) // 20_000 + 1], axis=0)
    spacing = np.quantile(KDTree(sample).query(sample[::10], k=[4])[0].clip(max=1e3), 0.8)
    return int(np.clip(spacing / np.sqrt(len(points) // 20_000 + 1), 2, 9))


# Which pixels are covered (rows, columns), then for each of those its label, its depth and its normal.
_Seen = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def _surface(points: np.ndarray, faces: np.ndarray, labels: np.ndarray, shape: tuple[int, int]) -> _Seen:
    nearest = draw_triangles(points, faces, shape)
    covered = nearest != EMPTY
    if not covered.any():
        return _cloud(points, 2, labels, shape)
    visible, face = np.unique(nearest[covered], return_inverse=True)
    corners, ids = points[faces[visible]], labels[faces[visible]][face]
    rows, columns = (axis.astype(np.float32) for axis in np.nonzero(covered))
    weights = barycentric(corners[face, :, 0].T, corners[face, :, 1].T, columns, rows).T
    votes = np.einsum("nij,nj->ni", ids[:, :, None] == ids[:, None, :], weights)  # Borders cross faces midway.

    # Normals come from the visible faces alone, turned to the viewer, so neither winding nor seams show.
    flat = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    flat = unit(flat * -np.sign(flat[:, 2:]))
    kept, welded = weld(corners.reshape(-1, 3))
    smooth = unit(sum_by(welded, np.repeat(flat, 3, axis=0), len(kept)))[welded].reshape(-1, 3, 3)
    smooth = np.where(np.einsum("nij,nj->ni", smooth, flat)[..., None] > 0.7, smooth, flat[:, None])
    return (
        covered,
        np.take_along_axis(ids, votes.argmax(axis=1)[:, None], 1)[:, 0],
        np.einsum("ni,ni->n", corners[face, :, 2], weights),
        unit(np.einsum("nij,ni->nj", smooth[face], weights)),
    )


def _cloud(points: np.ndarray, radius: int, labels: np.ndarray, shape: tuple[int, int]) -> _Seen:
    nearest = draw_points(points, radius, shape)
    covered = nearest != EMPTY
    depths = points[nearest[covered], 2]
    down, right = (slope[covered] for slope in np.gradient(_blurred(covered, depths, 3 * radius)))
    return covered, labels[nearest[covered]], depths, unit(np.stack([right, down, -np.ones_like(right)], axis=1))


def _blurred(covered: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """(rows, columns) the mean of the covered pixels' values around each pixel."""
    layers = np.zeros((2, *covered.shape), np.float32)
    layers[0, covered], layers[1, covered] = values, 1
    total, count = ndimage.uniform_filter(layers, (1, size | 1, size | 1))
    return total / np.maximum(count, 1e-4)


def _shaded(
    covered: np.ndarray, labels: np.ndarray, depths: np.ndarray, normals: np.ndarray, label_set: LabelSet
) -> Image.Image:
    reach = len(covered) // 30
    hollow = ((depths - _blurred(covered, depths, reach)[covered]) / max(reach, 1)).clip(0, 1)
    lit = (normals @ _LIGHT).clip(0)
    brightness = (0.36 + 0.5 * lit - 0.2 * normals[:, 2]) * (1 - 0.4 * np.sqrt(hollow))
    pixels = np.full((*covered.shape, 3), _PAPER, np.uint8)
    pixels[covered] = (label_set.colours[labels] * brightness[:, None] + 26 * lit[:, None] ** 24).clip(0, 255)
    return Image.fromarray(pixels)
