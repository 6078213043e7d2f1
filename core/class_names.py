"""Mapping a teacher's classes to a label set by their names."""

import re
from collections.abc import Sequence

import numpy as np

from .errors import HumansegError
from .labels import FINE, LabelSet

# The fine classes, less their side.
_UNSIDED = [name.removeprefix("left_").removeprefix("right_") for name in FINE.names]
PARTS = tuple(dict.fromkeys(_UNSIDED))
PART_OF_FINE = np.array([PARTS.index(name) for name in _UNSIDED] + [0] * (256 - len(FINE)), np.uint8)  # MISSING too

_OTHER_NAMES = {
    "background": "bg unlabeled unlabelled",
    "accessory": "apparel bag belt jewelry jewellery tie",
    "hat": "cap headwear",
    "glasses": "sunglasses eyeglass eyeglasses",
    "face": "faceneck head",
    "lip": "lips upperlip lowerlip",
    "teeth": "upperteeth lowerteeth",
    "torso": "torsoskin",
    "top": "upperclothing upperclothes shirt tshirt",
    "dress": "jumpsuit jumpsuits",
    "coat": "jacket",
    "pants": "lowerclothing lowerclothes trousers shorts",
    "arm": "arms upperarm lowerarm forearm",
    "hand": "hands",
    "glove": "gloves",
    "leg": "legs upperleg lowerleg",
    "foot": "feet",
    "sock": "socks",
    "shoe": "shoes",
}
_PART_OF = {name: part for part in PARTS for name in (part, *_OTHER_NAMES.get(part, "").split())}


def class_mapping(names: Sequence[str], labels: LabelSet) -> np.ndarray:
    """(len(names), C) float32 whose rows sum to 1. A class with no side gives half to the left and half to the right.

    Case, spaces and punctuation do not matter: `Left-arm`, `left_arm` and `LeftArm` are one name.
    """
    mapping = np.zeros((len(names), len(labels)), np.float32)
    for row, name in zip(mapping, names):
        plain = re.sub("[^a-z]", "", name.lower())
        side = next((side for side in ("left", "right") if plain.startswith(side)), "")
        part = _PART_OF.get(plain.removeprefix(side))
        if part is None:
            raise HumansegError(f"the teacher's class {name!r} is unknown: rename it to one of {', '.join(PARTS)}")
        fine = [part] if part in FINE.names else [f"{one}_{part}" for one in ([side] if side else ["left", "right"])]
        np.add.at(row, labels.from_fine[[FINE.id(one) for one in fine]], 1 / len(fine))
    return mapping
