import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from humanseg.core.cameras import look_at
from humanseg.core.errors import HumansegError
from humanseg.core.keypoint_alignment import align_by_keypoints
from humanseg.core.labels import JOINTS
from humanseg.training.people.person import generate

# Where each of COCO's five points on the head faces, in degrees to the person's left.
FACING = np.radians([0, 25, -25, 65, -65])


@pytest.fixture(scope="module")
def people(bare_assets, sample_person):
    return [sample_person, *(generate(seed, bare_assets, style="game") for seed in (1, 2))]


def estimator(person, turn, calls, upright_only=False):
    """Projects the person's joints. A point on the head is as sure as it faces the camera."""
    joints = dict(zip(JOINTS, person.joints))
    normals = np.column_stack([np.sin(FACING), -np.cos(FACING), np.zeros(5)])
    parts = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
    points = np.vstack(
        [joints["head"] + 0.09 * normals, *(joints[f"{s}_{p}"] for p in parts for s in ("left", "right"))]
    )

    def detect(rotation):
        calls.append(rotation)
        camera = look_at(points @ turn.T, rotation, 0, 0)
        if upright_only and (rotation @ turn)[2, 2] < 0.5:
            return None
        facing = -(normals @ turn.T) @ camera.axes[2]
        confidence = np.append(1 / (1 + np.exp(-6 * (facing - 0.05))), np.full(12, 0.95))
        return np.column_stack([camera.project(points @ turn.T)[:, :2], confidence])

    return detect


@pytest.mark.parametrize("upright_only", [False, True])
def test_people_are_stood_up_from_any_orientation_and_never_mirrored(people, upright_only):
    errors = []
    for seed in range(30):
        person, turn, calls = people[seed % 3], Rotation.random(random_state=seed).as_matrix(), []
        rotation = align_by_keypoints(person.vertices @ turn.T, estimator(person, turn, calls, upright_only))
        assert all(np.linalg.det(matrix) == pytest.approx(1) for matrix in (rotation, *calls))
        errors.append(np.degrees(Rotation.from_matrix(rotation @ turn).magnitude()))
    assert max(errors) < 45 and np.median(errors) < 25


def test_a_person_whose_longest_axis_is_not_their_height(sample_person):
    wide = sample_person.vertices * (9, 1, 1)
    rotation = align_by_keypoints(wide, estimator(sample_person, np.eye(3), []))
    assert rotation[2, 2] > 0.8 and rotation[1, 1] > 0.8


def test_the_loop_stops_at_its_limit(sample_person):
    calls = []
    with pytest.raises(HumansegError, match="no person in 3 views"):
        align_by_keypoints(sample_person.vertices, calls.append, rounds=3)
    assert len(calls) == 3
