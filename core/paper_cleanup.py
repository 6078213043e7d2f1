"""The paper's clean-up with its own constants: DBSCAN for each label, and its authors' rules for each label set."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import DBSCAN

from .labels import CIHP, LabelSet
from .mesh import lengths
from .neighbours import kd_tree
from .voting import fill
from .welded import WeldedMesh, nearest_vertices

EPS = 0.03
MIN_SAMPLES = 100
NEIGHBOURS = 40
_PIXEL = 2 * 2.6 * np.tan(np.radians(22.5)) / 2000  # of the authors' images, on the unit sphere
_RARE = ("hat", "gloves", "sunglasses", "dress", "pants", "torso_skin", "scarf", "skirt",
         "left_arm", "right_arm", "left_leg", "right_leg")  # fmt: skip


def paper_clean(surface: WeldedMesh, classes: np.ndarray, labels: LabelSet, shown: Sequence[np.ndarray]) -> np.ndarray:
    """Fill and clean voted `classes` (W,), in which 0 is unseen. `shown` is `Ballot.shown`."""
    points = surface.points - surface.points.mean(axis=0, dtype=np.float64)
    radius = lengths(points).max()
    points /= radius
    classes = classes.copy()
    if labels == CIHP:
        _merge_garments(classes, np.array(shown) / (radius * _PIXEL) ** 2)
    else:
        for side in ("left", "right"):
            leg = classes == labels.id(f"{side}_leg")
            if leg.sum() < 1500:
                classes[leg] = labels.id(f"{side}_foot")
    classes = dbscan_clean(points, fill(surface, classes, along_surface=False))
    if labels == CIHP:
        for name in _RARE:
            if 0 < (rare := classes == CIHP.id(name)).sum() < 500:
                _dissolve(points, classes, np.flatnonzero(rare))
        _socks_to_shoes(points, classes)
    return classes


def dbscan_clean(points: np.ndarray, classes: np.ndarray, eps: float = EPS, least: int = MIN_SAMPLES) -> np.ndarray:
    """Keep each label's largest cluster, in ascending order of label. Its other clusters, then its noise, dissolve."""
    classes = classes.copy()
    for label in np.unique(classes):
        members = np.flatnonzero(classes == label)
        if len(members) <= least:
            continue
        clusters = DBSCAN(eps=eps, min_samples=least).fit_predict(points[members])
        if clusters.max() >= 0:
            largest = np.bincount(clusters[clusters >= 0]).argmax()
            for cluster in (*range(clusters.max() + 1), -1):
                if cluster != largest:
                    _dissolve(points, classes, members[clusters == cluster])
    return classes


def _dissolve(points: np.ndarray, classes: np.ndarray, members: np.ndarray) -> None:
    """Each member takes the commonest label of its nearest points outside the set, the lowest in a tie."""
    others = np.delete(np.arange(len(points)), members)
    if len(members) and len(others):
        tree = kd_tree(points[others])
        near = classes[others[tree.query(points[members], range(1, min(NEIGHBOURS, len(others)) + 1))[1]]]
        classes[members] = np.argmax([(near == label).sum(axis=1) for label in range(near.max() + 1)], axis=0)


def _merge_garments(classes: np.ndarray, pixels: np.ndarray) -> None:
    def rename(new: str, *old: str) -> None:
        classes[np.isin(classes, [CIHP.id(name) for name in old])] = CIHP.id(new)

    rename("upper_clothes", "coat")
    for side in ("left", "right"):
        leg = pixels[:, CIHP.id(f"{side}_leg")]
        if leg.any() and leg[leg > 0].mean() < 5500:
            rename(f"{side}_shoe", f"{side}_leg")
    dress, skirt, *rest = ((classes == CIHP.id(name)).sum() for name in ("dress", "skirt", "upper_clothes", "pants"))
    total = dress + skirt + sum(rest)
    if dress > 0.25 * total:
        rename("dress", "upper_clothes", "pants", "skirt")
    elif skirt > max(0.2 * total, dress):
        rename("skirt", "pants", "dress")


def _socks_to_shoes(points: np.ndarray, classes: np.ndarray) -> None:
    left, right = ([CIHP.id(f"{side}_{part}") for part in ("shoe", "leg")] for side in ("left", "right"))
    socks, sided = classes == CIHP.id("socks"), np.flatnonzero(np.isin(classes, left + right))
    if socks.any() and len(sided):
        nearest = classes[sided[nearest_vertices(points[sided], points[socks])]]
        classes[socks] = np.where(np.isin(nearest, left), left[0], right[0])
