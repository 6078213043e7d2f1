"""Poses: motion capture, T and A poses, the ways that people stand for a scanner, and random ones."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.labels import JOINTS
from ...core.mesh import lengths, unit
from ...core.rotation import nearest_rotation, rotation_between
from .assets import Assets
from .bodies import bone_affines
from .motions import Motion
from .shapes import choose
from .template import FINGERS, Template

_LIMBS = {"upperarm": "lowerarm", "lowerarm": "hand", "thigh": "calf", "calf": "foot"}
_SIGNS = {"l": 1, "r": -1}


def _turn(axis: np.ndarray | tuple[float, ...], degrees: float) -> np.ndarray:
    return Rotation.from_rotvec(unit(np.asarray(axis, float)) * degrees, degrees=True).as_matrix()


def _direction(out: float, forward: float, sign: int) -> np.ndarray:
    """Straight down, swung that many degrees sideways and forward."""
    out, forward = np.radians([out, forward])
    return np.array([sign * np.sin(out) * np.cos(forward), -np.sin(forward), -np.cos(out) * np.cos(forward)])


class _Pose:
    """World rotations from the rest pose. A bone that has none follows its parent."""

    def __init__(self, rng: np.random.Generator, template: Template, base: np.ndarray) -> None:
        self.rng, self.template, self.base = rng, template, base
        self.ends = template.bone_ends(base)
        self.rotations = {"pelvis": np.eye(3)}

    def rotation(self, bone: str) -> np.ndarray:
        return self.rotations[bone] if bone in self.rotations else self.rotation(self.template.parents[bone])

    def vector(self, bone: str) -> np.ndarray:
        return self.ends[bone][1] - self.ends[bone][0]

    def bend(self, bone: str, rotation: np.ndarray) -> None:
        """Turn a bone about axes given in the rest pose."""
        self.rotations[bone] = self.rotation(bone) @ rotation

    def shake(self, bone: str, degrees: float | tuple[float, float, float]) -> None:
        self.bend(bone, Rotation.from_rotvec(self.rng.normal(0, degrees, 3), degrees=True).as_matrix())

    def aim(self, bone: str, direction: np.ndarray) -> None:
        current = self.rotation(bone)
        self.rotations[bone] = rotation_between(current @ self.vector(bone), direction) @ current

    def follow(self, motion: Motion, frame: int) -> None:
        for bone in motion.rotations:
            self.rotations[bone] = motion.rotations[bone][frame]
        for side in _SIGNS:
            for limb in (("upperarm", "lowerarm", "hand"), ("thigh", "calf", "foot")):
                to_their_rest = np.eye(3)
                for part in limb:
                    bone = f"{part}_{side}"
                    if part in _LIMBS:
                        child = f"{_LIMBS[part]}_{side}"
                        theirs = motion.rest[child] - motion.rest[bone]
                        to_their_rest = rotation_between(to_their_rest @ self.vector(bone), theirs) @ to_their_rest
                    self.bend(bone, to_their_rest)
                    if part in _LIMBS:
                        self.aim(bone, motion.positions[child][frame] - motion.positions[bone][frame])

    def reach(self, side: str, target: np.ndarray, elbow_toward: np.ndarray) -> None:
        """Put a wrist at a point of the rest pose's trunk."""
        upper, lower = (lengths(self.vector(f"{part}_{side}")) for part in ("upperarm", "lowerarm"))
        span = target - self.ends[f"upperarm_{side}"][0]
        distance = np.clip(lengths(span), abs(upper - lower) + 0.01, upper + lower - 0.001)
        along, axis = (upper**2 - lower**2 + distance**2) / (2 * distance), unit(span)
        elbow = axis * along + unit(elbow_toward - axis * (elbow_toward @ axis)) * np.sqrt(upper**2 - along**2)
        self.aim(f"upperarm_{side}", self.rotation("spine_02") @ elbow)
        self.aim(f"lowerarm_{side}", self.rotation("spine_02") @ (axis * distance - elbow))

    def place_arm(self, side: str, kind: str, rng: np.random.Generator, clearance: float) -> None:
        sign, between = _SIGNS[side], rng.uniform
        if kind in ("down", "a", "t", "free"):
            out = {"down": between(6, 20) + clearance, "a": between(25, 60), "t": between(80, 95)}.get(kind)
            forward, bend = between(-10, 12), between(0, 8 if kind == "t" else 35)
            if out is None:
                out, forward, bend = between(10, 165), between(-25, 85), between(0, 130)
            self.bend(f"clavicle_{side}", _turn((0, -sign, 0), (out - 40) * 0.15))
            self.aim(f"upperarm_{side}", self.rotation("spine_03") @ _direction(out, forward, sign))
            straight = rotation_between(self.vector(f"lowerarm_{side}"), self.vector(f"upperarm_{side}"))
            hinge = np.cross(self.vector(f"upperarm_{side}"), self.vector(f"lowerarm_{side}"))
            if kind == "free":
                self.bend(f"upperarm_{side}", _turn(self.vector(f"upperarm_{side}"), between(-50, 50)))
            self.bend(f"lowerarm_{side}", _turn(hinge, bend) @ straight)
            return
        # A spot on the neutral figure, the wrist's offset from it, and where the elbow points; all for the left.
        spot, offset, elbow = {
            "hip": ((0.16, 0, 0.13), (0.05, between(-0.03, 0.05), 0.03), (1, 0.4, 0)),
            "pocket": ((0.14, -0.07, 0.04), (0.015, -0.01, 0.03), (0.6, 1, 0)),
            "crossed": ((-0.07, -0.14, 0.3), (0, -0.06, 0.025 * sign), (1, -0.5, -1)),
            "front": ((0.05, -0.12, between(0.05, 0.35)), (0.02, -between(0.05, 0.2), 0), (1, 0.3, -0.7)),
            "behind": ((0.05, 0.1, 0.1), (0.02, 0.05, 0), (1, 0.6, 0)),
            "head": ((0.06, -0.06, between(0.6, 0.8)), (0.06, -0.05, -0.05), (1, -0.6, -0.5)),
        }[kind]
        mirror = np.array([sign, 1, 1])
        trunk = np.flatnonzero(self.template.arms[self.template.nearest_skin] < 0.1)
        nearest = self.template.nearest_skin[trunk[lengths(self.template.vertices[trunk] - spot * mirror).argmin()]]
        self.reach(side, self.base[nearest] + offset * mirror + rng.normal(0, 0.012, 3), mirror * elbow)

    def place_legs(self, kind: str, liveliness: float) -> None:
        rng = self.rng
        spread, step, relaxed = rng.uniform(-2, 10), rng.normal(0, 9) * liveliness, rng.choice(["l", "r", ""])
        sit = rng.uniform(45, 110), rng.uniform(60, 130)
        for side, sign in _SIGNS.items():
            out, forward, knee = spread + rng.normal(0, 3) * liveliness, sign * step, rng.uniform(0, 7)
            if kind == "sit":
                out, forward, knee = out + rng.uniform(0, 15), sit[0] + rng.normal(0, 6), sit[1] + rng.normal(0, 12)
            elif kind == "free":
                out, forward, knee = rng.uniform(-5, 40), rng.uniform(-30, 85), rng.uniform(0, 110)
            elif side == relaxed:
                bend = rng.uniform(0, 35) * liveliness
                forward, knee = forward + bend / 2, knee + bend
            swing = _turn((0, -sign, 0), out) @ _turn((0, 0, sign), rng.normal(3, 8))
            self.aim(f"thigh_{side}", _direction(0, 2, sign))
            self.aim(f"calf_{side}", _direction(0, 0, sign))
            self.rotations[f"thigh_{side}"] = swing @ _turn((-1, 0, 0), forward) @ self.rotation(f"thigh_{side}")
            self.rotations[f"calf_{side}"] = swing @ _turn((-1, 0, 0), forward - knee) @ self.rotation(f"calf_{side}")
            if kind == "stand":
                self.rotations[f"foot_{side}"] = _turn((0, 0, sign), rng.normal(6, 8))

    def curl_fingers(self, side: str, degrees: float) -> None:
        knuckles = (self.ends[f"index_01_{side}"][0] - self.ends[f"pinky_01_{side}"][0]) * -_SIGNS[side]
        for finger in FINGERS:
            curl = _turn(knuckles, degrees + self.rng.normal(0, 5))
            for joint in ("01", "02", "03"):
                self.bend(f"{finger}_{joint}_{side}", curl)


