"""Reading labels back from objects, whatever Blender's own tools have done to the attribute and the groups since."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import Mesh, Object

from ..core.borders import nearest_known
from ..core.errors import HumansegError
from ..core.labels import MISSING
from .label_record import SEALS, Kind, Layer, StoredLayer, label_sets, own_groups, stored_layers
from .mesh_data import read_attribute
from .scene_mesh import corner_vertices, positions, triangle_corners
from .vertex_groups import read_weights

_WHOLE = 0.999


@dataclass
class Reading:
    """One mesh's layer, and how its stored form has drifted."""

    layer: Layer
    stale: np.ndarray  # (V,) bool: vertices whose weights no longer say what their label does
    painted: bool  # whether the groups have weights that no label accounts for


def read_layer(objects: Sequence[Object], kind: Kind) -> Layer:
    """The layer on the vertices of each object in turn, with MISSING on objects that lack it."""
    labels = label_sets(objects).get(kind)
    if labels is None:
        raise HumansegError("the selection has no labels yet: press Segment Human first")
    parts = []
    for obj in objects:
        stored = stored_layers(obj).get(kind)
        parts.append(read_object(obj, stored).layer if stored else Layer.blank(labels, len(obj.data.vertices)))
    return Layer.join(parts)


def read_object(obj: Object, stored: StoredLayer, evaluated: Mesh | None = None) -> Reading:
    """The layer of the object's mesh, or of its `evaluated` mesh.

    A vertex's label is the attribute's, unless another part's group has taken the vertex over. Where Blender has
    averaged labels, as Subdivide does, it is the heaviest group's, or else the nearest intact label.
    """
    mesh = evaluated or obj.data
    layer, intact, stale = _read_attributes(mesh, stored)
    known, painted = intact.copy(), False
    if groups := own_groups(obj, stored):
        rows, ids, weights = read_weights(obj, groups, evaluated)
        count, own = len(intact), ids == layer.labels[rows]
        own_weight = np.bincount(rows[own], weights[own], count)
        rivals = np.flatnonzero(~own | ~intact[rows])
        rivals = rivals[np.lexsort((ids[rivals], weights[rivals]))]  # The heaviest is written last, so it stays.
        rival, rival_weight = np.zeros(count, np.uint8), np.zeros(count)
        rival[rows[rivals]], rival_weight[rows[rivals]] = ids[rivals], weights[rivals]

        grouped = np.isin(layer.labels, list(groups))
        assigned = intact & ~stale & ((rival_weight >= _WHOLE) | grouped & (rival_weight > own_weight))
        layer.correct(assigned, rival[assigned])
        made = ~intact & (rival_weight > 0)
        layer.labels[made], known[made] = rival[made], True
        stale |= assigned & (rival_weight >= _WHOLE) | ~intact & (~made | (stored.weights == "HARD"))
        painted = bool((np.abs(np.bincount(rows, weights, count) - 1) > 0.01)[intact & grouped & ~stale].any())
    if not known.any():
        return Reading(Layer.blank(stored.label_set, len(known)), ~known, painted)
    if not known.all():
        nearest = nearest_known(positions(mesh), corner_vertices(mesh).take(triangle_corners(mesh)), known)
        layer.labels = layer.labels[nearest]
    return Reading(layer, stale, painted)


def _read_attributes(mesh: Mesh, stored: StoredLayer) -> tuple[Layer, np.ndarray, np.ndarray]:
    """The layer as the attributes have it, where its labels are intact, and where the artist set the attribute."""
    labels, count, names = stored.label_set, len(mesh.vertices), stored.attributes
    values = read_attribute(mesh, names["label"], "INT")
    if values is None:
        return Layer.blank(labels, count), np.zeros(count, bool), np.zeros(count, bool)
    layer = Layer.fresh(labels, values, read_attribute(mesh, names["confidence"], "FLOAT"))
    valid = [*range(len(labels)), MISSING]
    named = np.isin(values, valid)
    seals = read_attribute(mesh, names["seal"], "INT")
    if seals is None:  # Exporters leave hidden attributes out.
        return layer, named, np.zeros(count, bool)
    codes = np.full(SEALS.max() + 2, -1, np.int16)
    codes[SEALS[valid]] = 2 * np.array(valid)[:, None] + (0, 1)
    codes = codes.take(seals, mode="clip")
    intact = codes >= 0
    layer.labels, layer.corrected = (codes >> 1).astype(np.uint8), intact & (codes & 1 == 1)
    edited = intact & named & (values != layer.labels)
    layer.correct(edited, values[edited])
    return layer, intact, edited
