"""Which way a body faces, and whether it is one whole person, from geometry alone."""

import numpy as np
from scipy.special import expit

from ..core.cloud import Cloud
from ..core.rotation import nearest_rotation
from .model import SHIPPED_FRAME, load_model

_HALF_TURNS = [np.diag(signs) for signs in ((1, 1, 1), (-1, -1, 1), (1, -1, -1), (-1, 1, -1))]
_QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
_LEAST_PERSON = -1.0  # a logit; below 0, because to refuse a person costs more than to label a doubtful mesh


def orient(cloud: Cloud) -> tuple[np.ndarray, float]:
    """The rotation that stands a cloud upright, and how much it looks like one whole person: over 0.5 means yes.

    The network reads the body's up and back from the cloud in four turns, and a proper rotation is fitted to all its
    answers (Kabsch). A second round starts from that.
    """
    model = load_model(SHIPPED_FRAME)
    rotation, person = np.eye(3), []
    for start in (np.eye(3), _QUARTER_TURN):
        axes = np.zeros((3, 3))
        for index, turn in enumerate(_HALF_TURNS):
            matrix = turn @ (start if index > 1 else np.eye(3)) @ rotation
            outputs = model(cloud, matrix)
            up, back = outputs["frame"] @ matrix
            axes += np.stack([np.cross(back, up), back, up])
            person.append(outputs["person"])
        rotation = nearest_rotation(axes)
    return rotation, float(expit(np.mean(person) - _LEAST_PERSON))
