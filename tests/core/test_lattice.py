"""Samples where a lattice crosses a surface, and the seeds picked from them."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull, KDTree

from humanseg.core.lattice import sample_surface
from humanseg.core.mesh import face_areas, lengths, unit
from humanseg.core.seeds import spread_seeds


def ball(seed, count):
    """A lopsided one, with faces of many sizes."""
    vertices = unit(np.random.default_rng(seed).normal(0.4, 1, (count, 3)))
    return vertices + np.array([0.1, 0.2, 0.3]), ConvexHull(vertices).simplices


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("count", [12, 30_000])
def test_samples_lie_on_the_surface_and_stand_for_its_area(seed, count):
    vertices, faces = ball(seed, count)
    samples, areas = sample_surface(vertices, faces, 0.02), face_areas(vertices, faces)
    assert samples.area == pytest.approx(areas.sum(), rel=0.01)
    centre = np.average(vertices[faces].mean(axis=1), axis=0, weights=areas)
    assert np.average(samples.points, axis=0, weights=samples.areas) == pytest.approx(centre, abs=0.01)
    assert np.abs(((samples.points - vertices[samples.vertex]) * samples.normals).sum(axis=1)).max() < 1e-4
    assert lengths(samples.normals) == pytest.approx(1, abs=1e-5)


def test_a_line_through_an_edge_or_a_corner_gives_one_sample():
    grid = np.arange(81).reshape(9, 9)
    a, b, c, d = (part.ravel() for part in (grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]))
    vertices = np.column_stack([grid.ravel() // 9, grid.ravel() % 9, np.zeros(81)]) / 2
    points = sample_surface(vertices, np.vstack([np.column_stack([a, b, c]), np.column_stack([a, c, d])]), 1).points
    assert sorted(points.tolist()) == [[x + 0.5, y + 0.5, 0] for x in range(4) for y in range(4)]


@pytest.mark.parametrize("axis", range(3))
def test_finer_shuffled_and_mirrored_faces_give_the_same_samples(axis):
    vertices, faces = ball(axis, 50)
    middles = len(vertices) + np.arange(len(faces))
    finer = np.vstack([np.column_stack([faces[:, i], faces[:, i - 1], middles]) for i in range(3)])
    mirror = 1 - 2 * np.eye(3)[axis]
    changed = np.vstack([vertices, vertices[faces].mean(axis=1)]) * mirror, np.random.default_rng(0).permutation(finer)
    one, other = sample_surface(vertices, faces, 0.02), sample_surface(*changed, 0.02)
    distances, same = KDTree(other.points * mirror).query(one.points)
    assert np.mean((distances < 1e-5) & (np.abs(other.ranks[same] - one.ranks) < 1e-9)) > 0.999


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("count", [64, 1000])
def test_seeds_are_distinct_and_leave_no_gaps(seed, count):
    samples = sample_surface(*ball(seed, 500), 0.02)
    seeds = spread_seeds(samples.points, samples.ranks, samples.area, count)
    assert len(set(seeds)) == len(seeds) == count
    assert KDTree(samples.points[seeds]).query(samples.points)[0].max() < 1.3 * np.sqrt(samples.area / count)


@pytest.mark.parametrize("seed", range(4))
def test_a_hole_moves_few_of_the_seeds_away_from_it(seed):
    whole = sample_surface(*ball(seed, 500), 0.02)
    holed = whole[np.flatnonzero(lengths(whole.points - whole.points[0]) > 0.2)]
    one, other = (each.points[spread_seeds(each.points, each.ranks, each.area, 1000)] for each in (whole, holed))
    assert np.mean(KDTree(other).query(one)[0] == 0) > 0.85


def test_as_many_seeds_as_points_are_all_of_them():
    points = np.vstack([np.zeros((5, 3)), np.eye(3)])
    assert sorted(spread_seeds(points, np.arange(8) / 8, 1.0, 8)) == list(range(8))
