"""Drawing colour and triangle IDs with Blender's gpu module. Needs only what Blender ships."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import bpy
import gpu
import numpy as np
from mathutils import Matrix

from ..core.cameras import Camera
from ..core.errors import HumansegError
from . import gpu_trial
from .importers import call_quietly

_VERTEX_SHADER = """
void main() {
    gl_Position = to_clip * vec4(position, 1.0);
    surface_uv = uv;
    surface_colour = colour;
}
"""
_FRAGMENT_SHADER = """
void main() {
    vec4 value = surface_colour;
    if (textured != 0) value *= texture(image, surface_uv);
    if (value.a < cutoff) discard;
    vec3 light = clamp(value.rgb, 0.0, 1.0);
    out_colour = vec4(mix(12.92 * light, 1.055 * pow(light, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, light)), 1.0);
    int id = first + gl_PrimitiveID + 1;
    out_id = vec4(id & 255, (id >> 8) & 255, (id >> 16) & 255, (id >> 24) & 255) / 255.0;
}
"""


@dataclass
class Part:
    """Triangles that are drawn alike: the product of a colour at their vertices and an image, as linear RGBA."""

    vertices: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 3)
    colours: np.ndarray  # (V, 4) or (4,)
    uvs: np.ndarray | None = None  # (V, 2)
    image: bpy.types.Image | None = None
    cutoff: float = -1.0  # where alpha is below this, nothing is drawn


class Drawing:
    """Parts on the GPU. Triangles are numbered through the parts in turn. It keeps no reference to Blender's data."""

    def __init__(self, parts: Sequence[Part]) -> None:
        start_gpu()
        self.origin = parts[0].vertices[parts[0].faces[0, 0]].astype(np.float64)
        self.shader = _shader()
        blank = gpu.types.GPUTexture((1, 1), format="RGBA8")
        self.batches = []
        first = 0
        for part in parts:
            texture = gpu.texture.from_image(part.image) if part.image else blank
            self.batches.append((_batch(part, self.origin), texture, bool(part.image), part.cutoff, first))
            first += len(part.faces)

    def draw(self, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        """Unlit sRGB (H, W, 3) uint8 and the triangle at each pixel (H, W) int32, -1 for none. Both faces are drawn."""
        targets = [gpu.types.GPUTexture(camera.size, format="RGBA8") for _ in range(2)]
        depth = gpu.types.GPUTexture(camera.size, format="DEPTH_COMPONENT32F")
        frame = gpu.types.GPUFrameBuffer(depth_slot=depth, color_slots=targets)
        with frame.bind(), _opaque_state():
            frame.clear(color=(0, 0, 0, 0), depth=1.0)
            self.shader.bind()
            self.shader.uniform_float("to_clip", Matrix(camera.clip_matrix(self.origin).tolist()))
            for batch, texture, textured, cutoff, first in self.batches:
                self.shader.uniform_sampler("image", texture)
                self.shader.uniform_int("textured", int(textured))
                self.shader.uniform_int("first", first)
                self.shader.uniform_float("cutoff", cutoff)
                batch.draw(self.shader)
            colour, ids = (_read(frame, slot, camera.size) for slot in range(2))
        return colour[..., :3].copy(), ids.view("<i4")[..., 0] - 1


@contextmanager
def temporary_scene(engine: str) -> Iterator[bpy.types.Scene]:
    """An empty scene with a camera, which leaves nothing behind."""
    lens = bpy.data.cameras.new("Segment Human")
    camera = bpy.data.objects.new("Segment Human", lens)
    scene = bpy.data.scenes.new("Segment Human")
    images = set(bpy.data.images)
    try:
        scene.render.engine = engine
        scene.collection.objects.link(camera)
        scene.camera = camera
        yield scene
    finally:
        bpy.data.batch_remove([scene, camera, lens, *(set(bpy.data.images) - images)])


def start_gpu(may_crash: bool = False) -> None:
    """Make the gpu module usable in background mode, or raise an error that says what to install.

    With no OpenGL, Blender aborts instead of raising. So another process tries first, unless this one `may_crash`.
    """
    if not bpy.app.background or _start.cache_info().currsize:
        return
    if not may_crash:
        blender = [bpy.app.binary_path, "-b", "--factory-startup", "--python-exit-code", "1"]
        command = [*(blender if blender[0] else [sys.executable]), "-P", gpu_trial.__file__]
        if subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode:
            raise HumansegError(gpu_trial.NO_GL)
    _start()


@cache
def _start() -> None:
    if hasattr(gpu, "init"):
        call_quietly(lambda: gpu.init() or {"FINISHED"})  # EGL prints harmless errors as it starts.
        return
    with temporary_scene("BLENDER_WORKBENCH") as scene:  # Before Blender 5.2 only a render starts the GPU.
        scene.render.resolution_x = scene.render.resolution_y = 4
        scene.display.render_aa = "OFF"
        call_quietly(bpy.ops.render.render, scene=scene.name)


def _shader() -> gpu.types.GPUShader:
    between = gpu.types.GPUStageInterfaceInfo("humanseg_surface")
    between.smooth("VEC2", "surface_uv")
    between.smooth("VEC4", "surface_colour")
    info = gpu.types.GPUShaderCreateInfo()
    info.push_constant("MAT4", "to_clip")
    info.push_constant("INT", "textured")
    info.push_constant("INT", "first")
    info.push_constant("FLOAT", "cutoff")
    info.sampler(0, "FLOAT_2D", "image")
    info.vertex_in(0, "VEC3", "position")
    info.vertex_in(1, "VEC2", "uv")
    info.vertex_in(2, "VEC4", "colour")
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "out_colour")
    info.fragment_out(1, "VEC4", "out_id")
    info.vertex_source(_VERTEX_SHADER)
    info.fragment_source(_FRAGMENT_SHADER)
    return gpu.shader.create_from_info(info)


