import numpy as np
import pytest

from humanseg.core.cameras import look_at, orbit
from humanseg.core.class_names import PART_OF_FINE, PARTS, class_mapping
from humanseg.core.cleanup import clean
from humanseg.core.labels import BODY, CIHP, FINE, SAPIENS_V1, SAPIENS_V2
from humanseg.core.metrics import confusion, scores
from humanseg.core.raster import draw_triangles
from humanseg.core.sides import Sides
from humanseg.core.views import View
from humanseg.core.voting import Ballot, fill
from humanseg.core.welded import WeldedMesh

UPRIGHT = np.eye(3)
SAME = np.eye(len(SAPIENS_V1), dtype=np.float32)
HAIR, TORSO, TOP = (SAPIENS_V1.id(name) for name in ("hair", "torso", "upper_clothing"))


def view_of(mesh, camera):
    points = camera.project(mesh.points, mesh.origin) - np.float32([0.5, 0.5, 0])
    return View(mesh, camera, draw_triangles(points, mesh.faces, camera.size[::-1]))


def sheet(columns, rows, depth=0.0):
    """A square in the XZ plane, facing the front camera."""
    x, z = np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows))
    index = np.arange(x.size).reshape(x.shape)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.column_stack([x.ravel(), np.full(x.size, depth), z.ravel()]), np.stack([a, b, c, a, c, d], -1).reshape(
        -1, 3
    )


def soup(rng):
    """Triangles that share corners at random, and hide one another."""
    mesh = WeldedMesh(rng.normal(size=(40, 3)), np.array([rng.choice(40, 3, replace=False) for _ in range(50)]))
    return mesh, [
        view_of(mesh, camera) for camera in orbit(mesh.outline, UPRIGHT, [20], [0, 100, 230], (40, 48)).values()
    ]


@pytest.fixture(scope="module")
def seen_person(sample_person):
    mesh = WeldedMesh(sample_person.vertices, sample_person.faces)
    views = {name: view_of(mesh, camera) for name, camera in orbit(mesh.outline, UPRIGHT, size=(384, 512)).items()}
    body = np.eye(len(BODY), dtype=np.float32)[sample_person.body[mesh.kept]]
    return mesh, views, Sides(mesh, UPRIGHT, body), sample_person.fine[mesh.kept]


def visible_accuracy(ballot, truth):
    voted, confidence = ballot.result()
    mesh, labels = ballot.surface, ballot.labels
    result = clean(mesh, fill(mesh, voted), confidence, labels)
    assert result.min() > 0
    visible = np.zeros(len(mesh))
    visible[voted != 0] = mesh.areas[voted != 0]
    return scores(confusion(truth, result, len(labels), visible)).accuracy


@pytest.mark.parametrize("labels", [SAPIENS_V1, SAPIENS_V2, CIHP], ids=lambda labels: labels.name)
def test_a_perfect_teacher_without_sides_labels_the_visible_surface(seen_person, labels):
    mesh, views, sides, fine = seen_person
    ballot = Ballot(mesh, labels, sides)
    for view in views.values():
        ballot.add(view, np.eye(len(PARTS), dtype="f4")[view.pick(PART_OF_FINE[fine])], class_mapping(PARTS, labels))
    assert visible_accuracy(ballot, labels.merge(fine)) >= 0.99


def test_sides_that_a_teacher_swaps_in_most_views_are_put_right(seen_person):
    mesh, views, sides, fine = seen_person
    truth, accuracies = SAPIENS_V1.merge(fine), []
    for majority in (False, True):
        ballot = Ballot(mesh, SAPIENS_V1, sides, majority)
        for name, view in views.items():
            ballot.add(view, SAME[view.pick(truth if name.endswith("a0") else SAPIENS_V1.mirror[truth])], SAME)
        accuracies.append(visible_accuracy(ballot, truth))
    assert accuracies[0] >= 0.99 > accuracies[1]


@pytest.mark.parametrize("seed", range(8))
def test_majority_voting_counts_each_pixel_at_its_three_corners(seed):
    rng = np.random.default_rng(seed)
    mesh, views = soup(rng)
    ballot, counts = Ballot(mesh, SAPIENS_V1, Sides(mesh, UPRIGHT), majority=True), np.zeros((len(mesh), 15))
    for view in views:
        probabilities = rng.dirichlet(np.ones(15), len(view.pixels)).astype("f4")
        ballot.add(view, probabilities, SAME)
        for corners, label in zip(view.corners, probabilities.argmax(axis=1)):
            counts[corners, label] += 1
    assert np.array_equal(ballot.votes(), counts)
    voted, confidence = ballot.result()
    top = counts[:, 1:].max(axis=1)
    assert np.array_equal(voted != 0, top > 0)
    assert np.array_equal(counts[np.arange(len(mesh)), voted][top > 0], top[top > 0])
    alone = (counts[:, 1:] == top[:, None]).sum(axis=1) == 1
    assert np.allclose(confidence[alone], (top / np.maximum(counts.sum(axis=1), 1))[alone])


