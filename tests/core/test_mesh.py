import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from humanseg.core.mesh import adjacency, islands, product


@pytest.mark.parametrize("count", [0, 1, 30_000, 70_000])
def test_islands_are_the_connected_components(count):
    faces = np.random.default_rng(count).integers(200_000, size=(count, 3), dtype=np.int32)
    assert (islands(faces, 200_000) == connected_components(adjacency(faces, 200_000))[1]).all()


@pytest.mark.parametrize("order", "CF")
def test_a_product_in_pieces_is_the_whole_one(order):
    rng = np.random.default_rng(0)
    rows, matrix = np.array(rng.random((70_000, 3)), order=order), rng.random((3, 5))
    np.testing.assert_allclose(product(rows, matrix), rows @ matrix)
