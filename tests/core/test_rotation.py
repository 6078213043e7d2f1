import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from humanseg.core.rotation import nearest_rotation, principal_axes, rotation_between

pytestmark = pytest.mark.parametrize("seed", range(20))


def test_the_fit_is_scipys_kabsch_and_never_a_reflection(seed):
    rng = np.random.default_rng(seed)
    source = rng.normal(size=(12, 3))
    target = Rotation.random(random_state=rng).apply(source) + rng.normal(0, 0.3, (12, 3))
    target[:, 0] *= (-1) ** seed
    fitted = nearest_rotation(target.T @ source)
    assert np.linalg.det(fitted) == pytest.approx(1)
    assert fitted == pytest.approx(Rotation.align_vectors(target, source)[0].as_matrix())


def test_rodrigues_turns_one_direction_into_another(seed):
    source, other = Rotation.random(2, random_state=seed).apply([0, 0, 1])
    for target in (other, source, -source):
        rotation = rotation_between(source * 3, target)
        assert rotation @ source == pytest.approx(target)
        assert np.linalg.det(rotation) == pytest.approx(1)


def test_principal_axes_undo_any_rotation(seed):
    rng = np.random.default_rng(seed)
    points = rng.exponential([1, 2, 5], (500, 3))
    turned = Rotation.random(random_state=rng).apply(points)
    assert turned @ principal_axes(turned).T == pytest.approx(points @ principal_axes(points).T)
    assert np.linalg.det(principal_axes(turned)) == pytest.approx(1)
