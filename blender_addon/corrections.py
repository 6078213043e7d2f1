"""Carrying the artist's corrections over to new labels."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object

from ..core.labels import MISSING
from .label_reader import read_object
from .label_record import Layer, kind_of, stored_layers
from .scene_mesh import SceneMesh


def keep_corrections(objects: Sequence[Object], mesh: SceneMesh, layers: Sequence[Layer]) -> tuple[int, str]:
    """Put corrected vertices into the new `layers`, by part name. In Object Mode.

    Returns how many were kept, and what writing the layers would lose, in words, or "".
    """
    new = {kind_of(layer.label_set): layer for layer in layers}
    kept, lost, painted = 0, 0, False
    for obj, rows in zip(objects, mesh.slices):
        for kind, stored in stored_layers(obj).items():
            reading = read_object(obj, stored)
            painted |= reading.painted
            corrected = np.flatnonzero(reading.layer.corrected)
            table = np.full(256, MISSING, np.uint8)
            for label, name in enumerate(stored.label_set.names):
                if kind in new and name in new[kind].label_set.names:
                    table[label] = new[kind].label_set.id(name)
            labels = table[reading.layer.labels[corrected]]
            fits = labels != MISSING
            if fits.any():
                new[kind].take(rows).correct(corrected[fits], labels[fits])
            kept, lost = kept + int(fits.sum()), lost + int((~fits).sum())
    losses = [f"your corrections to {lost:,} vertices"] * bool(lost) + ["the weights that you painted"] * painted
    return kept, " and ".join(losses)