@pytest.mark.parametrize("seed", range(8))
def test_votes_keep_their_weight_whatever_the_order_of_views(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    mesh, views = soup(rng)
    opinions = [(view, rng.dirichlet(np.ones(15), len(view.pixels)).astype("f4")) for view in views]
    ballots = [Ballot(mesh, SAPIENS_V1, Sides(mesh, UPRIGHT)) for _ in range(2)]
    for ballot, order in zip(ballots, (opinions, opinions[::-1])):
        for view, probabilities in order:
            ballot.add(view, probabilities, SAME)
        monkeypatch.setattr("humanseg.core.voting._BATCH", 0)
    assert np.allclose(ballots[0].votes(), ballots[1].votes(), rtol=1e-4)
    assert ballots[0].votes().sum() == pytest.approx(3 * sum(len(view.pixels) for view in views), abs=3 * len(mesh))
    voted, confidence = ballots[0].result()
    assert np.array_equal(confidence > 0, voted != 0) and confidence.max() <= 1


def test_confidence_is_the_share_that_agrees():
    mesh = WeldedMesh(*sheet(5, 5))
    view = view_of(mesh, look_at(mesh.outline, UPRIGHT, 0, 0, (64, 64)))
    ballot = Ballot(mesh, SAPIENS_V1, Sides(mesh, UPRIGHT))
    for label in (TOP, TOP, TOP, TORSO):
        ballot.add(view, SAME[np.full(len(view.pixels), label)], SAME)
    voted, confidence = ballot.result()
    assert (voted == TOP).all() and np.allclose(confidence, 0.75)
    assert np.allclose(ballot.agreement(voted, confidence, np.full_like(voted, TORSO)), 0.25)


def test_points_smaller_than_a_pixel_are_depth_tested():
    (front, faces), (back, _) = sheet(200, 200), sheet(200, 200, depth=0.5)
    mesh = WeldedMesh(np.vstack([front, back * (0.9, 1, 0.9)]), np.vstack([faces, faces + len(front)]))
    view = view_of(mesh, look_at(mesh.outline, UPRIGHT, 0, 0, (52, 52)))
    shares = []
    for majority in (False, True):
        ballot = Ballot(mesh, SAPIENS_V1, Sides(mesh, UPRIGHT), majority)
        ballot.add(view, SAME[np.full(len(view.pixels), HAIR)], SAME)
        voted = ballot.result()[0][mesh.welded]
        assert not voted[len(front) :].any()
        shares.append((voted[: len(front)] == HAIR).mean())
    assert shares[0] > 0.97 and shares[1] < 0.25


def test_filling_goes_along_the_surface_and_then_through_space():
    vertices, faces = sheet(41, 2)
    x = vertices[:, 0].copy()
    vertices[:, 0], vertices[:, 1] = np.abs(x), 0.01 * np.sign(x)  # Folded, so that the two halves almost touch.
    island = np.array([[1, 0.02, 0.9], [1, 0.02, 1], [0.99, 0.02, 1]])
    mesh = WeldedMesh(np.vstack([vertices, island]), np.vstack([faces, [[82, 83, 84]]]))
    labels = np.concatenate([np.where(x > 0.4, TOP, np.where(np.isclose(x, -0.1), TORSO, 0)), [0, 0, 0]])
    along, across = (fill(mesh, labels[mesh.kept].astype("u1"), way)[mesh.welded] for way in (True, False))
    assert (along[:82][x < 0] == TORSO).all() and (along[82:] == TOP).all()
    assert (across[:82][x < -0.5] == TOP).all()


def test_unanimous_votes_outweigh_the_shape_where_limbs_cross(seen_person):
    mesh, _, sides, fine = seen_person
    hand = fine == FINE.id("left_hand")
    classes = np.where(hand, FINE.id("right_hand"), 0).astype(np.uint8)
    assert (sides.settle(mesh, classes, FINE, np.zeros(len(mesh)))[hand] == FINE.id("left_hand")).all()
    assert (sides.settle(mesh, classes, FINE, np.ones(len(mesh)))[hand] == FINE.id("right_hand")).all()
