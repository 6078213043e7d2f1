"""Blender objects, as they are shown, made ready to draw. Needs only what Blender ships."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Image, Mesh, Object

from ..core.cameras import Camera
from .drawing import Drawing, Part
from .eevee import render_eevee
from .materials import Paint, read_paint
from .scene_mesh import corner_vertices, object_mode, positions, triangle_corners

_WHITE = np.ones(4, np.float32)


class Figure:
    """`vertices` (V, 3) are the evaluated objects' in world space, and `faces` (F, 3) are in the order of their IDs.

    `look` is "textured", "plain" (a few flat colours) or "clay": asked for, no colour at all, or `missing` textures.
    `textures` are the image files that the colours come from. Colour attributes named in `ignored` are not colours.
    """

    def __init__(self, objects: Sequence[Object], clay: bool = False, ignored: Sequence[str] = ()) -> None:
        self.object_names = [obj.name for obj in objects]
        vertices: list[np.ndarray] = []
        groups: list[tuple[Paint, np.ndarray, Part]] = []
        with object_mode():
            depsgraph = bpy.context.evaluated_depsgraph_get()
            for obj in objects:
                evaluated, start = obj.evaluated_get(depsgraph), sum(map(len, vertices))
                matrix = np.array(evaluated.matrix_world, np.float64)
                vertices.append(positions(evaluated.data) @ matrix[:3, :3].T + matrix[:3, 3])
                for paint, corners in _painted_triangles(evaluated, ignored):
                    faces = corner_vertices(evaluated.data).take(corners)
                    groups.append((paint, faces + start, _part(evaluated.data, vertices[-1], faces, corners, paint)))
        self.vertices = np.concatenate(vertices)
        self.faces = np.concatenate([np.empty((0, 3), np.int32), *(faces for _, faces, _ in groups)])
        self._parts = [part for _, _, part in groups]

        images = {image for paint, _, _ in groups for image in paint.images}
        self.textures = sorted({_file(image) for image in images if image.source == "FILE" and not image.packed_file})
        self.missing = sorted(_file(image) or image.name for image in images if not image.size[0])
        self.look = "clay" if clay or self.missing else _look(groups)
        eevee = [paint.needs_eevee and self.look != "clay" for paint, _, _ in groups]
        self._eevee = np.repeat(eevee, [len(faces) for _, faces, _ in groups]) if any(eevee) else None
        self._drawing: Drawing | None = None

    def draw(self, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        """Unlit sRGB (H, W, 3) uint8, and the row of `faces` at each pixel (H, W), or -1."""
        if self._drawing is None:
            self._drawing, self._parts = Drawing(self._parts), []
        colour, triangles = self._drawing.draw(camera)
        if self._eevee is not None:
            rendered = render_eevee(self.object_names, camera)
            taken = (triangles >= 0) & self._eevee[triangles] & (rendered[..., 3] > 0)
            colour[taken] = rendered[taken, :3]
        return colour, triangles


def _file(image: Image) -> str:
    return image.filepath and str(Path(bpy.path.abspath(image.filepath, library=image.library)))


def _look(groups: Sequence[tuple[Paint, np.ndarray, Part]]) -> str:
    """Judged by area, so that coloured eyes in a grey body do not count."""
    areas: dict[bytes | None, float] = {}
    for paint, _, part in groups:
        step = 1 + len(part.faces) // 2000
        a, b, c = part.vertices[part.faces[::step].T]
        colours = part.colours if part.colours.ndim == 1 else part.colours[part.faces[::step, 0]]
        colours = np.unique(colours.reshape(-1, 4).round(2), axis=0)
        key = None if part.image or paint.needs_eevee or len(colours) > 1 else colours.tobytes()
        areas[key] = areas.get(key, 0) + step * float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum())
    total, textured = sum(areas.values()), areas.pop(None, 0)
    return "textured" if textured > total / 2 else "clay" if max(areas.values(), default=0) >= 0.95 * total else "plain"


def _painted_triangles(obj: Object, ignored: Sequence[str]) -> Iterator[tuple[Paint, np.ndarray]]:
    """Each material of an evaluated object, with the face corners (F, 3) of its triangles."""
    mesh = obj.data
    corners = triangle_corners(mesh)
    paints = [read_paint(slot.material and slot.material.original) for slot in obj.material_slots] or [read_paint(None)]
    layers = [layer.name for layer in mesh.color_attributes if layer.name not in ignored]
    default = next((name for name in (mesh.color_attributes.default_color_name, *layers) if name in layers), None)
    plain = all(paint.image is None and paint.attribute is None and not paint.needs_eevee for paint in paints)
    if plain and default and len({paint.colour for paint in paints}) == 1:  # As PLY and OBJ bring vertex colours.
        paints = [Paint(attribute=default)]
    slots = np.zeros(len(corners), np.int32)
    if len(paints) > 1:
        mesh.loop_triangles.foreach_get("material_index", slots)
        slots = np.minimum(slots, len(paints) - 1)
    for slot in np.flatnonzero(np.bincount(slots)):
        attribute = default if paints[slot].attribute == "" else paints[slot].attribute
        yield replace(paints[slot], attribute=attribute if attribute in layers else None), corners[slots == slot]


def _part(mesh: Mesh, vertices: np.ndarray, faces: np.ndarray, corners: np.ndarray, paint: Paint) -> Part:
    """The triangles on vertices of their own, shared between corners wherever UVs and colours agree."""
    layer = mesh.uv_layers.get(paint.uv_map) or next((layer for layer in mesh.uv_layers if layer.active_render), None)
    image = paint.image if layer and paint.image and paint.image.size[0] else None
    faces, corners = faces.ravel(), corners.ravel()
    values = {}
    if layer and image:
        uvs = _values(mesh.attributes[layer.name].data, "vector", 2).take(corners, axis=0)
        values["uvs"] = uvs @ paint.uv_matrix[:2, :2].T.astype("f4") + paint.uv_matrix[:2, 3].astype("f4")
    if paint.attribute:
        colours = mesh.color_attributes[paint.attribute]
        values["colours"] = _values(colours.data, "color", 4).take(faces if colours.domain == "POINT" else corners, 0)
        values["colours"][:, 3] = 1

    chosen = np.full(len(vertices), -1)
    chosen[faces] = np.arange(len(faces))
    twins = chosen.take(faces)
    for array in values.values():
        differs = np.flatnonzero((array != array.take(twins, axis=0)).any(axis=1))
        twins[differs] = differs
    kept = twins == np.arange(len(faces))
    return Part(
        vertices.take(faces[kept], axis=0),
        (np.cumsum(kept, dtype=np.int32) - 1).take(twins).reshape(-1, 3),
        (values["colours"][kept] if paint.attribute else _WHITE) * np.array([*paint.colour, 1], np.float32),
        values["uvs"][kept] if image else None,
        image,
        0.5 if paint.cut_out else -1.0,
    )


def _values(data: bpy.types.bpy_prop_collection, name: str, width: int) -> np.ndarray:
    result = np.empty((len(data), width), np.float32)
    data.foreach_get(name, result.ravel())
    return result
