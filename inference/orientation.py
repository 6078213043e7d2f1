"""Which way a body faces, and whether it is one whole person, from geometry alone."""

import numpy as np
from scipy.special import expit

from ..core.cloud import Cloud
from ..core.rotation import nearest_rotation
from ..core.surface import Placement
from .model import MIRROR, SHIPPED_FRAME, load_model

_QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
_UPSIDE_DOWN = np.diag([1, -1, -1]) @ _QUARTER_TURN
_ROUNDS = (
    (np.eye(3), np.diag([-1, -1, 1]), np.diag([1, -1, -1]), np.diag([-1, 1, -1])),
    (np.eye(3), MIRROR, _UPSIDE_DOWN, _UPSIDE_DOWN @ MIRROR),
)
_LEAST_PERSON = -1.0  # a logit; below 0, because to refuse a person costs more than to label a doubtful mesh


def orient(cloud: Cloud, placement: Placement) -> tuple[np.ndarray, float]:
    """The matrix that stands a cloud upright, and how much it looks like one whole person: over 0.5 means yes.

    The network reads the body's up and back from the cloud in four turns, and a proper rotation is fitted to all its
    answers (Kabsch). A second round starts from that. If the placement mirrored the mesh, this mirrors it back.
    """
    model = load_model(SHIPPED_FRAME)
    rotation, person = np.eye(3), []
    for turns in _ROUNDS:
        matrices = np.array(turns) @ rotation
        outputs = model(cloud, matrices)
        up, back = (outputs["frame"] @ matrices).transpose(1, 0, 2)
        rotation = nearest_rotation(np.stack([np.cross(back, up), back, up]).sum(axis=1))
        person.append(outputs["person"])
    upright = rotation if np.linalg.det(placement.rotation) > 0 else MIRROR @ rotation
    return upright, float(expit(np.mean(person) - _LEAST_PERSON))
