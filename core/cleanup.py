"""The default clean-up: patches that are too small for how sure they are take the labels around them."""

import numpy as np

from .labels import LabelSet
from .welded import WeldedMesh

# Shares of the seen surface. On an adult, 0.0001 is about 2 square centimetres.
SPECK = 0.0001  # A patch smaller than this goes, however sure.
DOUBT = 0.02  # To that is added this, times the square of the share of votes that disagree.
STRAY = 0.001  # A patch smaller than this also goes if it is under a fiftieth of its label's largest.
_SMALL_PARTS = ("lip", "teeth", "tongue", "sunglasses", "glasses")


def clean(surface: WeldedMesh, classes: np.ndarray, confidence: np.ndarray, labels: LabelSet) -> np.ndarray:
    """`classes` (W,) without specks. Points with `confidence` 0 were not seen, and add nothing to a patch.

    It measures area along the surface, so it does the same at any resolution, and it keeps every large patch: two
    gloves, or the skin on both sides of a strap. A speck that is a whole island, such as a button, stays.
    """
    patch = surface.patches(classes)
    seen = surface.areas * (confidence > 0)
    seen /= seen.sum() or 1
    area = np.bincount(patch, seen)
    doubt = 1 - np.bincount(patch, seen * confidence) / np.maximum(area, 1e-30)
    label = np.zeros(len(area), np.uint8)
    label[patch] = classes
    largest = np.zeros(len(labels))
    np.maximum.at(largest, label, area)
    scale = np.array([0.02 if name in _SMALL_PARTS else 1 for name in labels.names])[label]
    kept = area >= np.maximum((SPECK + DOUBT * doubt**2) * scale, np.minimum(STRAY, largest[label] / 50))
    return classes[surface.nearest_along(kept[patch])[0]]
