"""Random changes to a training example that keep its targets right."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.cloud import feature_transform
from ..core.labels import BODY, MIRRORED_JOINTS, MISSING, LabelSet
from ..core.rotation import principal_axes
from .config import Config
from .examples import PART_SETS, Example


def _mirrored(ids: np.ndarray, labels: LabelSet) -> np.ndarray:
    return np.pad(labels.mirror, (0, 256 - len(labels)), constant_values=MISSING)[ids]


def _as_found(rng: np.random.Generator, points: np.ndarray) -> np.ndarray:
    """A rotation like those that the frame network meets: along the principal axes or nearly upright, either end up."""
    chance = rng.random()
    if chance < 0.08:
        return Rotation.random(random_state=rng).as_matrix()
    start = principal_axes(points) if chance < 0.6 else np.eye(3)
    angles = [180 * rng.integers(2), 90 * rng.integers(4) + rng.normal(0, 15)]
    return Rotation.from_euler("xz", angles, degrees=True).as_matrix() @ start


def augmented(rng: np.random.Generator, example: Example, config: Config, orients: bool) -> Example:
    """The example turned, stretched and perhaps mirrored, with `frame`: where its up and back now point."""
    example = dict(example)
    features = example["features"].astype(np.float32)
    matrix = Rotation.from_euler(
        "zxy", [rng.uniform(-config.yaw, config.yaw), *rng.normal(0, config.tilt, 2)], degrees=True
    ).as_matrix()
    if orients:
        matrix = matrix @ _as_found(rng, features[:256, :3])
    if config.mirror and rng.random() < 0.5:
        matrix = np.diag([-1, 1, 1]) @ matrix
        example["parts"] = _mirrored(example["parts"], PART_SETS[example["label_set"]])
        example["body"], example["joints"] = _mirrored(example["body"], BODY), example["joints"][MIRRORED_JOINTS]
    features = features @ feature_transform(matrix)
    scale, shift = (
        np.exp(rng.normal(0, config.stretch) + rng.normal(0, config.stretch / 2, 3)),
        rng.normal(0, config.stretch / 3, 3),
    )
    features[:, :3] = features[:, :3] * scale + shift
    if config.jitter:
        features[:, :3] += rng.normal(0, config.jitter, (len(features), 3))
    example["features"] = features
    example["joints"] = (example["joints"] @ matrix.T * scale + shift).astype(np.float32)
    example["frame"] = matrix.T[[2, 1]].astype(np.float32)
    return example
