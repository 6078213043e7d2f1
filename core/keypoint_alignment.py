"""The paper's alignment: the longest axis goes up, then a pose estimator's keypoints correct what is left."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from .errors import HumansegError
from .rotation import principal_axes, rotation_between

ROUNDS = 10
# COCO's keypoints. Each pair is the person's left, then their right.
NOSE, EYES, EARS, SHOULDERS, HIPS = 0, [1, 2], [3, 4], [5, 6], [11, 12]

# With no person in sight, these go through upside down and both ways of lying, then turn to another side.
_SEARCH: tuple[tuple[str, float], ...] = (("y", 180), ("y", 90), ("y", 180), ("z", 90))


def align_by_keypoints(
    points: np.ndarray, detect: Callable[[np.ndarray], np.ndarray | None], rounds: int = ROUNDS
) -> np.ndarray:
    """The rotation that stands `points` upright, after at most `rounds` detections. It is never a reflection.

    `detect(rotation)` looks at `points @ rotation.T` from the front, and returns COCO's keypoints (17, 3) as x, y
    (down) and confidence, or None if it sees nobody. If the rounds run out, the most frontal view wins.
    """
    rotation = rotation_between(principal_axes(points)[2], np.array([0.0, 0, 1]))
    seen: list[tuple[tuple[bool, float], np.ndarray]] = []
    ears_before, misses = None, 0
    for _ in range(rounds):
        keypoints = detect(rotation)
        if keypoints is None:
            axis, degrees = _SEARCH[misses % len(_SEARCH)]
            misses += 1
        else:
            axis, degrees = correction(keypoints)
            ears = keypoints[EARS, 2]
            facing = axis == "z" and degrees != 180
            if not degrees or (facing and ears_before is not None and (ears - ears_before > 0.4).all()):
                return rotation
            seen.append(((axis == "z", keypoints[NOSE, 2] + keypoints[EYES, 2].min() + ears.min()), rotation))
            ears_before = ears
        rotation = Rotation.from_euler(axis, degrees, degrees=True).as_matrix() @ rotation
    if not seen:
        raise HumansegError(f"the pose estimator saw no person in {rounds} views: try --align geometric")
    return max(seen, key=lambda view: view[0])[1]


def correction(keypoints: np.ndarray) -> tuple[str, float]:
    """The axis and degrees that the first failed criterion asks for, or 0 degrees. The camera looks along +Y."""
    right, down = keypoints[SHOULDERS, :2].mean(axis=0) - keypoints[HIPS, :2].mean(axis=0)
    if abs(right) > abs(down):
        return "y", -90 * np.sign(right)
    if down > 0:
        return "y", 180
    if keypoints[NOSE, 2] <= 0.3:
        return "z", 180
    eyes, ears = (np.subtract(*keypoints[pair, 2]) for pair in (EYES, EARS))
    if abs(eyes) > 0.3:
        return "z", 45 * np.sign(ears or eyes)
    return "z", 22.5 * np.sign(ears) * (abs(ears) > 0.15)
