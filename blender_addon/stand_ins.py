"""Throw-away copies of a person for exporters to work on, so that the artist's own objects never change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Collection, Object

from .editing import select_only
from .label_reader import read_layer
from .label_record import Record, own_groups, stored_layers
from .label_writer import put_in_step, write_groups
from .scene_mesh import read_objects


@contextmanager
def stand_ins(objects: Sequence[Object]) -> Iterator[tuple[Collection, list[Object]]]:
    """A collection of copies of the objects, their armatures and their parents, and the copies of the objects.

    The copies borrow the originals' names. Every object, mesh, armature and material made in the block goes with them.
    """
    context, data = bpy.context, bpy.data

    def blocks() -> set[Any]:
        return {*data.objects, *data.meshes, *data.armatures, *data.materials, *data.collections}

    before, names = blocks(), {}
    selected, active = list(context.view_layer.objects.selected), context.view_layer.objects.active

    def borrow(original: Any) -> Any:
        copy, name = original.copy(), original.name
        if not original.library and not original.override_library and original not in names:
            names[original] = name
            original.name = f"humanseg original {len(names)}"
        copy.name = name
        return copy

    try:
        collection = data.collections.new("Segment Human")
        context.scene.collection.children.link(collection)
        copies = {original: borrow(original) for original in _family(objects)}
        for original, copy in copies.items():
            collection.objects.link(copy)
            copy.hide_viewport = copy.hide_select = copy.hide_render = False
            if original in objects:
                copy.data = borrow(original.data)
            if original.parent in copies:
                copy.parent = copies[original.parent]
                copy.matrix_parent_inverse = original.matrix_parent_inverse
            for modifier in copy.modifiers:
                if modifier.type == "ARMATURE" and modifier.object:
                    modifier.object = copies[modifier.object]
        context.view_layer.update()
        yield collection, [copies[obj] for obj in objects]
    finally:
        data.batch_remove(blocks() - before)
        for original, name in names.items():
            original.name = name
        select_only(selected)
        context.view_layer.objects.active = active


def apply_modifiers(copy: Object, pose: bool) -> None:
    """Give a stand-in the shape that its modifiers show, with labels on the new vertices.

    Unless the `pose` is applied too, the armature and the shape keys stay, and so, as in Blender's exporters, a mesh
    with shape keys keeps its own vertices.
    """
    rigs = [] if pose else [modifier for modifier in copy.modifiers if modifier.type == "ARMATURE"]
    others = [modifier for modifier in copy.modifiers if modifier not in rigs]
    if any(modifier.show_viewport for modifier in others) and (pose or not copy.data.shape_keys):
        if any(modifier.type == "MIRROR" for modifier in others):  # It swaps the sides of groups, not of attributes.
            for kind, stored in stored_layers(copy).items():
                if not own_groups(copy, stored):
                    write_groups([copy], read_objects([copy]), read_layer([copy], kind), "HARD")
        shown = [modifier for modifier in rigs if modifier.show_viewport]
        for modifier in shown:
            modifier.show_viewport = False
        graph, old = bpy.context.evaluated_depsgraph_get(), copy.data
        copy.data = bpy.data.meshes.new_from_object(
            copy.evaluated_get(graph), preserve_all_data_layers=True, depsgraph=graph
        )
        if layers := Record.load(old).layers:
            Record(layers).save(copy.data)
        name, old.name = old.name, "humanseg unmodified"
        copy.data.name = name
        for modifier in shown:
            modifier.show_viewport = True
        for modifier in others:
            copy.modifiers.remove(modifier)
    put_in_step(copy)


def _family(objects: Sequence[Object]) -> list[Object]:
    modifiers = [modifier for obj in objects for modifier in obj.modifiers if modifier.type == "ARMATURE"]
    family = dict.fromkeys([*objects, *(modifier.object for modifier in modifiers if modifier.object)])
    for obj in list(family):
        while (obj := obj.parent) and obj.type in {"EMPTY", "ARMATURE"}:
            family[obj] = None
    return list(family)
