import numpy as np
import pytest
from PIL import Image

from humanseg.core.errors import HumansegError
from humanseg.inference.teachers import load_teacher

MASK = np.zeros((40, 20), bool)
MASK[:, :10] = True


@pytest.fixture
def teacher(tmp_path):
    (tmp_path / "classes.txt").write_bytes("\ufeffBackground\r\nHair\r\nPants\r\n".encode())
    return load_teacher(f"images:{tmp_path}")


def test_a_palette_image_of_another_size_is_read_by_its_ids(teacher, tmp_path):
    image = Image.fromarray(np.uint8([[1, 0], [2, 0]]))
    image.putpalette([0, 0, 0, 255, 0, 0, 0, 0, 255])
    image.save(tmp_path / "view.png")
    assert teacher.names == ("Background", "Hair", "Pants")
    assert teacher.parse(None, MASK, "view").argmax(axis=1).tolist() == [1] * 200 + [2] * 200


@pytest.mark.parametrize(
    "pixels, cause",
    [
        ([[3, 0]], "values below 3"),
        ([[[1, 1, 1]]], "grey or palette"),
        ([[0, 1]], "does not line up"),
        (None, "cannot read"),
    ],
)
def test_a_wrong_image_is_named(teacher, tmp_path, pixels, cause):
    if pixels:
        Image.fromarray(np.uint8(pixels)).save(tmp_path / "view.png")
    with pytest.raises(HumansegError, match=cause) as error:
        teacher.parse(None, MASK, "view")
    assert "view.png" in str(error.value)


def test_the_classes_must_be_listed(tmp_path):
    with pytest.raises(HumansegError, match=r"classes\.txt must list"):
        load_teacher(f"images:{tmp_path}")
