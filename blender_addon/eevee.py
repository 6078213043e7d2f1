"""The colour pass for materials that only a real render can show, such as procedural ones."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from ..core.cameras import Camera
from .drawing import temporary_scene
from .importers import call_quietly


def render_eevee(object_names: Sequence[str], camera: Camera) -> np.ndarray:
    """(H, W, 4) uint8 sRGB under even white light, pixel for pixel as `Drawing.draw` sees the same objects."""
    engine = "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"
    frame = bpy.context.scene.frame_current
    world = bpy.data.worlds.new("Segment Human")
    try:
        with temporary_scene(engine) as scene, tempfile.TemporaryDirectory() as folder:
            if world.node_tree:
                world.node_tree.nodes["Background"].inputs["Color"].default_value = (1, 1, 1, 1)
            world.color = (1, 1, 1)
            scene.world, scene.frame_current = world, frame
            for name in object_names:
                if name in bpy.data.objects:
                    scene.collection.objects.link(bpy.data.objects[name])
            _aim(scene.camera, camera)
            scene.eevee.taa_render_samples = 1
            scene.view_settings.view_transform = "Standard"
            render = scene.render
            (render.resolution_x, render.resolution_y), render.resolution_percentage = camera.size, 100
            render.film_transparent, render.filter_size, render.dither_intensity = True, 0, 0
            render.image_settings.color_mode = "RGBA"
            render.filepath = str(Path(folder, "view.png"))
            call_quietly(bpy.ops.render.render, scene=scene.name, write_still=True)
            pixels = np.empty((camera.size[1], camera.size[0], 4), np.float32)
            bpy.data.images.load(render.filepath).pixels.foreach_get(pixels.ravel())
    finally:
        bpy.data.worlds.remove(world)
    return (pixels[::-1] * 255 + 0.5).astype(np.uint8)


def _aim(obj: bpy.types.Object, camera: Camera) -> None:
    reach = camera.reach * camera.pixel
    matrix = np.eye(4)
    matrix[:3, :3] = camera.axes.T * (1, -1, -1)
    matrix[:3, 3] = camera.centre - camera.axes[2] * 2 * reach
    obj.matrix_world = Matrix(matrix.tolist())
    obj.data.type, obj.data.ortho_scale = "ORTHO", max(camera.size) * camera.pixel
    obj.data.clip_start, obj.data.clip_end = reach, 3 * reach
