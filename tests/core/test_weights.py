import numpy as np
import pytest

from humanseg.core.borders import face_labels, nearest_known, smooth_borders
from humanseg.core.labels import MISSING
from humanseg.core.weights import FULL, smooth_weights
from humanseg.core.welded import WeldedMesh

REACH = np.full(256, 0.1)


def strip(columns, height=0.0):
    """A ribbon from x = 0 to 1."""
    x = np.repeat(np.linspace(0, 1, columns), 2)
    vertices = np.column_stack([x, np.tile([0, 0.02], columns), np.full(len(x), height)])
    first = 2 * np.arange(columns - 1)[:, None]
    return vertices, np.concatenate([first + np.array([0, 2, 1]), first + np.array([1, 2, 3])])


def share(weights, label):
    return (weights.levels * (weights.ids == label)).sum(axis=1) / FULL


def halves(vertices):
    return np.where(vertices[:, 0] < 0.5, 1, 2).astype(np.uint8)


def test_the_blend_is_the_same_at_any_resolution():
    curves = []
    for columns in (40, 400):
        vertices, faces = strip(columns)
        weights = smooth_weights(WeldedMesh(vertices, faces), halves(vertices), REACH)
        assert (weights.levels.sum(axis=1) == FULL).all() and (weights.levels.argmax(axis=1) == 0).all()
        curves.append(np.interp(np.linspace(0, 1, 21), vertices[::2, 0], share(weights, 2)[::2]))
    assert np.allclose(*curves, atol=0.03) and (np.diff(curves[1]) >= 0).all()
    assert np.allclose(curves[1][[7, 10, 13]], [0, 0.5, 1], atol=0.02)


def test_split_seams_get_equal_weights():
    vertices, faces = strip(40)
    split = vertices[faces.ravel()]
    weights = smooth_weights(WeldedMesh(split, np.arange(len(split)).reshape(-1, 3)), halves(split), REACH)
    whole = smooth_weights(WeldedMesh(vertices, faces), halves(vertices), REACH)
    assert (share(weights, 2) == share(whole, 2)[faces.ravel()]).all()


def test_a_loose_button_bends_with_the_cloth_and_a_far_piece_does_not():
    vertices, faces = strip(100)
    button = np.array([[0.46, 0, 0.003], [0.47, 0, 0.003], [0.46, 0.01, 0.003]])
    vertices = np.concatenate([vertices, button, button + np.array([0, 0, 0.3])])
    faces = np.concatenate([faces, [[200, 201, 202], [203, 204, 205]]])
    found = share(smooth_weights(WeldedMesh(vertices, faces), halves(vertices), REACH), 2)
    assert (found[200:203] > 0.05).all() and not found[203:].any()


def test_parts_that_may_not_blend_and_missing_labels_stay_hard():
    vertices, faces = strip(40)
    mesh, labels = WeldedMesh(vertices, faces), halves(vertices)
    assert (smooth_weights(mesh, labels, REACH, np.zeros((256, 256), bool)).levels[:, 0] == FULL).all()
    labels[labels == 2] = MISSING
    assert (smooth_weights(mesh, labels, REACH).levels[:, 0] == FULL).all()


@pytest.mark.parametrize("side", [60, 400])
def test_smoothing_removes_the_same_specks_at_any_resolution_and_keeps_layers_apart(side):
    y, x = np.mgrid[:side, :side].reshape(2, -1)
    corner = np.flatnonzero((x < side - 1) & (y < side - 1))[:, None]
    faces = np.concatenate([corner + np.array([0, 1, side + 1]), corner + np.array([0, side + 1, side])])
    vertices = np.column_stack([x, y, 0 * x]) / side
    speck, patch = (np.hypot(x / side - 0.25, y / side - at) < radius for at, radius in ((0.2, 0.025), (0.7, 0.15)))
    labels = np.concatenate([np.where(speck | patch | (x >= side // 2), 2, 1), np.full(len(x), 3)]).astype(np.uint8)
    layers = WeldedMesh(np.concatenate([vertices, vertices + 1e-4]), np.concatenate([faces, faces + len(x)]))
    top, under = np.split(smooth_borders(layers, labels, 0.04), 2)
    assert (top[speck] == 1).all() and (top[patch] == 2).mean() > 0.85 and (under == 3).all()
    assert (top == labels[: len(x)])[x > 0.45 * side].mean() > 0.99


def test_a_face_takes_its_commonest_label():
    corners = np.array([1, 2, 2, 5, 5, 5, 1, MISSING, MISSING, 4, MISSING, MISSING, MISSING], np.uint8)
    assert face_labels(corners, np.array([0, 3, 7, 10])).tolist() == [2, 5, 4, MISSING]


def test_the_nearest_known_vertex_is_found_along_the_surface_first():
    (low, faces), (high, _), (far, _) = strip(10), strip(10, 0.001), strip(10, 5)
    known = np.isin(np.arange(60), (0, 39))
    found = nearest_known(np.concatenate([low, high, far]), np.concatenate([faces, faces + 20, faces + 40]), known)
    assert set(found[:20]) == {0} and set(found[20:40]) == {39} and set(found[40:]) == {0, 39}
