"""What a worker's Blender does: it holds one scan at a time, and draws it. Needs only what Blender ships."""

from pathlib import Path
from typing import Any

import numpy as np

from ...blender_addon.drawing import start_gpu
from ...blender_addon.figure import Figure
from ...blender_addon.mesh_files import clear_scene, open_file
from ...core.cameras import Camera

__all__ = ["clear_scene", "draw", "open_scan", "start_gpu"]

_open: list[Figure] = []


def open_scan(path: str, clay: bool) -> dict[str, Any]:
    """The fields of `scan.OpenScan`."""
    _open.clear()
    file = open_file(Path(path))
    figure = Figure(file.objects, clay)
    _open.append(figure)
    same = np.array_equal(figure.vertices, file.mesh.vertices)
    drawn = {name: getattr(figure, name) for name in ("vertices", "faces", "look", "textures", "missing")}
    return {**drawn, "originals": None if same else file.mesh.vertices, "layout": file.layout}


def draw(camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    return _open[0].draw(camera)
