"""Writing labels onto objects as attributes, colours and vertex groups, and taking them off again."""

from collections.abc import Iterator, Sequence
from typing import Literal

import bpy
import numpy as np
from bpy.types import Mesh, Object

from ..core.errors import HumansegError
from ..core.labels import MISSING, LabelSet
from ..core.weights import Weights, hard_weights, smooth_weights
from ..core.welded import WeldedMesh
from .label_reader import read_object
from .label_record import PROPERTY, SEALS, Groups, Kind, Layer, Record, StoredLayer, kind_of, own_groups, stored_layers
from .mesh_data import (
    actives_kept,
    free_suffix,
    remove_attribute,
    taken_names,
    write_attribute,
)
from .scene_mesh import SceneMesh, corner_vertices, object_mode, positions
from .vertex_groups import add_weights, clear_weights, empty_groups, read_weights

_ATTRIBUTES: dict[Kind, dict[str, str]] = {
    "PARTS": {
        "label": "humanseg_label",
        "color": "humanseg_color",
        "confidence": "humanseg_confidence",
        "seal": ".humanseg_seal",
        "white": "humanseg_white",
    },
    "BODY": {
        "label": "humanseg_body",
        "color": "humanseg_body_color",
        "confidence": "humanseg_body_confidence",
        "seal": ".humanseg_body_seal",
        "white": "humanseg_body_white",
    },
}


def check_writable(objects: Sequence[Object]) -> None:
    """Raise if Blender would not save labels written on these objects."""
    for obj in objects:
        if obj.library or obj.data.library or obj.data.override_library:
            raise HumansegError(
                f"{obj.name} is linked from another file, so it cannot keep labels: segment it there, or use "
                "Object > Relations > Make Local > Selected Objects and Data"
            )
        Record.load(obj.data)


def is_skinned(objects: Sequence[Object]) -> bool:
    """Whether an armature deforms any of the objects."""
    return any(obj.find_armature() for obj in objects)


def write_labels(
    objects: Sequence[Object], mesh: SceneMesh, layers: Sequence[Layer], groups: Groups | Literal["AUTO"] = "AUTO"
) -> None:
    """Replace the objects' labels with these layers, which go by the vertices of `mesh`.

    "AUTO" makes hard groups unless the person is skinned, where extra groups would make Limit Total drop bone weights.
    """
    check_writable(objects)
    if groups == "AUTO":
        groups = "NONE" if is_skinned(objects) else "HARD"
    layers = [layer.take(slice(len(mesh.vertices))) for layer in layers]
    weights = [_weights(mesh, layer.labels, groups) for layer in layers]
    with object_mode():
        for obj, rows in _own_meshes(objects, mesh, layers):
            record = Record.load(obj.data)
            with actives_kept(obj):
                for kind in record.layers.keys() - {kind_of(layer.label_set) for layer in layers}:
                    _erase(obj, record.layers.pop(kind))
                for layer, its_weights in zip(layers, weights):
                    stored = _make_room(obj, record, layer.label_set)
                    _write_attributes(obj.data, stored, layer.take(rows))
                    _replace_groups(obj, stored, groups, its_weights.take(rows))
            record.save(obj.data)


def write_groups(objects: Sequence[Object], mesh: SceneMesh, layer: Layer, groups: Groups) -> None:
    """Replace or remove the groups of a layer that the objects have. In Object Mode."""
    weights = _weights(mesh, layer.labels, groups)
    for obj, rows in _own_meshes(objects, mesh, [layer]):
        record = Record.load(obj.data)
        stored = record.layers[kind_of(layer.label_set)]
        with actives_kept(obj):
            _write_attributes(obj.data, stored, layer.take(rows))
            _replace_groups(obj, stored, groups, weights.take(rows))
        record.save(obj.data)


def change_labels(objects: Sequence[Object], mesh: SceneMesh, old: np.ndarray, layer: Layer) -> None:
    """Update a layer whose labels were `old`. Weights beyond the reach of the change stay. In Object Mode."""
    kind = kind_of(layer.label_set)
    smooth = any(stored_layers(obj)[kind].weights == "SMOOTH" for obj in objects)
    before, after = (_weights(mesh, labels, "SMOOTH" if smooth else "HARD") for labels in (old, layer.labels))
    changed = ((before.ids != after.ids) | (before.levels != after.levels)).any(axis=1)
    for obj, rows in _own_meshes(objects, mesh, [layer]):
        _update(obj, layer.take(rows), after.take(rows), changed[rows])


