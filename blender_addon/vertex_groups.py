"""The weights of one object's vertex groups, in bulk. The mesh must not be in Edit Mode."""

from collections.abc import Iterable

import numpy as np
from bpy.types import Mesh, Object

from ..core.labels import MISSING
from ..core.weights import FULL, Weights
from .mesh_data import read_attribute
from .node_chain import node_chain

Members = tuple[np.ndarray, np.ndarray, np.ndarray]  # The vertex, the id and the weight of each member of a group.

LARGE = 20_000  # From this many vertices, Geometry Nodes read weights sooner than Python does.


def read_weights(obj: Object, names: dict[int, str], evaluated: Mesh | None = None) -> Members:
    """The members that have any weight in the groups `names[id]`, on the object's mesh or its `evaluated` one."""
    if not evaluated and len(obj.data.vertices) >= LARGE and names:
        return _read_with_nodes(obj.data, names)
    ids = np.full(len(obj.vertex_groups) + 1, MISSING, np.uint8)
    for label, name in names.items():
        ids[obj.vertex_groups[name].index] = label
    vertices = enumerate((evaluated or obj.data).vertices)
    members = [(row, item.group, item.weight) for row, vertex in vertices for item in vertex.groups]
    found = np.array(members, [("row", "i4"), ("group", "i4"), ("weight", "f4")])
    labels = ids.take(found["group"], mode="clip")
    ours = (labels != MISSING) & (found["weight"] > 0)
    return found["row"][ours], labels[ours], found["weight"][ours]


def clear_weights(obj: Object, names: Iterable[str], rows: np.ndarray) -> None:
    """Take these vertices out of these groups."""
    indices = rows.tolist()
    for name in names:
        obj.vertex_groups[name].remove(indices)


def empty_groups(obj: Object, names: dict[int, str]) -> None:
    """Take every member out of the groups `names[id]`."""
    rows, ids, _ = read_weights(obj, names)
    for label, name in names.items():
        clear_weights(obj, [name], rows[ids == label])


def add_weights(obj: Object, names: dict[int, str], weights: Weights, rows: np.ndarray | None = None) -> None:
    """Put the vertices `rows` (all if None), whose weights these are, in the groups `names[id]`."""
    keys = weights.ids.ravel().astype(np.uint16) << 8 | weights.levels.ravel()
    members = keys.argsort(kind="stable") // weights.ids.shape[1]
    members = members if rows is None else rows[members]
    counts = np.bincount(keys)
    ends = counts.cumsum()
    for key in np.flatnonzero(counts).tolist():
        label, level = divmod(key, 256)
        if label in names:
            indices = members[ends[key] - counts[key] : ends[key]].tolist()
            obj.vertex_groups[names[label]].add(indices, level / FULL, "REPLACE")


def _read_with_nodes(mesh: Mesh, names: dict[int, str]) -> Members:
    """Python has no bulk access to weights, so each group is copied into an attribute."""
    with node_chain(mesh) as chain:
        for label, name in names.items():
            inputs = {"Name": f"humanseg weight {label}", "Value": chain.attribute(name)}
            chain.then("GeometryNodeStoreNamedAttribute", inputs)
        evaluated, parts = chain.evaluate().data, []
        for label in names:
            weights = read_attribute(evaluated, f"humanseg weight {label}", "FLOAT")
            assert weights is not None
            rows = np.flatnonzero(weights > 0)
            parts.append((rows, np.full(len(rows), label, np.uint8), weights[rows]))
    rows, ids, weights = map(np.concatenate, zip(*parts))
    return rows, ids, weights
