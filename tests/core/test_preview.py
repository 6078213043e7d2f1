import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from humanseg.core.labels import MISSING, SAPIENS_V1
from humanseg.core.mesh import unit
from humanseg.core.preview import preview, sheet
from humanseg.core.raster import EMPTY, draw_triangles

HAIR, LEFT, RIGHT, BACK = map(SAPIENS_V1.id, ("hair", "left_arm", "right_arm", "lower_clothing"))


def egg(count):
    """A tall closed shape with mixed winding: hair on top, an arm colour on each side in front, another behind."""
    sphere = unit(np.random.default_rng(0).normal(size=(count, 3)))
    x, y, z = sphere.T
    labels = np.select([z > 0.7, y > 0.3, x > 0], [HAIR, BACK, LEFT], RIGHT).astype(np.uint8)
    return sphere * [0.5, 0.5, 1], ConvexHull(sphere).simplices, labels


def label_at(picture, across, down):
    pixel = np.array(picture.getpixel((int(across * picture.width), int(down * picture.height))), float)
    return int((unit(SAPIENS_V1.colours[: len(SAPIENS_V1)].astype(float)) @ pixel).argmax())


def one_view(*mesh, degrees=0, **options):
    return preview(*mesh[:3], SAPIENS_V1, *mesh[3:], height=100, views=[degrees], with_legend=False, **options)


@pytest.mark.parametrize(("count", "with_faces"), [(500, True), (40_000, True), (5000, False), (40_000, False)])
def test_the_front_view_shows_the_persons_left_on_the_right(count, with_faces):
    vertices, faces, labels = egg(count)
    mesh = vertices, faces if with_faces else None, labels
    front = one_view(*mesh)
    assert [label_at(front, *place) for place in [(0.5, 0.1), (0.65, 0.6), (0.35, 0.6)]] == [HAIR, LEFT, RIGHT]
    assert label_at(one_view(*mesh, degrees=180), 0.5, 0.6) == BACK
    assert label_at(one_view(*mesh, degrees=90), 0.4, 0.6) == LEFT


def test_frame_unit_and_far_specks_do_not_change_the_picture():
    vertices, faces, labels = egg(500)
    rotation = Rotation.random(random_state=1).as_matrix()
    speck = np.array([[40, 0, 9], [40.01, 0, 9], [40, 0, 9.01]])
    moved = np.vstack([vertices, speck]) @ rotation * 1000 + 1e6
    other = one_view(moved, np.vstack([faces, [500, 501, 502]]), np.append(labels, [HAIR] * 3), rotation)
    assert np.abs(np.asarray(other, float) - np.asarray(one_view(vertices, faces, labels))).mean() < 0.5


def test_the_legend_has_a_swatch_for_each_part_present_and_no_other():
    vertices, faces, labels = egg(500)
    labels[0] = MISSING
    picture = preview(vertices, faces, labels, SAPIENS_V1, height=200, views=[])
    colours = {colour for _, colour in picture.getcolors(1 << 16)}
    shown = {label for label in range(len(SAPIENS_V1)) if tuple(SAPIENS_V1.colours[label]) in colours}
    assert shown == {0, HAIR, LEFT, RIGHT, BACK}


@pytest.mark.parametrize("faces", [None, np.array([[0, 1, 2]])])
def test_a_mesh_with_no_extent_still_gets_a_picture(faces):
    assert one_view(np.zeros((3, 3)), faces, np.ones(3, np.uint8)).height == 100


def test_a_sheet_holds_every_picture():
    picture = one_view(*egg(50), title="egg")
    assert sheet([picture] * 5, 2).size == (2 * picture.width, 3 * picture.height)


def test_the_z_buffer_agrees_with_testing_every_pixel_against_every_triangle():
    points = np.random.default_rng(2).uniform(-10, 50, (60, 3)).astype(np.float32)
    faces = np.arange(60).reshape(-1, 3)
    rows, columns = np.indices((30, 40)).reshape(2, -1)
    corners = np.concatenate([points[faces][..., :2], np.ones((20, 3, 1))], axis=2)
    weights = np.stack([columns, rows, np.ones(len(rows))], axis=1) @ np.linalg.inv(corners)
    depths = np.where((weights >= 0).all(axis=2), np.einsum("fpi,fi->fp", weights, points[faces][..., 2]), np.inf)
    expected = np.where(np.isfinite(depths.min(axis=0)), depths.argmin(axis=0), EMPTY)
    assert (draw_triangles(points, faces, (30, 40)).ravel() == expected).mean() > 0.998
