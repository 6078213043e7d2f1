"""Segment Human: label each vertex of a human mesh as a body or clothing part, from geometry alone.

This folder is both the `humanseg` package and the Blender extension. Everything is imported on first use, so that
`import humanseg` needs neither bpy nor torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.errors import HumansegError
    from .core.labels_file import LabelsFile
    from .inference.segmenter import Segmentation, segment

__all__ = ["HumansegError", "LabelsFile", "Segmentation", "register", "segment", "unregister"]

_HOMES = {
    "HumansegError": ".core.errors",
    "LabelsFile": ".core.labels_file",
    "Segmentation": ".inference.segmenter",
    "segment": ".inference.segmenter",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def register() -> None:
    """Add the operators and the panel to Blender."""
    import_module(".blender_addon.registration", __name__).register()


def unregister() -> None:
    """Remove what `register` added."""
    import_module(".blender_addon.registration", __name__).unregister()
