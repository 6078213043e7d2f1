"""Operators on parts. Each imports its work when it runs, so that SciPy does not slow Blender's start."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np
from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import Context, Event, Object, Operator

from .jobs import UNSAVED, Action
from .label_record import Layer
from .person_operators import selected_person
from .settings import shown_kind

Flags = tuple[np.ndarray, np.ndarray]  # Which vertices are selected, and which are hidden.


def _shown_layer(context: Context) -> AbstractContextManager[tuple[list[Object], Layer]]:
    from .editing import current_layer

    person = selected_person(context)
    return current_layer(person, shown_kind(context, person))


def _change_flags(context: Context, change: Callable[[Layer, np.ndarray, np.ndarray], Flags]) -> int:
    """Select and hide what `change(layer, selected, hidden)` says, in Edit Mode. Returns how many are selected."""
    from .editing import enter_edit_mode, set_flags, vertex_flags

    with _shown_layer(context) as (objects, layer):
        selected, hidden = change(layer, vertex_flags(objects, "select"), vertex_flags(objects, "hide"))
        set_flags(objects, selected, hidden)
    enter_edit_mode(objects)
    return int((selected & ~hidden).sum())


class OnPart(Action):
    """Mixed into an operator that is given a part."""

    part: StringProperty(name="Part", description="A name such as left_arm", options=UNSAVED)  # type: ignore[valid-type]

    def members(self, layer: Layer) -> np.ndarray:
        return layer.labels == layer.part_id(self.part)


class HUMANSEG_OT_select_part(OnPart, Operator):
    """Select this part's vertices in Edit Mode. Shift adds them to the selection"""

    bl_idname = "humanseg.select_part"
    bl_label = "Select Part"

    extend: BoolProperty(name="Extend", options=UNSAVED)  # type: ignore[valid-type]

    def invoke(self, context: Context, event: Event) -> set[str]:
        self.extend |= event.shift
        return self.execute(context)

    def act(self, context: Context) -> str:
        def change(layer: Layer, selected: np.ndarray, hidden: np.ndarray) -> Flags:
            return self.members(layer) | selected & self.extend, hidden & ~self.members(layer)

        _change_flags(context, change)
        return ""


class HUMANSEG_OT_hide_part(OnPart, Operator):
    """Hide this part in Edit Mode, or show it again"""

    bl_idname = "humanseg.hide_part"
    bl_label = "Hide Part"

    def act(self, context: Context) -> str:
        def change(layer: Layer, selected: np.ndarray, hidden: np.ndarray) -> Flags:
            return selected, np.where(self.members(layer), not hidden[self.members(layer)].all(), hidden)

        _change_flags(context, change)
        return ""


class HUMANSEG_OT_isolate_part(OnPart, Operator):
    """Hide everything but this part in Edit Mode"""

    bl_idname = "humanseg.isolate_part"
    bl_label = "Isolate Part"

    def act(self, context: Context) -> str:
        _change_flags(context, lambda layer, selected, _: (selected, ~self.members(layer)))
        return ""


class HUMANSEG_OT_show_all(Action, Operator):
    """Show every hidden part"""

    bl_idname = "humanseg.show_all"
    bl_label = "Show All"

    def act(self, context: Context) -> str:
        _change_flags(context, lambda _, selected, hidden: (selected, np.zeros_like(hidden)))
        return ""


class HUMANSEG_OT_select_low_confidence(Action, Operator):
    """Select the vertices whose labels are most likely to be wrong"""

    bl_idname = "humanseg.select_low_confidence"
    bl_label = "Select Low Confidence"

    threshold: FloatProperty(name="Below", default=0.6, min=0, max=1, options=UNSAVED)  # type: ignore[valid-type]

    def act(self, context: Context) -> str:
        context.tool_settings.mesh_select_mode = (True, False, False)  # Other modes drop lone vertices.
        count = _change_flags(context, lambda layer, _, hidden: (layer.confidence < self.threshold, hidden))
        return f"Selected {count:,} vertices"


class HUMANSEG_OT_assign_part(OnPart, Operator):
    """Move the selected vertices to this part, and out of every other"""

    bl_idname = "humanseg.assign_part"
    bl_label = "Assign to Part"

    def act(self, context: Context) -> str:
        from .editing import assign

        with _shown_layer(context) as (objects, layer):
            return f"Assigned {assign(objects, layer, self.part):,} vertices"


class HUMANSEG_OT_smooth_borders(Action, Operator):
    """Straighten jagged borders between parts, and remove specks"""

    bl_idname = "humanseg.smooth_borders"
    bl_label = "Smooth Borders"

    width: FloatProperty(  # type: ignore[valid-type]
        name="Width", description="The size of what is smoothed away, in body heights", default=0.012, min=0, max=0.1
    )

    def act(self, context: Context) -> str:
        from .editing import smooth

        with _shown_layer(context) as (objects, layer):
            return f"Moved {smooth(objects, layer, self.width):,} vertices to another part"


CLASSES = (
    HUMANSEG_OT_select_part,
    HUMANSEG_OT_hide_part,
    HUMANSEG_OT_isolate_part,
    HUMANSEG_OT_show_all,
    HUMANSEG_OT_select_low_confidence,
    HUMANSEG_OT_assign_part,
    HUMANSEG_OT_smooth_borders,
)
