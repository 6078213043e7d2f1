import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from humanseg.core.sampling import grouped, morton_codes, morton_order, windowed_fps


def test_morton_codes_interleave_the_bits_of_each_axis():
    cells = np.vstack([[0, 0, 0], [1023] * 3, np.random.default_rng(0).integers(1023, size=(200, 3))])
    expected = [int("".join(map("".join, zip(*(f"{value:010b}" for value in cell)))), 2) for cell in cells]
    middles = np.vstack([[0, 0, 0], [1023.5] * 3, cells[2:] + 0.5])
    assert morton_codes(middles * 0.003 - 7).tolist() == expected


@pytest.mark.parametrize("seed", range(30))
def test_fps_returns_exactly_k_distinct_real_points(seed):
    rng = np.random.default_rng(seed)
    total = int(rng.integers(1, 12000))
    count, window = rng.choice([1, total, rng.integers(1, total + 1)]), rng.choice([7, 500, 5000])
    points = rng.normal(100, 1, (total, 3))
    if seed % 3 == 0:
        points = points.round()  # Mostly duplicates.
    picks = windowed_fps(points, count, window)
    assert len(picks) == len(set(picks.tolist())) == count
    assert picks.min() >= 0 and picks.max() < total


@pytest.mark.parametrize("seed", range(5))
def test_each_pick_is_the_farthest_point_of_its_window(seed, monkeypatch):
    monkeypatch.setattr("humanseg.core.sampling._AT_ONCE", 2000)
    points = np.random.default_rng(seed).random((2700, 3)) + 1e6
    picks = windowed_fps(points, 900, window=900).reshape(300, 3).T
    for window, found in zip(morton_order(points).reshape(3, 900), picks):
        gaps = np.minimum.accumulate(cdist(points[found], points[window]))  # to the picks so far
        taken = [cdist(points[found[:turn]], points[found[turn], None]).min() for turn in range(1, 300)]
        assert found[0] == window[0] and set(found) <= set(window)
        assert taken == pytest.approx(gaps.max(axis=1)[:-1], abs=1e-6)


def test_fps_covers_a_surface_better_than_chance():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    ours, chance = (KDTree(some).query(points)[0].max() for some in (points[windowed_fps(points, 1000)], points[:1000]))
    assert ours < 0.65 * chance


def test_fps_refuses_more_points_than_there_are():
    with pytest.raises(ValueError, match="4 of 3"):
        windowed_fps(np.eye(3), 4)


@pytest.mark.parametrize("bits", [0, 9, 17, 32, 45])
def test_groups_are_those_of_unique(bits):
    rng = np.random.default_rng(bits)
    codes = rng.choice(rng.integers(1 << bits, size=300), 2000)
    _, first, group = np.unique(codes, return_index=True, return_inverse=True)
    assert [each.tolist() for each in grouped(codes)] == [first.tolist(), group.tolist()]
