"""The panel's settings, which are saved with the scene."""

from collections.abc import Sequence

from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Object, PropertyGroup

from .label_record import Kind, label_sets

# Files store the numbers, so an item keeps its number for good.
WEIGHTS = (
    ("HARD", "Hard", "Each vertex is in one group, with weight 1", 1),
    ("SMOOTH", "Smooth", "Weights blend across borders, and sum to 1", 2),
    ("NONE", "None", "Keep the labels in attributes only", 3),
)
KINDS = (
    ("PARTS", "Parts", "Skin, hair and clothing", 0),
    ("BODY", "Body", "The regions of the body under whatever is worn", 1),
)


class SegmentOptions:
    """What the panel offers, and a script can pass to the Segment Human operator."""

    labels: EnumProperty(  # type: ignore[valid-type]
        name="Labels",
        description="The set of parts to find",
        items=(
            ("sapiens_v1", "Skin and Clothes", "14 parts: skin, hair, upper and lower clothing (sapiens_v1)", 0),
            ("sapiens_v2", "With Mouth", "The same, with lips, teeth and tongue (sapiens_v2)", 1),
            ("cihp", "Garments", "19 parts, with hat, coat, dress, skirt, socks and shoes (cihp)", 2),
            ("body", "Body Regions", "17 regions of the body under whatever is worn, for rigging (body)", 3),
        ),
    )
    with_body: BoolProperty(  # type: ignore[valid-type]
        name="Body Regions Too", description="Also label the regions of the body under whatever is worn"
    )
    groups: EnumProperty(  # type: ignore[valid-type]
        name="Groups",
        description="The vertex groups to make",
        items=(
            ("AUTO", "Automatic", "Hard, or none on a skinned mesh, where Limit Total would drop bone weights", 0),
            *WEIGHTS,
        ),
    )
    refine: BoolProperty(  # type: ignore[valid-type]
        name="Refine with Views",
        description="Also look at pictures of the person, in colour if they have any. Slower, and better on scans",
    )
    model: StringProperty(  # type: ignore[valid-type]
        name="Model",
        description="An .onnx file made by humanseg train. Empty for the built-in one",
        subtype="FILE_PATH",
    )


def _redraw(_: PropertyGroup, context: Context) -> None:
    for area in context.screen.areas if context.screen else ():
        area.tag_redraw()


class HumansegSettings(SegmentOptions, PropertyGroup):
    show_colors: BoolProperty(  # type: ignore[valid-type]
        name="Show Colors",
        description="Draw the parts' colours over the person, whose own colours stay as they are",
        default=True,
        update=_redraw,
    )
    kind: EnumProperty(name="Layer", items=KINDS, update=_redraw)  # type: ignore[valid-type]
    threshold: FloatProperty(  # type: ignore[valid-type]
        name="Below", description="The confidence under which a vertex is doubtful", default=0.6, min=0, max=1
    )


def shown_kind(context: Context, objects: Sequence[Object]) -> Kind:
    """The layer that the panel lists and acts on: the chosen one, unless the objects have only the other."""
    kinds, chosen = label_sets(objects), context.scene.humanseg.kind
    return chosen if chosen in kinds else next(iter(kinds), chosen)
