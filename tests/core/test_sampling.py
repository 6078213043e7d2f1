import numpy as np
import pytest
from scipy.spatial import KDTree

from humanseg.core.neighbours import nearest_three
from humanseg.core.sampling import morton_codes, morton_order, windowed_fps


def plain_fps(points, count):
    picks, nearest = [0], np.full(len(points), np.inf)
    while len(picks) < count:
        nearest = np.minimum(nearest, np.linalg.norm(points - points[picks[-1]], axis=1))
        picks.append(nearest.argmax())
    return picks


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
def test_one_window_is_plain_fps(seed):
    points = np.random.default_rng(seed).random((900, 3))
    order = morton_order(points)
    assert windowed_fps(points, 60).tolist() == order[plain_fps(points[order], 60)].tolist()


def test_fps_covers_a_surface_better_than_chance():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    ours, chance = (KDTree(some).query(points)[0].max() for some in (points[windowed_fps(points, 1000)], points[:1000]))
    assert ours < 0.65 * chance


def test_fps_refuses_more_points_than_there_are():
    with pytest.raises(ValueError, match="4 of 3"):
        windowed_fps(np.eye(3), 4)


def test_three_nearest_neighbours_match_brute_force():
    points, queries = np.random.default_rng(0).random((2, 300, 3))
    near, weights = nearest_three(KDTree(points), queries, slack=0)
    distances = np.linalg.norm(queries[:, None] - points, axis=2)
    assert (near == distances.argsort(axis=1)[:, :3]).all()
    inverse = 1 / np.sort(distances, axis=1)[:, :3]
    assert weights == pytest.approx(inverse / inverse.sum(axis=1, keepdims=True), abs=1e-3)