def put_in_step(obj: Object) -> dict[Kind, Layer]:
    """Make the object's attributes, colours and groups agree after edits with Blender's own tools. In Object Mode."""
    layers, grown = {}, len(obj.data.vertices) > Record.load(obj.data).vertex_count
    for kind, stored in stored_layers(obj).items():
        reading = read_object(obj, stored)
        labels, stale = reading.layer.labels, reading.stale
        if stored.groups:
            # Join and Edit Mode's undo bring parts whose groups the record does not know, with or without the groups.
            new = [label for label, part in enumerate(stored.label_set.names) if label and part not in stored.groups]
            adopted = _adopt_groups(obj, kind, labels, new, grown)
            stale = stale | np.isin(labels, list(set(new) - adopted))
        _update(obj, reading.layer, hard_weights(labels), stale)
        layers[kind] = reading.layer
    return layers


def remove_labels(objects: Sequence[Object]) -> None:
    """Take off everything that `write_labels` added."""
    check_writable(objects)
    with object_mode():
        records = [(obj, Record.load(obj.data)) for obj in objects]
        for obj, record in records:
            with actives_kept(obj):
                for stored in record.layers.values():
                    _erase(obj, stored)
            obj.data.pop(PROPERTY, None)
        for obj, record in records:
            copy, source = obj.data, bpy.data.meshes.get(record.split_from)
            if source not in (None, copy) and _alike(copy, source):
                obj.data = source
                if not copy.users:
                    bpy.data.meshes.remove(copy)


def linear_colours(labels: LabelSet) -> np.ndarray:
    """(256, 4) float32 RGBA by id, in the linear space that Blender keeps colours in."""
    srgb = labels.colours / 255
    linear = np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)
    return np.column_stack([linear, np.ones(256)]).astype(np.float32)


def _weights(mesh: SceneMesh, labels: np.ndarray, groups: Groups) -> Weights:
    if groups == "SMOOTH" and len(mesh.faces):
        return smooth_weights(WeldedMesh(mesh.vertices, mesh.faces), labels)
    return hard_weights(labels)


def _own_meshes(objects: Sequence[Object], mesh: SceneMesh, layers: Sequence[Layer]) -> Iterator[tuple[Object, slice]]:
    """Each object to write, and its vertices. A shared mesh is copied for an object that needs other labels."""
    first: dict[Mesh, slice] = {}
    for obj, rows in zip(objects, mesh.slices):
        if (theirs := first.setdefault(obj.data, rows)) == rows:
            continue
        if not all(np.array_equal(layer.labels[rows], layer.labels[theirs]) for layer in layers):
            source, obj.data = obj.data, obj.data.copy()
            record = Record.load(obj.data)
            record.split_from = source.name
            record.save(obj.data)
            first[obj.data] = rows
    return ((obj, rows) for obj, rows in zip(objects, mesh.slices) if first[obj.data] == rows)


def _alike(one: Mesh, other: Mesh) -> bool:
    """Whether one mesh can stand in for the other."""

    def summary(mesh: Mesh) -> tuple:
        keys = mesh.shape_keys.key_blocks if mesh.shape_keys else ()
        shapes = [(key.name, [tuple(point.co) for point in key.data]) for key in keys]
        return PROPERTY in mesh, list(mesh.materials), shapes, positions(mesh).tobytes()

    return summary(one) == summary(other) and one.unit_test_compare(mesh=other) == "Same"


def _make_room(obj: Object, record: Record, labels: LabelSet) -> StoredLayer:
    """The record's entry for this label set. Attributes and groups that are ours already are used again."""
    kind = kind_of(labels)
    if kind not in record.layers:
        taken = taken_names(obj)
        names = {role: name + free_suffix([name], taken) for role, name in _ATTRIBUTES[kind].items()}
        record.layers[kind] = StoredLayer(labels.name, names)
    record.layers[kind].set_name = labels.name
    return record.layers[kind]


