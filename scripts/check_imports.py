"""Check that imports point one way, and that internal ones are relative. Imports inside functions count too."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

# The layers that each may import, besides itself.
LAYERS = {
    "core": set(),
    "inference": {"core"},
    "blender_addon": {"core", "inference"},
    "training": {"core", "inference"},
    "batch": {"core", "inference", "blender_addon", "training"},
}
_BLENDER = {"bpy", "bpy_extras", "bmesh", "mathutils", "gpu", "gpu_extras"}
_BANNED = {"core": {*_BLENDER, "torch"}, "inference": _BLENDER, "training": _BLENDER, "blender_addon": {"torch"}}


def violations(root: Path) -> Iterator[str]:
    """A line for each import under `root` that breaks a rule."""
    for layer, allowed in LAYERS.items():
        for path in sorted((root / layer).rglob("*.py")):
            place = path.relative_to(root)
            for line, level, name in _imports(path):
                if not level and name in {*LAYERS, "humanseg"}:
                    yield f"{place}:{line}: the import of {name} must be relative"
                elif (not level and name in _BANNED.get(layer, ())) or (
                    level == len(place.parts) and name not in {layer, *allowed, "__package__"}
                ):
                    yield f"{place}:{line}: {layer} must not import {name}"


def _imports(path: Path) -> Iterator[tuple[int, int, str]]:
    """The line, the number of leading dots and the first name of each import."""
    for node in ast.walk(ast.parse(path.read_bytes(), path)):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, 0, alias.name.partition(".")[0]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = [node.module] if node.module else [alias.name for alias in node.names]
            yield from ((node.lineno, node.level, name.partition(".")[0]) for name in names)


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parents[1])) or None)
