"""The network's reading of a surface, averaged with that of its mirror image."""

import numpy as np
from scipy.special import softmax

from ..core.cloud import Cloud
from ..core.labels import BODY, FINE, MIRRORED_JOINTS
from .model import MIRROR, Model


def predict(model: Model, cloud: Cloud, upright: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities (points, fine classes + body regions), and the joints in the surface's frame.

    `cloud` is the surface's, in the model's shape, and `upright` the matrix that stands it up.
    """
    outputs = model(cloud, np.stack([upright, MIRROR @ upright]))
    parts, body, joints = (outputs[name] for name in ("parts", "body", "joints"))
    sums = parts[0] + parts[1][:, FINE.mirror], body[0] + body[1][:, BODY.mirror]
    values = np.hstack([softmax(logits / 2, axis=1) for logits in sums])
    return values, (joints[0] + joints[1][MIRRORED_JOINTS] @ MIRROR) / 2 @ upright