def _write_attributes(mesh: Mesh, stored: StoredLayer, layer: Layer) -> None:
    names, labels = stored.attributes, layer.labels.astype(np.intp)
    write_attribute(mesh, names["label"], "INT", layer.labels)
    write_attribute(mesh, names["seal"], "INT", SEALS.take(2 * labels + layer.corrected))
    write_attribute(mesh, names["confidence"], "FLOAT", layer.confidence)
    counts = np.bincount(labels, minlength=256)
    stored.counts = {name: int(count) for name, count in zip(layer.label_set.names, counts) if count}
    # Where there is no material, glTF tints the mesh with its first colour attribute, whether active or not.
    if not any(mesh.materials) and mesh.color_attributes.keys()[:1] in ([], [names["color"]]):
        remove_attribute(mesh, names["color"])
        write_attribute(mesh, names["white"], "FLOAT_COLOR", np.ones((len(labels), 4), np.float32))
    # FBX writes the colours of points before those of corners, and engines read the first.
    on_corners = any(it.domain == "CORNER" for it in mesh.color_attributes if it.name != names["color"])
    colours = linear_colours(layer.label_set).take(labels[corner_vertices(mesh)] if on_corners else labels, axis=0)
    write_attribute(mesh, names["color"], "FLOAT_COLOR", colours, "CORNER" if on_corners else "POINT")


def _needed_parts(labels: LabelSet, weights: Weights) -> list[str]:
    """The parts that have weight, and their other sides: a Mirror modifier swaps a group only if both exist."""
    used = np.flatnonzero(np.bincount(weights.ids.ravel())[:MISSING])
    return [labels.names[label] for label in np.union1d(used, labels.mirror[used]) if label]


def _add_groups(obj: Object, stored: StoredLayer, parts: list[str]) -> list[int]:
    """Make the groups of these parts that the object lacks, and return their labels."""
    labels, have = stored.label_set, own_groups(obj, stored)
    taken = taken_names(obj) - set(have.values())
    new = [label for label in map(labels.id, parts) if label not in have]
    for label in new:
        suffix = free_suffix([labels.group_name(label), labels.group_name(labels.mirror[label])], taken)
        stored.groups[labels.names[label]] = obj.vertex_groups.new(name=labels.group_name(label) + suffix).name
    return new


def _adopt_groups(obj: Object, kind: Kind, labels: np.ndarray, wanted: list[int], grown: bool) -> set[int]:
    """Record as ours the groups that have a part's name and just its vertices, and return their labels."""
    record = Record.load(obj.data)
    stored = record.layers[kind]
    names = {label: name for label in wanted if (name := stored.label_set.group_name(label)) in obj.vertex_groups}
    if not names:
        return set()
    rows, ids, weights = read_weights(obj, names)
    own = labels[rows] == ids
    counts = np.bincount(labels, minlength=256)
    fits = np.bincount(ids[own], minlength=256) == counts
    fits[ids[~own & (weights > 0.5)]] = False
    other = stored.label_set.mirror
    adopted = {label for label in names if fits[label] and (grown or counts[label] or counts[other[label]])}
    stored.groups |= {stored.label_set.names[label]: names[label] for label in adopted}
    record.save(obj.data)
    return adopted


def _drop_groups(obj: Object, stored: StoredLayer, keep: Sequence[str] = ()) -> None:
    for part, name in list(stored.groups.items()):
        if part not in keep or name not in obj.vertex_groups:
            del stored.groups[part]
            if name in obj.vertex_groups:
                obj.vertex_groups.remove(obj.vertex_groups[name])


def _replace_groups(obj: Object, stored: StoredLayer, groups: Groups, weights: Weights) -> None:
    """Groups that stay are emptied, not made again, so that what the artist has pointed at them still works."""
    parts = [] if groups == "NONE" else _needed_parts(stored.label_set, weights)
    stored.weights = groups
    _drop_groups(obj, stored, keep=parts)
    if stored.groups:
        empty_groups(obj, own_groups(obj, stored))
    if parts:
        _add_groups(obj, stored, parts)
        add_weights(obj, own_groups(obj, stored), weights)


def _update(obj: Object, layer: Layer, weights: Weights, changed: np.ndarray) -> None:
    """Write the layer's attributes, and its weights on the vertices that `changed`."""
    record = Record.load(obj.data)
    stored = record.layers[kind_of(layer.label_set)]
    with actives_kept(obj):
        _write_attributes(obj.data, stored, layer)
        if not own_groups(obj, stored):
            stored.weights, stored.groups = "NONE", {}
        elif changed.any():
            weights = hard_weights(layer.labels) if stored.weights == "HARD" else weights
            new = _add_groups(obj, stored, _needed_parts(layer.label_set, weights.take(changed)))
            rows = np.flatnonzero(changed | np.isin(weights.ids, new).any(axis=1))
            clear_weights(obj, own_groups(obj, stored).values(), rows)
            add_weights(obj, own_groups(obj, stored), weights.take(rows), rows)
    record.save(obj.data)


def _erase(obj: Object, stored: StoredLayer) -> None:
    _drop_groups(obj, stored)
    for name in stored.attributes.values():
        remove_attribute(obj.data, name)
