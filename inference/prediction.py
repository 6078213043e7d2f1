"""The network's reading of a surface, averaged over mirror images and, where it is in doubt, over several clouds."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..core.cloud import Cloud, even_seeds, make_cloud
from ..core.labels import BODY, FINE, MIRRORED_JOINTS, SAPIENS_V1
from ..core.upsampling import to_samples
from ..core.visibility import OuterSurface
from .model import Model

_MIRROR = np.diag([-1.0, 1, 1])
_DOUBT = 0.015  # Borders alone leave about this much. Each further such share earns one more cloud,
_MOST_CLOUDS = 4  # up to this many in all.


class Prediction(NamedTuple):
    values: np.ndarray  # (samples, fine classes + body regions) probabilities
    joints: np.ndarray  # in the surface's frame


def _read(model: Model, surface: OuterSurface, cloud: Cloud, upright: np.ndarray) -> tuple[Prediction, float]:
    """The mean over a cloud and its mirror image, and the share of the points that it expects to get wrong."""
    plain, mirrored = model(cloud, upright), model(cloud, _MIRROR @ upright)
    parts = np.stack([plain["parts"], mirrored["parts"][:, FINE.mirror]])
    body = np.stack([plain["body"], mirrored["body"][:, BODY.mirror]])
    values = np.hstack([softmax(logits.mean(axis=0), axis=1) for logits in (parts, body)])
    joints = (plain["joints"] + mirrored["joints"][MIRRORED_JOINTS] @ _MIRROR) / 2 @ upright
    doubt = 1 - (values[:, : len(FINE)] @ SAPIENS_V1.merge_matrix).max(axis=1).mean()
    return Prediction(to_samples(cloud, surface, values), joints), float(doubt)


def predict(model: Model, surface: OuterSurface, cloud: Cloud, upright: np.ndarray) -> Prediction:
    """`cloud` is the surface's, in the model's shape, and `upright` the rotation that stands it up."""
    (values, joints), doubt = _read(model, surface, cloud, upright)
    clouds = min(max(int(doubt / _DOUBT), 1), _MOST_CLOUDS)
    for draw in range(1, clouds):
        other = make_cloud(surface, model.shape, even_seeds(surface, model.shape.points, draw))
        more = _read(model, surface, other, upright)[0]
        values, joints = values + more.values, joints + more.joints
    return Prediction(values / np.float32(clouds), joints / clouds)
