"""Drawing the parts' colours over the viewport.

Blender's own colour view shows only the active colour attribute, which is also the one that exporters write. Drawing
them ourselves leaves the mesh's colours active, and works in every shading mode.
"""

from contextlib import suppress
from functools import cache
from typing import Any

import bpy
import gpu
import numpy as np
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Mesh, Object, Scene
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix, Vector

from ..core.errors import HumansegError
from ..core.labels import MISSING
from .label_record import PROPERTY, StoredLayer, own_groups, stored_layers
from .mesh_data import read_attribute
from .scene_mesh import corner_vertices, positions, triangle_corners
from .settings import shown_kind

_KEEP_FACE_ORDER = ("MIRROR", "SUBSURF", "ARMATURE", "CORRECTIVE_SMOOTH", "LATTICE", "SHRINKWRAP", "WEIGHTED_NORMAL")
_LIGHT = (-0.27, 0.36, 0.89)  # in the view's space
_VERTEX = """
void main() {
    gl_Position = transform * vec4(position, 1.0);
    gl_Position.z -= 2e-6 * gl_Position.w;
    facing = normal;
    tint = color.rgb;
}
"""
_FRAGMENT = """
void main() {
    float shade = 0.3 + 0.7 * abs(dot(normalize(facing + vec3(0.0, 0.0, 1e-10)), light));
    result = vec4(tint * shade, opacity);
}
"""

_batches: dict[int, tuple[tuple, Any]] = {}  # By the object's session_uid: what the batch shows, and the batch.


def draw() -> None:
    """The viewport's POST_VIEW callback."""
    context = bpy.context
    if not context.scene.humanseg.show_colors or not context.space_data.overlay.show_overlays:
        _batches.clear()
        return
    objects = [obj for obj in context.visible_objects if obj.type == "MESH" and PROPERTY in obj.data]
    for gone in _batches.keys() - {obj.session_uid for obj in objects}:
        del _batches[gone]
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    gpu.state.blend_set("ALPHA")
    # In Edit Mode the selection shows through. An unseen first pass then keeps inner layers from showing through too.
    for opacity in (0.0, 0.3) if context.mode == "EDIT_MESH" else (1.0,):
        for obj in objects:
            with suppress(HumansegError):  # The panel shows why a record cannot be read.
                stored = stored_layers(obj).get(shown_kind(context, [obj]))
                if stored and obj.mode in {"OBJECT", "EDIT"}:
                    _draw_object(obj, stored, opacity)
    gpu.state.blend_set("NONE")
    gpu.state.depth_mask_set(False)
    gpu.state.depth_test_set("NONE")


@persistent
def after_update(_: Scene, depsgraph: Depsgraph) -> None:
    """Forget the objects whose shape or labels have changed."""
    for update in depsgraph.updates:
        if update.is_updated_geometry:
            _batches.pop(update.id.original.session_uid, None)


@persistent
def forget(*_: Any) -> None:
    """Forget every object, as after undo."""
    _batches.clear()


def _draw_object(obj: Object, stored: StoredLayer, opacity: float) -> None:
    context, shader = bpy.context, _shader()
    evaluated = obj.evaluated_get(context.evaluated_depsgraph_get())
    shows = (stored.attributes["color"], obj.mode, context.scene.frame_float)
    if _batches.get(obj.session_uid, (None,))[0] != shows:
        _batches[obj.session_uid] = shows, _batch(obj, evaluated.to_mesh(), stored)
        evaluated.to_mesh_clear()
    if batch := _batches[obj.session_uid][1]:
        region, view = context.region_data, context.region_data.view_matrix
        if obj.mode == "EDIT":  # A little nearer than the wires, which turn a dense mesh black.
            step = Matrix.Translation((0, 0, 0.02 * region.view_distance))
            view = (Matrix.Scale(0.98, 4) if region.is_perspective else step) @ view
        to_view = view @ evaluated.matrix_world
        shader.bind()
        shader.uniform_float("transform", region.window_matrix @ to_view)
        shader.uniform_float("light", (Vector(_LIGHT) @ to_view.to_3x3()).normalized())
        shader.uniform_float("opacity", opacity)
        batch.draw(shader)


def shown_colours(obj: Object, mesh: Mesh, stored: StoredLayer) -> np.ndarray | None:
    """(V, 4) the colours of the vertices of the object's evaluated `mesh`, or None if they have been deleted."""
    from .label_reader import read_object
    from .label_writer import linear_colours

    corners, name = corner_vertices(mesh), stored.attributes["color"]
    modifiers = [modifier for modifier in obj.modifiers if modifier.show_viewport]
    if axes := sum(sum(modifier.use_axis) for modifier in modifiers if modifier.type == "MIRROR"):
        # Mirror swaps the sides of groups, but copies colours. With no groups, its copy is the later half of the faces.
        labels = read_object(obj, stored, mesh).layer.labels
        if not own_groups(obj, stored) and axes == 1 and all(it.type in _KEEP_FACE_ORDER for it in modifiers):
            copied = np.setdiff1d(corners[len(corners) // 2 :], np.flatnonzero(labels == MISSING))
            labels[copied] = stored.label_set.mirror[labels[copied]]
        return linear_colours(stored.label_set)[labels]
    if (by_corner := read_attribute(mesh, name, "FLOAT_COLOR", "CORNER")) is None:
        return read_attribute(mesh, name, "FLOAT_COLOR")
    colours = np.ones((len(mesh.vertices), 4), np.float32)
    colours[corners] = by_corner
    return colours


def _batch(obj: Object, mesh: Mesh, stored: StoredLayer) -> Any:
    if not len(mesh.vertices) or (colours := shown_colours(obj, mesh, stored)) is None:
        return None
    normals = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertex_normals.foreach_get("vector", normals.ravel())
    triangles = corner_vertices(mesh).take(triangle_corners(mesh))
    if obj.mode == "EDIT" and (hidden := read_attribute(mesh, ".hide_poly", "BOOLEAN", "FACE")) is not None:
        polygons = np.empty(len(triangles), np.uint32)
        mesh.loop_triangle_polygons.foreach_get("value", polygons)
        triangles = triangles[~hidden[polygons]]
    if not len(triangles):
        return None
    content = {"position": positions(mesh), "normal": normals, "color": colours}
    return batch_for_shader(_shader(), "TRIS", content, indices=triangles)


@cache
def _shader() -> Any:
    between = gpu.types.GPUStageInterfaceInfo("humanseg_overlay")
    between.smooth("VEC3", "facing")
    between.smooth("VEC3", "tint")
    info = gpu.types.GPUShaderCreateInfo()
    info.push_constant("MAT4", "transform")  # Vulkan promises room for only 128 bytes of these.
    info.push_constant("VEC3", "light")
    info.push_constant("FLOAT", "opacity")
    info.vertex_in(0, "VEC3", "position")
    info.vertex_in(1, "VEC3", "normal")
    info.vertex_in(2, "VEC4", "color")
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(_VERTEX)
    info.fragment_source(_FRAGMENT)
    return gpu.shader.create_from_info(info)