def random_pose(rng: np.random.Generator, assets: Assets, base: np.ndarray, held_out: bool, heavy: bool) -> np.ndarray:
    """(base vertices, 12) the flat 3x4 matrix that poses each vertex."""
    template = assets.template
    pose = _Pose(rng, template, base)
    motions = assets.motion_files(held_out)
    kind = choose(rng, motion=32 * bool(motions), stand=38, rig=18, sit=4, free=8)
    if kind == "motion":
        motion = assets.motion(motions[rng.integers(len(motions))])
        pose.follow(motion, int(rng.integers(len(motion.rotations["pelvis"]))))
    else:
        liveliness = {"rig": 0.1, "free": 2.0}.get(kind, rng.uniform(0.2, 1.2))
        pose.shake("pelvis", 3 * liveliness)
        if kind in ("sit", "free"):
            pose.bend("spine_01", _turn((1, 0, 0), rng.uniform(-5, 35)))
        for bone in ("spine_01", "spine_02", "spine_03", "neck_01"):
            pose.shake(bone, 3 * liveliness)
        pose.shake("head", (7 * liveliness, 5 * liveliness, 14 * liveliness))
        pose.place_legs(kind if kind in ("sit", "free") else "stand", liveliness)
        alike, seed = kind == "rig" or rng.random() < 0.55, int(rng.integers(2**32))
        for side in _SIGNS:
            arm_rng = np.random.default_rng(seed) if alike else rng
            arm = choose(arm_rng, down=38, a=8, free=18, hip=10, pocket=6, crossed=6, front=8, behind=3, head=3)
            arm = {"rig": choose(arm_rng, a=3, t=2), "free": "free"}.get(kind, arm)
            pose.place_arm(side, arm, arm_rng, 8 * heavy)
            pose.bend(f"lowerarm_{side}", _turn(pose.vector(f"lowerarm_{side}"), rng.normal(0, 20)))
            pose.shake(f"hand_{side}", 10 * liveliness)
    for side in _SIGNS:
        pose.curl_fingers(side, rng.uniform(-12, 15) if rng.random() < 0.65 else rng.uniform(15, 70))
    return template.weights @ bone_affines(template, pose.ends, {bone: pose.rotation(bone) for bone in template.bones})


def body_frame(joints: np.ndarray) -> np.ndarray:
    """The rotation that stands a posed body upright: the trunk's, with the legs as far as they are in line with it."""
    at = dict(zip(JOINTS, joints))
    up, legs = at["neck"] - at["pelvis"], at["pelvis"] - (at["left_ankle"] + at["right_ankle"]) / 2
    up = unit(up + legs * np.clip((unit(up) @ unit(legs) - 0.7) / 0.25, 0, 1))
    left = unit(at["left_shoulder"] - at["right_shoulder"]) + unit(at["left_hip"] - at["right_hip"])
    return nearest_rotation(np.stack([0.1 * left, np.cross(up, left), up]))
