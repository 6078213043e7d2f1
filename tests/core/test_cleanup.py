import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN

from humanseg.core.cleanup import clean
from humanseg.core.labels import CIHP, SAPIENS_V1, SAPIENS_V2
from humanseg.core.mesh import adjacency
from humanseg.core.paper_cleanup import dbscan_clean, paper_clean
from humanseg.core.welded import WeldedMesh


def square(count, seed=0):
    """A square of 2 square metres, with its points' own coordinates in 0..1."""
    flat = np.random.default_rng(seed).random((count, 2))
    mesh = WeldedMesh(np.column_stack([flat * 2**0.5, np.zeros(count)]), Delaunay(flat).simplices)
    return mesh, flat[mesh.kept]


def painted(labels, flat, base, *discs):
    result = np.full(len(flat), labels.id(base), np.uint8)
    for name, centre, radius in discs:
        result[np.linalg.norm(flat - centre, axis=1) < radius] = labels.id(name)
    return result


GLOVES = [("gloves", (0.15, 0.2), 0.09), ("gloves", (0.85, 0.2), 0.08)]


@pytest.mark.parametrize("count", [5_000, 100_000])
def test_specks_go_and_pairs_stay_at_any_resolution(count):
    mesh, flat = square(count)
    truth = painted(CIHP, flat, "upper_clothes", *GLOVES, ("torso_skin", (0.5, 0.7), 0.12))
    truth[np.abs(flat[:, 0] - 0.54) < 0.02] = CIHP.id("upper_clothes")  # A strap across the skin.
    noisy, confidence = truth.copy(), np.full(len(mesh), 0.95)
    for name, centre, radius, sure in (("gloves", (0.3, 0.5), 0.009, 0.95), ("skirt", (0.8, 0.6), 0.03, 0.45)):
        speck = np.linalg.norm(flat - centre, axis=1) < radius
        noisy[speck], confidence[speck] = CIHP.id(name), sure
    assert (noisy != truth).any()
    assert (clean(mesh, noisy, confidence, CIHP) != truth).sum() <= count // 5000


def test_small_parts_stay_and_a_sure_small_patch_too():
    mesh, flat = square(20_000)
    truth = painted(SAPIENS_V2, flat, "face_neck", ("lip", (0.3, 0.3), 0.012), ("apparel", (0.7, 0.7), 0.02))
    confidence = np.where(truth == SAPIENS_V2.id("lip"), 0.6, 0.95)
    assert np.array_equal(clean(mesh, truth, confidence, SAPIENS_V2), truth)


@pytest.mark.parametrize("seed", range(6))
def test_patches_are_the_clusters_of_dbscan_along_edges(seed):
    mesh, _ = square(400, seed)
    labels = np.random.default_rng(seed).integers(1, 4, len(mesh)).astype(np.uint8)
    joined = adjacency(mesh.faces, len(mesh)).toarray().astype(bool) & (labels == labels[:, None])
    expected = DBSCAN(eps=0.5, min_samples=1, metric="precomputed").fit_predict(
        1.0 - (joined | np.eye(len(mesh), dtype=bool))
    )
    found = mesh.patches(labels)
    assert np.array_equal(found == found[:, None], expected == expected[:, None])


@pytest.mark.parametrize("seed", range(6))
def test_the_papers_clean_up_is_dbscan_by_its_definition(seed):
    """Against a plain reading of the paper, which finds the clusters without scikit-learn."""
    rng = np.random.default_rng(seed)
    centres = np.arange(8)[:, None] * [1.0, 0, 0]
    blob = np.repeat(np.arange(8), rng.permutation(np.arange(8) * 15 + 30))
    points = centres[blob] + rng.normal(0, 0.05, (len(blob), 3))
    classes = np.where(rng.random(len(blob)) < 0.05, rng.integers(1, 4, len(blob)), blob % 3 + 1).astype(np.uint8)
    distances, expected = cdist(points, points), classes.copy()
    for label in (1, 2, 3):
        members = np.flatnonzero(expected == label)
        near = distances[np.ix_(members, members)] <= 0.12
        core = near.sum(axis=1) >= 8
        clusters = connected_components(near[np.ix_(core, core)])[1][near[:, core].argmax(axis=1)]
        clusters[~near[:, core].any(axis=1)] = -1
        largest = np.bincount(clusters[clusters >= 0]).argmax()
        for cluster in [*(one for one in range(clusters.max() + 1) if one != largest), -1]:
            lost = members[clusters == cluster]
            others = np.setdiff1d(np.arange(len(points)), lost)
            expected[lost] = [np.bincount(expected[others[distances[i, others].argsort()[:40]]]).argmax() for i in lost]
    assert (expected != classes).any()
    assert np.array_equal(dbscan_clean(points, classes, eps=0.12, least=8), expected)


def test_the_papers_constants_do_nothing_on_a_small_mesh_and_erase_a_pair_on_a_large_one():
    for count, gloves in ((5_000, 2), (90_000, 1)):
        mesh, flat = square(count)
        truth = painted(CIHP, flat, "hair", *GLOVES)
        points = mesh.points.astype(float)
        result = dbscan_clean(points / np.linalg.norm(points, axis=1).max(), truth)
        middles = [result[np.linalg.norm(flat - centre, axis=1).argmin()] for _, centre, _ in GLOVES]
        assert middles.count(CIHP.id("gloves")) == gloves


def test_the_authors_rules():
    mesh, flat = square(20_000)
    large, discs = [np.ones(len(CIHP))], [("left_leg", (0.2, 0.2), 0.12), ("socks", (0.2, 0.36), 0.04)]

    def result(labels, shown, *arguments):
        return {labels.names[label] for label in paper_clean(mesh, painted(labels, flat, *arguments), labels, shown)}

    assert result(CIHP, large, "coat", *discs, ("hat", (0.8, 0.8), 0.03)) == {"upper_clothes", "left_leg", "left_shoe"}
    assert result(CIHP, [large[0] * 1e-3], "coat", *discs) == {"upper_clothes", "left_shoe"}
    assert result(CIHP, large, "pants", ("dress", (0.5, 0.5), 0.3)) == {"dress"}
    assert result(CIHP, large, "pants", ("skirt", (0.5, 0.5), 0.27)) == {"skirt"}
    assert result(SAPIENS_V1, [], "torso", discs[0], ("background", (0.7, 0.7), 0.1)) == {"torso", "left_foot"}
