"""The files and the sizes that are accepted."""

from .errors import HumansegError

SUFFIXES = (".obj", ".ply", ".glb", ".gltf", ".fbx", ".stl", ".usd", ".usda", ".usdc", ".usdz", ".blend")
MAX_VERTICES = 50_000_000


def check_vertex_count(count: int) -> None:
    """Refuse a mesh above the limit. Call it as soon as the count is known, before the mesh is read."""
    if count > MAX_VERTICES:
        raise HumansegError(f"{count:,} vertices are more than the limit of {MAX_VERTICES:,}: decimate the mesh first")
