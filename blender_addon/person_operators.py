"""Operators on the whole person. Each imports its work when it runs, so that SciPy does not slow Blender's start."""

import bpy
from bpy.props import BoolProperty, EnumProperty
from bpy.types import Context, Operator

from ..core.errors import HumansegError
from ..core.steps import Steps
from .jobs import UNSAVED, Action, Job, NeedsConsent
from .label_record import Record, stored_layers
from .scene_mesh import object_mode, person_objects, read_objects
from .settings import WEIGHTS, SegmentOptions, shown_kind


def selected_person(context: Context) -> list[bpy.types.Object]:
    """The meshes of the person that is selected, or being edited or posed."""
    active = context.view_layer.objects.active
    in_mode = [active] if active and active.mode != "OBJECT" else []
    return person_objects([*context.view_layer.objects.selected, *in_mode])


class Discards:
    """Mixed into an operator that may replace what the artist has done by hand."""

    discard_corrections: BoolProperty(  # type: ignore[valid-type]
        description="Go on although corrections or painted weights will be lost", options=UNSAVED
    )


class Forces:
    """Mixed into an operator that runs the network."""

    force: BoolProperty(  # type: ignore[valid-type]
        description="Go on although the selection does not look like one whole person", options=UNSAVED
    )


class HUMANSEG_OT_segment(SegmentOptions, Discards, Forces, Job, Operator):
    """Label each vertex of the selected person as a body or clothing part"""

    bl_idname = "humanseg.segment"
    bl_label = "Segment Human"

    allow_download: BoolProperty(  # type: ignore[valid-type]
        description="Download the image model if Refine with Views needs it", options=UNSAVED
    )

    def steps(self, context: Context) -> Steps[str]:
        from .segmenting import Choices, segment_objects

        settings = context.scene.humanseg
        for name in SegmentOptions.__annotations__:
            if not self.properties.is_property_set(name):  # The values that Blender recalls from last time are not.
                setattr(self, name, getattr(settings, name))
        choices = Choices(**self.as_keywords(ignore=("question", "answer")))
        message = yield from segment_objects(selected_person(context), choices)
        bpy.context.scene.humanseg.show_colors = True
        return message


class HUMANSEG_OT_remove_segmentation(Discards, Action, Operator):
    """Remove the groups, colours and attributes that Segment Human added, and nothing else"""

    bl_idname = "humanseg.remove_segmentation"
    bl_label = "Remove Segmentation"

    def act(self, context: Context) -> str:
        from .corrections import keep_corrections
        from .label_writer import remove_labels

        objects = [obj for obj in selected_person(context) if Record.load(obj.data).layers]
        if not objects:
            raise HumansegError("the selection has no labels to remove")
        with object_mode():
            if self.interactive() and not self.discard_corrections:
                _, lost = keep_corrections(objects, read_objects(objects), [])
                if lost:
                    raise NeedsConsent(f"This also removes {lost}.", "Remove", "discard_corrections")
            remove_labels(objects)
        self.leave_mode(context)
        return ""


class HUMANSEG_OT_set_groups(Discards, Action, Operator):
    """Make or remove a vertex group for each part. On a skinned mesh, remove them before using Limit Total"""

    bl_idname = "humanseg.set_groups"
    bl_label = "Vertex Groups"

    weights: EnumProperty(name="Weights", items=WEIGHTS, options={"SKIP_SAVE"})  # type: ignore[valid-type]

    def act(self, context: Context) -> str:
        from .editing import current_layer
        from .label_reader import read_object
        from .label_writer import write_groups

        person = selected_person(context)
        kind = shown_kind(context, person)
        with current_layer(person, kind) as (objects, layer):
            if not self.discard_corrections and any(read_object(it, stored_layers(it)[kind]).painted for it in objects):
                raise NeedsConsent("This replaces the weights that you painted.", "Replace", "discard_corrections")
            write_groups(objects, read_objects(objects), layer, self.weights)
        self.leave_mode(context)
        return ""


class HUMANSEG_OT_stand_upright(Forces, Job, Operator):
    """Turn the person's objects so that they stand on the floor and face the front view"""

    bl_idname = "humanseg.stand_upright"
    bl_label = "Stand Upright"

    def steps(self, context: Context) -> Steps[str]:
        from .jobs import watching
        from .segmenting import person_steps
        from .upright import stand_upright

        objects = selected_person(context)
        mesh = read_objects(objects)
        steps = person_steps(mesh, "body", context.scene.humanseg.model, self.force)
        result = yield from watching(steps, objects, mesh)
        stand_upright(objects, mesh.whole[0], result.rotation)
        return ""


class HUMANSEG_OT_separate_parts(Action, Operator):
    """Make an object of each part, keeping UVs, materials, weights, shape keys and normals"""

    bl_idname = "humanseg.separate_parts"
    bl_label = "Separate into Objects"

    def act(self, context: Context) -> str:
        from .editing import current_layer, select_only
        from .label_writer import put_in_step
        from .separate import separate

        person = selected_person(context)
        kind, pieces = shown_kind(context, person), list[bpy.types.Object]()
        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        with current_layer(person, kind) as (objects, layer):
            for obj in objects:
                pieces += separate(obj, layer.label_set, put_in_step(obj)[kind].labels).values()
        select_only([*person, *pieces])
        return f"Separated into {len(pieces)} objects"


class HUMANSEG_OT_create_rig(Forces, Job, Operator):
    """Make an armature from the person's joints, and bind them to it with smooth weights"""

    bl_idname = "humanseg.create_rig"
    bl_label = "Create Rig"

    def steps(self, context: Context) -> Steps[str]:
        from .rig import rig_steps

        message = yield from rig_steps(selected_person(context), context.scene.humanseg.model, self.force)
        bpy.context.scene.humanseg.show_colors = False  # They would cover the bones.
        return message


CLASSES = (
    HUMANSEG_OT_segment,
    HUMANSEG_OT_remove_segmentation,
    HUMANSEG_OT_set_groups,
    HUMANSEG_OT_stand_upright,
    HUMANSEG_OT_separate_parts,
    HUMANSEG_OT_create_rig,
)
