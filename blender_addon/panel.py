"""The Segment Human tab of the 3D viewport's sidebar."""

import textwrap
from collections import Counter
from typing import Any

from bpy.types import Context, Menu, Object, Panel, UILayout

from ..core.errors import HumansegError
from ..core.labels import LabelSet, colour
from .label_record import label_sets, own_groups, stored_layers
from .person_operators import selected_person
from .settings import WEIGHTS, shown_kind


def _labelled(context: Context) -> list[Object]:
    """The selected person's objects that have the layer that the panel shows."""
    try:
        person = selected_person(context)
        kind = shown_kind(context, person)
    except HumansegError:
        return []
    return [obj for obj in person if kind in stored_layers(obj)]


def _title(part: str) -> str:
    return part.replace("_", " ").title()


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Segment Human"


class HUMANSEG_PT_main(Sidebar, Panel):
    bl_label = "Segment Human"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        settings = context.scene.humanseg
        row = layout.row()
        row.scale_y = 1.6
        row.operator("humanseg.segment", icon="OUTLINER_OB_ARMATURE")
        try:
            label_sets(selected_person(context))
        except HumansegError as error:
            column = layout.column(align=True)
            for line in textwrap.wrap(str(error)[0].upper() + str(error)[1:], 32):
                column.label(text=line)
        header, body = layout.panel("humanseg_options", default_closed=True)
        header.label(text="Options")
        if body:
            body.use_property_split, body.use_property_decorate = True, False
            for name in ("labels", "groups", "model"):
                body.prop(settings, name)
            body.use_property_split = False
            row = body.row()
            row.active = settings.labels != "body"
            row.prop(settings, "with_body")
            body.prop(settings, "refine")


class HUMANSEG_PT_parts(Sidebar, Panel):
    bl_label = "Parts"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(_labelled(context))

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        settings, objects = context.scene.humanseg, _labelled(context)
        kind = shown_kind(context, objects)
        layers = [stored_layers(obj)[kind] for obj in objects]
        if len(label_sets(objects)) > 1:
            layout.row().prop(settings, "kind", expand=True)
        row = layout.row(align=True)
        row.prop(settings, "show_colors", toggle=True)
        row.operator("humanseg.show_all")
        counts = sum((Counter(stored.counts) for stored in layers), Counter[str]())
        _draw_list(layout.column(align=True), layers[0].label_set, counts)

        column = layout.column(align=True)
        row = column.row()
        row.enabled = context.mode == "EDIT_MESH"
        row.menu("HUMANSEG_MT_assign")
        row = column.split(factor=0.75, align=True)
        row.operator("humanseg.select_low_confidence").threshold = settings.threshold
        row.prop(settings, "threshold", text="")
        column.operator("humanseg.smooth_borders")

        weights = {stored.weights if own_groups(obj, stored) else "NONE" for obj, stored in zip(objects, layers)}
        row = layout.row(align=True)
        row.label(text="Groups")
        for value, text, *_ in WEIGHTS:
            row.operator("humanseg.set_groups", text=text, depress=weights == {value}).weights = value


def _draw_list(column: UILayout, labels: LabelSet, counts: Counter[str]) -> None:
    for part in filter(counts.get, labels.names[1:]):
        row = column.row(align=True)
        row.template_node_socket(color=(*(value / 255 for value in colour(part)), 1))
        cells = row.split(factor=0.64, align=True)
        cells.operator("humanseg.select_part", text=_title(part)).part = part
        count = cells.row()
        count.alignment = "RIGHT"
        count.label(text=f"{counts[part]:,}")
        row.operator("humanseg.hide_part", text="", icon="HIDE_OFF", emboss=False).part = part
        row.operator("humanseg.isolate_part", text="", icon="SOLO_OFF", emboss=False).part = part


class HUMANSEG_MT_assign(Menu):
    """Move the vertices that are selected in Edit Mode to a part"""

    bl_label = "Assign Selection To"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        if objects := _labelled(context):
            for part in label_sets(objects)[shown_kind(context, objects)].names[1:]:
                layout.operator("humanseg.assign_part", text=_title(part)).part = part


class HUMANSEG_PT_use(Sidebar, Panel):
    bl_label = "Rig and Export"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        labelled = bool(_labelled(context))
        rows = (
            (("stand_upright", True), ("create_rig", True)),
            (("import_labels", True), ("export_labels", labelled)),
            (("separate_parts", labelled),),
            (("remove_segmentation", labelled),),
        )
        column = layout.column(align=True)
        for buttons in rows:
            row = column.row(align=True)
            for name, enabled in buttons:
                cell = row.row(align=True)
                cell.enabled = enabled
                cell.operator(f"humanseg.{name}")


CLASSES = (HUMANSEG_PT_main, HUMANSEG_PT_parts, HUMANSEG_MT_assign, HUMANSEG_PT_use)
