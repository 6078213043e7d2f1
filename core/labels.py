"""The label sets, and the fine classes that the network predicts and the paper's three sets merge."""

import colorsys
import zlib
from dataclasses import dataclass

import numpy as np

from .errors import HumansegError

MISSING = 255


def _sided(*parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for side in ("left", "right") for part in parts)


# Fine class: its name in sapiens_v1, sapiens_v2 and cihp. "{}" stands for the side.
_MERGES = {
    "accessory": ("apparel", "apparel", "background"),
    "hat": ("apparel", "apparel", "hat"),
    "glasses": ("apparel", "apparel", "sunglasses"),
    "scarf": ("apparel", "apparel", "scarf"),
    "hair": ("hair", "hair", "hair"),
    "face": ("face_neck", "face_neck", "face"),
    "neck": ("face_neck", "face_neck", "torso_skin"),
    "lip": ("face_neck", "lip", "face"),
    "teeth": ("face_neck", "teeth", "face"),
    "tongue": ("face_neck", "tongue", "face"),
    "torso": ("torso", "torso", "torso_skin"),
    "top": ("upper_clothing", "upper_clothing", "upper_clothes"),
    "dress": ("upper_clothing", "upper_clothing", "dress"),
    "coat": ("upper_clothing", "upper_clothing", "coat"),
    "pants": ("lower_clothing", "lower_clothing", "pants"),
    "skirt": ("lower_clothing", "lower_clothing", "skirt"),
    "{}_arm": ("{}_arm", "{}_arm", "{}_arm"),
    "{}_hand": ("{}_hand", "{}_hand", "{}_arm"),
    "{}_glove": ("{}_hand", "{}_hand", "gloves"),
    "{}_leg": ("{}_leg", "{}_leg", "{}_leg"),
    "{}_foot": ("{}_foot", "{}_foot", "{}_leg"),
    "{}_sock": ("{}_foot", "{}_foot", "socks"),
    "{}_shoe": ("{}_foot", "{}_foot", "{}_shoe"),
}
_FINE_MERGES = {
    fine.format(side): dict(zip(("sapiens_v1", "sapiens_v2", "cihp"), (name.format(side) for name in merged)))
    for fine, merged in _MERGES.items()
    for side in ("left", "right")
}

_COLOURS = {
    "background": "808080", "apparel": "f5e63c", "face_neck": "ffb08c", "hair": "6b3e1e", "torso": "e6558c",
    "upper_clothing": "2f78dc", "lower_clothing": "2ea05a", "lip": "d01030", "teeth": "ffffff", "tongue": "8c1450",
    "left_arm": "ff7f1e", "right_arm": "9a5ce6", "left_hand": "dc2828", "right_hand": "50dcdc",
    "left_leg": "b4dc3c", "right_leg": "f096f0", "left_foot": "a07800", "right_foot": "1e2d8c",
    "hat": "f5e63c", "gloves": "dc2828", "sunglasses": "202020", "upper_clothes": "2f78dc", "dress": "50dcdc",
    "coat": "14646e", "socks": "e6e6e6", "pants": "2ea05a", "torso_skin": "e6558c", "scarf": "8c1450",
    "skirt": "96f0b4", "face": "ffb08c", "left_shoe": "a07800", "right_shoe": "1e2d8c",
    "head": "ffb08c", "neck": "6b3e1e", "chest": "2f78dc", "abdomen": "e6558c", "hips": "2ea05a",
    "left_upper_arm": "ff7f1e", "right_upper_arm": "9a5ce6", "left_forearm": "f5e63c", "right_forearm": "14646e",
    "left_thigh": "b4dc3c", "right_thigh": "f096f0", "left_shin": "96f0b4", "right_shin": "8c1450",
}  # fmt: skip


def other_side(name: str) -> str:
    """The name with left and right swapped."""
    side, _, part = name.partition("_")
    return {"left": f"right_{part}", "right": f"left_{part}"}.get(side, name)


def colour(name: str) -> tuple[int, ...]:
    """The sRGB colour of a part, 0..255. It depends on the name alone, so a part looks the same in every set."""
    if name in _COLOURS:
        return tuple(bytes.fromhex(_COLOURS[name]))
    return tuple(round(255 * value) for value in colorsys.hsv_to_rgb(zlib.crc32(name.encode()) / 2**32, 0.7, 0.9))


