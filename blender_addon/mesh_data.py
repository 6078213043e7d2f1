"""The attributes and names of one mesh, in bulk. The mesh must not be in Edit Mode."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import numpy as np
from bpy.types import Mesh, Object

_FORMS: dict[str, tuple[str, Any, tuple[int, ...]]] = {
    "INT": ("value", np.int32, ()),
    "FLOAT": ("value", np.float32, ()),
    "BOOLEAN": ("value", bool, ()),
    "INT32_2D": ("value", np.int32, (2,)),
    "FLOAT_VECTOR": ("vector", np.float32, (3,)),
    "FLOAT_COLOR": ("color", np.float32, (4,)),
}


def read_attribute(mesh: Mesh, name: str, data_type: str, domain: str = "POINT") -> np.ndarray | None:
    """The attribute's values, or None if the mesh has none of this name, type and domain."""
    attribute: Any = mesh.attributes.get(name)
    if attribute is None or (attribute.data_type, attribute.domain) != (data_type, domain):
        return None
    key, dtype, shape = _FORMS[data_type]
    values = np.empty((len(attribute.data), *shape), dtype)
    attribute.data.foreach_get(key, values.ravel())
    return values


def write_attribute(mesh: Mesh, name: str, data_type: Any, values: np.ndarray, domain: Any = "POINT") -> None:
    """Fill the attribute, which is made, or made again, if it is not of this type and domain."""
    attribute: Any = mesh.attributes.get(name)
    if attribute is None or (attribute.data_type, attribute.domain) != (data_type, domain):
        remove_attribute(mesh, name)
        attribute = mesh.attributes.new(name, data_type, domain)
    key, dtype, _ = _FORMS[data_type]
    attribute.data.foreach_set(key, np.ascontiguousarray(values, dtype).ravel())


def remove_attribute(mesh: Mesh, name: str) -> None:
    if name in mesh.attributes:
        mesh.attributes.remove(mesh.attributes[name])


def face_starts(mesh: Mesh) -> np.ndarray:
    """(F,) the first corner of each polygon."""
    starts = np.empty(len(mesh.polygons), np.int32)
    mesh.polygons.foreach_get("loop_start", starts)
    return starts


def taken_names(obj: Object) -> set[str]:
    """Groups and attributes share one namespace, and a group with a bone's name would follow that bone."""
    rigs = [modifier.object for modifier in obj.modifiers if modifier.type == "ARMATURE" and modifier.object]
    return {*obj.vertex_groups.keys(), *obj.data.attributes.keys(), *(b.name for rig in rigs for b in rig.data.bones)}


def free_suffix(names: Collection[str], taken: Collection[str]) -> str:
    """Nothing, or the first of .001, .002... that frees all the names. A left and right pair must share theirs."""
    suffixes = (f".{number:03}" if number else "" for number in count())
    return next(suffix for suffix in suffixes if not any(name + suffix in taken for name in names))


@contextmanager
def actives_kept(obj: Object) -> Iterator[None]:
    """Keep the active group, attribute and colours, which exporters read, as they are. Blender activates new ones."""
    mesh, groups, colours = obj.data, obj.vertex_groups, obj.data.color_attributes
    group = groups.active.name if groups.active else ""
    attribute = mesh.attributes.active.name if mesh.attributes.active else ""
    shown, rendered = colours.active_color_name, colours.default_color_name
    yield
    if group in groups:
        groups.active_index = groups[group].index
    if attribute in mesh.attributes:
        mesh.attributes.active = mesh.attributes[attribute]
    if not shown or shown in colours:
        colours.active_color_name = shown
    if not rendered or rendered in colours:
        colours.default_color_name = rendered
    mesh.update_tag()
