import numpy as np
import pytest

from humanseg.inference.patches import GRID, MOST_AREA, PATCH, cut_patches, neighbours


@pytest.mark.parametrize("height, width, radii", [(1024, 768, (480, 120)), (90, 200, (20, 90)), (600, 600, (290, 290))])
def test_each_pixel_finds_its_own_colour_among_the_patches(height, width, radii):
    rows, columns = np.mgrid[:height, :width]
    distance = np.hypot((rows - height / 2) / radii[0], (columns - width / 2) / radii[1])
    picture = np.dstack([rows * 255 // height, columns * 255 // width, rows * 0]).astype(np.uint8)
    picture[distance >= 1] = 255
    patches = cut_patches(picture, distance < 1)
    errors = np.abs(patches.colours.reshape(-1, 3)[patches.pixels] * 255 - picture[distance < 1])
    assert errors[distance[distance < 1] < 0.9].max() < 2
    assert np.array_equal(np.unique(patches.pixels // PATCH**2), np.arange(len(patches.places)))
    assert len(patches.places) < 1.3 * MOST_AREA / PATCH**2


def test_neighbours_do_not_wrap_round_the_square():
    places = np.array([0, 1, GRID - 1, GRID])
    assert neighbours(places)[0].tolist() == [4, 4, 4, 4, 0, 1, 4, 3, 4]
    assert neighbours(places)[2].tolist() == [4, 4, 4, 4, 2, 4, 4, 4, 4]
