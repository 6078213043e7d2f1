"""A skeleton with one bone for each body region, and the weights that bind a surface to it."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .labels import BODY, JOINTS
from .mesh import lengths
from .weights import Weights, smooth_weights
from .welded import WeldedMesh


class Bone(NamedTuple):
    """`head` and `tail` are names in JOINTS, and `parent` is a region."""

    name: str
    parent: str | None
    head: str
    tail: str
    reach: float  # how far its weight fades on each side of its borders, in body heights


def _limbs(side: str, suffix: str) -> dict[str, Bone]:
    return {
        f"{side}_upper_arm": Bone(f"upper_arm{suffix}", "chest", f"{side}_shoulder", f"{side}_elbow", 0.04),
        f"{side}_forearm": Bone(f"forearm{suffix}", f"{side}_upper_arm", f"{side}_elbow", f"{side}_wrist", 0.025),
        f"{side}_hand": Bone(f"hand{suffix}", f"{side}_forearm", f"{side}_wrist", f"{side}_fingertip", 0.02),
        f"{side}_thigh": Bone(f"thigh{suffix}", "hips", f"{side}_hip", f"{side}_knee", 0.05),
        f"{side}_shin": Bone(f"shin{suffix}", f"{side}_thigh", f"{side}_knee", f"{side}_ankle", 0.035),
        f"{side}_foot": Bone(f"foot{suffix}", f"{side}_shin", f"{side}_ankle", f"{side}_toe", 0.025),
    }


BONES = {
    "hips": Bone("hips", None, "pelvis", "spine", 0.06),
    "abdomen": Bone("spine", "hips", "spine", "chest", 0.07),
    "chest": Bone("chest", "abdomen", "chest", "neck", 0.06),
    "neck": Bone("neck", "chest", "neck", "head", 0.025),
    "head": Bone("head", "neck", "head", "head_top", 0.02),
    **_limbs("left", ".L"),
    **_limbs("right", ".R"),
}  # By region, parents first.

# Regions that may share a vertex besides parent and child: a skirt spans both legs, and hair lies on the chest.
_NEIGHBOURS = (
    ("left_thigh", "right_thigh"), ("left_shin", "right_shin"), ("head", "chest"), ("chest", "hips"),
    ("abdomen", "left_thigh"), ("abdomen", "right_thigh"), ("neck", "left_upper_arm"), ("neck", "right_upper_arm"),
)  # fmt: skip


def bone_ends(joints: np.ndarray) -> dict[str, np.ndarray]:
    """The head and tail (2, 3) of each region's bone."""
    return {region: joints[[JOINTS.index(bone.head), JOINTS.index(bone.tail)]] for region, bone in BONES.items()}


def skeleton_height(joints: np.ndarray) -> float:
    """The height of the person if they stood up."""
    spans = {region: float(lengths(tail - head)) for region, (head, tail) in bone_ends(joints).items()}
    trunk = sum(spans[region] for region in ("hips", "abdomen", "chest", "neck", "head"))
    return trunk + sum(span for region, span in spans.items() if region.endswith(("thigh", "shin"))) / 2


def skin_weights(surface: WeldedMesh, regions: np.ndarray, joints: np.ndarray) -> Weights:
    """Weights by BODY id, for the vertices that `surface` was made from, which are in these `regions` (V,)."""
    reach, blends = np.zeros(256), np.zeros((256, 256), bool)
    for region, bone in BONES.items():
        reach[BODY.id(region)] = bone.reach * skeleton_height(joints)
    for one, other in (*_NEIGHBOURS, *((region, bone.parent) for region, bone in BONES.items() if bone.parent)):
        blends[BODY.id(one), BODY.id(other)] = True
    blends |= blends.T
    return smooth_weights(surface, _without_strays(surface, regions, blends), reach, blends)


def _without_strays(surface: WeldedMesh, regions: np.ndarray, blends: np.ndarray) -> np.ndarray:
    """A patch that only touches regions that it cannot be joined to, such as a bit of hand in the hair, would fly off
    when posed. It goes to the regions around it."""
    own, patch = regions[surface.kept], surface.patches(regions[surface.kept])
    corners = patch.take(surface.faces)
    corners = corners[(corners[:, 0] != corners[:, 1]) | (corners[:, 0] != corners[:, 2])]
    one, other, areas = corners.ravel(), np.roll(corners, 1, axis=1).ravel(), np.bincount(patch, surface.areas)
    region = np.zeros(len(areas), np.intp)
    region[patch] = own

    def components(links: np.ndarray | slice) -> np.ndarray:
        graph = sparse.coo_array((np.ones(len(one))[links], (one[links], other[links])), (len(areas), len(areas)))
        return connected_components(graph, directed=False)[1]

    limb, island = components(blends[region[one], region[other]]), components(slice(None))
    size, largest = np.bincount(limb, areas)[limb], np.zeros(len(areas))
    np.maximum.at(largest, island, size)
    sound = (size == largest[island]) | (areas > np.bincount(region, areas)[region] / 3)
    known = np.isin(limb, limb[sound])[patch]
    return regions if known.all() else own[surface.nearest_along(known)[0]][surface.welded]