def _batch(part: Part, origin: np.ndarray) -> gpu.types.GPUBatch:
    count = len(part.vertices)
    attributes = {
        "position": part.vertices - origin,
        "uv": np.zeros((count, 2)) if part.uvs is None else part.uvs,
        "colour": np.broadcast_to(part.colours, (count, 4)),
    }
    layout = gpu.types.GPUVertFormat()
    for name, values in attributes.items():
        layout.attr_add(id=name, comp_type="F32", len=values.shape[1], fetch_mode="FLOAT")
    buffer = gpu.types.GPUVertBuf(layout, count)
    for name, values in attributes.items():
        buffer.attr_fill(name, np.ascontiguousarray(values, np.float32))
    indices = gpu.types.GPUIndexBuf(type="TRIS", seq=np.ascontiguousarray(part.faces, np.int32))
    return gpu.types.GPUBatch(type="TRIS", buf=buffer, elem=indices)


@contextmanager
def _opaque_state() -> Iterator[None]:
    state = gpu.state
    test, mask, blend = state.depth_test_get(), state.depth_mask_get(), state.blend_get()
    state.depth_test_set("LESS_EQUAL")
    state.depth_mask_set(True)
    state.blend_set("NONE")
    state.face_culling_set("NONE")
    try:
        yield
    finally:
        state.depth_test_set(test)
        state.depth_mask_set(mask)
        state.blend_set(blend)


def _read(frame: gpu.types.GPUFrameBuffer, slot: int, size: tuple[int, int]) -> np.ndarray:
    buffer = frame.read_color(0, 0, *size, 4, slot, "UBYTE")
    buffer.dimensions = size[0] * size[1] * 4  # Before Blender 5.2, a buffer of several dimensions reads scrambled.
    return np.frombuffer(buffer, np.uint8).reshape(size[1], size[0], 4).copy()  # type: ignore[call-overload]
