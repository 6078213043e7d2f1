"""Reading BVH motion files, whatever their skeleton, as rotations of the template's bones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from bvh import Bvh
from scipy.spatial.transform import Rotation

from .makehuman import Y_UP


def _names(side: str) -> dict[str, tuple[str, ...]]:
    word, letter = {"l": "Left", "r": "Right"}[side], side.upper()
    return {
        f"upperarm_{side}": (f"upperarm01.{letter}", f"{word}Arm", f"{side}Shldr", f"{word}Shoulder"),
        f"lowerarm_{side}": (f"lowerarm01.{letter}", f"{word}ForeArm", f"{side}ForeArm", f"{word}Elbow"),
        f"hand_{side}": (f"wrist.{letter}", f"{word}Hand", f"{side}Hand", f"{word}Wrist"),
        f"thigh_{side}": (f"upperleg01.{letter}", f"{word}UpLeg", f"{side}Thigh", f"{word}Hip"),
        f"calf_{side}": (f"lowerleg01.{letter}", f"{word}Leg", f"{side}Shin", f"{word}Knee"),
        f"foot_{side}": (f"foot.{letter}", f"{word}Foot", f"{side}Foot", f"{word}Ankle"),
    }


# Our bone: what skeletons call it, first match first.
_SOURCES = {
    "pelvis": ("root", "Hips", "hip"),
    "spine_01": ("spine04", "LowerBack", "abdomen", "Chest"),
    "spine_03": ("spine01", "Spine1", "chest", "Chest"),
    "neck_01": ("neck02", "Neck", "neck"),
    "head": ("head", "Head"),
    **_names("l"),
    **_names("r"),
}


@dataclass
class Motion:
    """By bone, with Z up: the world rotation (frames, 3, 3) from the skeleton's rest, and the position (frames, 3)."""

    rotations: dict[str, np.ndarray]
    positions: dict[str, np.ndarray]
    rest: dict[str, np.ndarray]


def read_motion(path: Path) -> Motion:
    clip = Bvh(path.read_text("utf-8") + "\n")
    values = iter(np.array(clip.frames, float).T)
    rotations, positions, rest = {}, {}, {}
    for joint in clip.get_joints():
        channels = {name: next(values) for name in joint["CHANNELS"][1:]}
        turns = {name[0]: value for name, value in channels.items() if name.endswith("rotation")}
        local = Rotation.from_euler("".join(turns), np.column_stack(list(turns.values())), degrees=True).as_matrix()
        offset, name = np.array(joint["OFFSET"], float), joint.name
        if joint.parent is clip.root:
            rotations[name], positions[name], rest[name] = local, np.zeros((len(local), 3)), np.zeros(3)
        else:
            parent = joint.parent.name
            rotations[name] = rotations[parent] @ local
            positions[name], rest[name] = positions[parent] + rotations[parent] @ offset, rest[parent] + offset
    sources = {bone: next(name for name in names if name in rest) for bone, names in _SOURCES.items()}
    axes = Y_UP if np.abs(rest[sources["head"]]).argmax() == 1 else np.eye(3)
    return Motion(
        rotations={bone: axes.T @ rotations[name] @ axes for bone, name in sources.items()},
        positions={bone: positions[name] @ axes for bone, name in sources.items()},
        rest={bone: rest[name] @ axes for bone, name in sources.items()},
    )