@dataclass(frozen=True)
class LabelSet:
    """Class names in id order. Id 0 is `background`, which no vertex is given."""

    name: str
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.names)

    def id(self, name: str) -> int:
        return self.names.index(name)

    @property
    def mirror(self) -> np.ndarray:
        """(C,) the id of each class on the other side of the body."""
        return np.array([self.id(other_side(name)) for name in self.names], np.uint8)

    @property
    def colours(self) -> np.ndarray:
        """(256, 3) uint8 sRGB by id. Ids outside the set, `MISSING` among them, look like the background."""
        return np.array([colour(name) for name in self.names + ("background",) * (256 - len(self))], np.uint8)

    @property
    def from_fine(self) -> np.ndarray:
        """(len(FINE),) the id in this set of each fine class. Not for `body`, which is no merge of them."""
        if self.name == "fine":
            return np.arange(len(self), dtype=np.uint8)
        return np.array([0] + [self.id(merged[self.name]) for merged in _FINE_MERGES.values()], np.uint8)

    @property
    def merge_matrix(self) -> np.ndarray:
        """(len(FINE), C) float32: fine probabilities times this are probabilities in this set."""
        return np.eye(len(self), dtype=np.float32)[self.from_fine]

    def merge(self, fine: np.ndarray) -> np.ndarray:
        """Fine ids as ids in this set. `MISSING` stays missing."""
        return np.pad(self.from_fine, (0, 256 - len(FINE)), constant_values=MISSING)[fine]

    def group_name(self, label: int) -> str:
        """The vertex group of a class: `Seg.FaceNeck`, `Seg.Arm.L`, `Body.UpperArm.R`."""
        words = self.names[label].split("_")
        side = {"left": ".L", "right": ".R"}.get(words[0], "")
        part = "".join(word.title() for word in words[bool(side) :])
        return f"{'Body' if self.name == 'body' else 'Seg'}.{part}{side}"


FINE = LabelSet("fine", ("background", *_FINE_MERGES))
SAPIENS_V1 = LabelSet(
    "sapiens_v1",
    ("background", "apparel", "face_neck", "hair", "left_foot", "left_hand", "left_arm", "left_leg", "lower_clothing",
     "right_foot", "right_hand", "right_arm", "right_leg", "torso", "upper_clothing"),
)  # fmt: skip
SAPIENS_V2 = LabelSet("sapiens_v2", (*SAPIENS_V1.names, "lip", "teeth", "tongue"))
CIHP = LabelSet(
    "cihp",
    ("background", "hat", "hair", "gloves", "sunglasses", "upper_clothes", "dress", "coat", "socks", "pants",
     "torso_skin", "scarf", "skirt", "face", "left_arm", "right_arm", "left_leg", "right_leg", "left_shoe",
     "right_shoe"),
)  # fmt: skip
BODY = LabelSet(
    "body",
    ("background", "head", "neck", "chest", "abdomen", "hips",
     *_sided("upper_arm", "forearm", "hand", "thigh", "shin", "foot")),
)  # fmt: skip
LABEL_SETS = {labels.name: labels for labels in (SAPIENS_V1, SAPIENS_V2, CIHP, BODY)}

_SKIN = {
    "head": "face", "neck": "neck", "chest": "torso", "abdomen": "torso", "hips": "torso", "upper_arm": "arm",
    "forearm": "arm", "thigh": "leg", "shin": "leg",
}  # fmt: skip
# By id in BODY: the fine class of that region's bare skin.
SKIN_OF_REGION = np.array(
    [FINE.id(next((n.replace(part, skin) for part, skin in _SKIN.items() if part in n), n)) for n in BODY.names]
)

# `spine` is where the abdomen starts and `chest` where the chest does; `neck` and `head` are the bases of those parts.
JOINTS = (
    "pelvis", "spine", "chest", "neck", "head", "head_top",
    *_sided("shoulder", "elbow", "wrist", "fingertip", "hip", "knee", "ankle", "toe"),
)  # fmt: skip
MIRRORED_JOINTS = [JOINTS.index(other_side(name)) for name in JOINTS]


def label_set(name: str) -> LabelSet:
    """The label set of that name."""
    if name not in LABEL_SETS:
        raise HumansegError(f"unknown label set {name!r}: choose from {', '.join(LABEL_SETS)}")
    return LABEL_SETS[name]
