from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from humanseg.core.cloud import CloudShape, feature_transform, make_cloud
from humanseg.core.labels import BODY, FINE, JOINTS, MISSING, SAPIENS_V1
from humanseg.core.sampling import windowed_fps
from humanseg.core.surface import prepare_surface
from humanseg.training.augment import augmented
from humanseg.training.config import Config
from humanseg.training.data import collated
from humanseg.training.examples import make_example
from humanseg.training.losses import total_loss


def test_turning_the_features_equals_turning_the_surface(sample_person):
    surface = prepare_surface(sample_person.vertices, sample_person.faces)[0]
    matrix = -Rotation.random(random_state=0).as_matrix().astype(np.float32)
    seeds = windowed_fps(surface.points, 4096)
    cloud = make_cloud(surface, CloudShape(4096, (8,)), seeds)
    turned = replace(surface, points=surface.points @ matrix.T, normals=surface.normals @ matrix.T)
    errors = make_cloud(turned, CloudShape(4096, (8,)), seeds).features - cloud.features @ feature_transform(matrix)
    assert np.quantile(np.abs(errors), 0.99) < 1e-3


def test_augmenting_keeps_left_on_the_persons_left(sample_person):
    example = make_example(sample_person.labels_file(), CloudShape())
    for seed in range(8):
        changed = augmented(np.random.default_rng(seed), example, Config(yaw=180), orients=True)
        up, back = changed["frame"]
        hips = changed["joints"][[JOINTS.index("left_hip"), JOINTS.index("right_hip")]]
        assert (hips[0] - hips[1]) @ np.cross(back, up) > 0.1
        hand = changed["features"][changed["body"][:, 0] == BODY.id("left_hand"), :3].mean(axis=0)
        assert np.linalg.norm(hand - changed["joints"][JOINTS.index("left_wrist")]) < 0.15


def test_oversampling_gives_each_small_part_its_share(sample_person):
    def share(oversample):
        example = make_example(sample_person.labels_file(), CloudShape(), oversample)
        return (SAPIENS_V1.merge(example["parts"]) == SAPIENS_V1.id("left_hand")).mean()

    assert share(None) < 0.04 and share(SAPIENS_V1) == pytest.approx(0.05, abs=0.004)


def test_coarse_labels_accept_any_of_their_fine_classes_and_absent_targets_cost_nothing(sample_person):
    labels = np.full(len(sample_person.vertices), SAPIENS_V1.id("upper_clothing"))
    labels[::2] = MISSING
    mesh = replace(sample_person.labels_file(), labels=labels, fine=None, body=None, joints=None)
    batch = collated([make_example(mesh, CloudShape())], torch.device("cpu"))

    def loss(name):
        parts = 30 * torch.eye(len(FINE))[FINE.id(name)].expand(1, 4096, -1)
        outputs = {"parts": parts, "body": torch.randn(1, 4096, len(BODY)), "joints": torch.randn(1, len(JOINTS), 3)}
        return total_loss(outputs, batch, SAPIENS_V1)

    assert loss("dress") < 1e-4 and loss("coat") < 1e-4 and loss("pants") > 1
