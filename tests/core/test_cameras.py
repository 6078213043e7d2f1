import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from humanseg.core.cameras import look_at, orbit
from humanseg.core.errors import HumansegError
from humanseg.core.welded import WeldedMesh


def test_the_front_view_has_the_persons_left_on_the_right_and_the_head_on_top():
    left, head, nose = points = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
    box = np.vstack([points, -points])
    front = look_at(box, np.eye(3), 0, 0, (100, 100)).project(points)
    assert front[0, 0] > 90 and front[1, 1] < 10 and front[2, 2] < 0
    assert np.allclose(look_at(box, np.eye(3), 0, 90).axes[2], -left)
    assert np.allclose(look_at(box, np.eye(3), 30, 0).axes[2], -0.5 * head - 0.75**0.5 * nose)


def test_every_view_is_framed_tightly_in_any_frame(sample_person):
    turn = Rotation.random(random_state=1).as_matrix()
    points = sample_person.vertices.astype(float) @ turn.T * 1000 + 1e6
    cameras = orbit(points, turn.T)
    assert len(cameras) == 12 and "e-30_a270" in cameras
    for camera in cameras.values():
        projected = camera.project(points)
        shares = projected[:, :2] / camera.size
        assert shares.min() > 0 and shares.max() < 1 and np.ptp(shares, axis=0).max() > 0.95
        assert np.abs(projected[:, 2]).max() < camera.reach and np.linalg.det(camera.axes) == pytest.approx(1)


def test_far_specks_and_loose_vertices_are_not_framed(sample_person):
    count = len(sample_person.vertices)
    extra = np.array([[30, 0, 0], [30, 0.02, 0], [30, 0, 0.02], [0, 0, -50]])
    mesh = WeldedMesh(
        np.vstack([sample_person.vertices, extra]), np.vstack([sample_person.faces, count + np.arange(3)])
    )
    assert np.allclose(np.ptp(mesh.outline, axis=0), np.ptp(sample_person.vertices, axis=0), atol=0.01)


def test_a_mesh_with_nothing_to_draw_is_refused():
    with pytest.raises(HumansegError, match="no faces"):
        WeldedMesh(np.eye(3), np.empty((0, 3), int))
    with pytest.raises(HumansegError, match="no area"):
        WeldedMesh(np.eye(3), np.array([[0, 0, 1]]))
