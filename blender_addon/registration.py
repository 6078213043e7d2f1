"""Adding the add-on to Blender, and taking it out."""

from typing import Any

import bpy
from bpy.app import handlers

from . import file_operators, overlay, panel, part_operators, person_operators, watch
from .jobs import Job
from .preferences import HumansegPreferences
from .settings import HumansegSettings

CLASSES = (
    HumansegPreferences,
    HumansegSettings,
    *person_operators.CLASSES,
    *part_operators.CLASSES,
    *file_operators.CLASSES,
    *panel.CLASSES,
)
_HANDLERS: tuple[tuple[list[Any], Any], ...] = (
    (handlers.depsgraph_update_post, watch.after_update),
    (handlers.depsgraph_update_post, overlay.after_update),
    (handlers.undo_post, watch.after_undo),
    (handlers.redo_post, watch.after_undo),
    (handlers.undo_post, overlay.forget),
    (handlers.redo_post, overlay.forget),
    (handlers.load_post, overlay.forget),
)
_drawing: list[Any] = []


def register() -> None:
    """Does nothing the second time."""
    if _drawing:
        return
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Scene.humanseg = bpy.props.PointerProperty(type=HumansegSettings)
    for callbacks, callback in _HANDLERS:
        callbacks.append(callback)
    _drawing.append(bpy.types.SpaceView3D.draw_handler_add(overlay.draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    """Does nothing unless registered."""
    if not _drawing:
        return
    bpy.types.SpaceView3D.draw_handler_remove(_drawing.pop(), "WINDOW")
    overlay.forget()
    Job.running = False
    for callbacks, callback in _HANDLERS:
        if callback in callbacks:
            callbacks.remove(callback)
    del bpy.types.Scene.humanseg
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
