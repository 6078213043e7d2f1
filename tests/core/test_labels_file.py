import numpy as np
import pytest

from humanseg.core.errors import HumansegError
from humanseg.core.labels import BODY, CIHP, MISSING, SAPIENS_V1, SAPIENS_V2
from humanseg.core.labels_file import LabelsFile
from humanseg.core.split import split_folder

TRIANGLE = {"vertices": np.eye(3), "faces": np.array([[0, 1, 2]]), "labels": np.array([1, 16, MISSING])}


def test_a_version_1_file_opens_whole(tmp_path):
    arrays = TRIANGLE | {
        "names": SAPIENS_V2.names, "confidence": [0.5, 1, 0], "object_names": ["Körper", "b"], "object_offsets": [0, 2],
        "fine": [1, 9, MISSING], "body": [1, 2, 3], "joints": np.ones((22, 3)), "rotation": np.eye(3),
    }  # fmt: skip
    np.savez(tmp_path / "a.npz", format_version=1, **arrays)
    LabelsFile.load(tmp_path / "a.npz").save(tmp_path / "b.npz")
    with np.load(tmp_path / "b.npz", allow_pickle=False) as saved:
        assert set(saved) == {"format_version", *arrays}
        for name, value in arrays.items():
            assert np.array_equal(saved[name], value), name


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "format version 99"),
        ({"labels": np.array([1, 2])}, "do not match"),
        ({"labels": np.array([1, 2, 40])}, "no name"),
        ({"names": np.array([{"a": 1}])}, "not a readable labels file"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, change, message):
    np.savez(tmp_path / "bad.npz", **TRIANGLE | {"names": SAPIENS_V2.names} | change)
    with pytest.raises(HumansegError, match=f"bad.npz.*{message}"):
        LabelsFile.load(tmp_path / "bad.npz")


def test_labels_in_other_sets():
    mesh = LabelsFile(**TRIANGLE, names=SAPIENS_V2.names)
    assert mesh.labels_in(SAPIENS_V1).tolist() == [1, SAPIENS_V1.id("face_neck"), MISSING]
    for absent in (CIHP, BODY):
        with pytest.raises(HumansegError, match=f"labelled in sapiens_v2, which does not give {absent.name}"):
            mesh.labels_in(absent)


def test_the_split_is_seeded_and_keeps_a_person_together(tmp_path):
    for person in range(100):
        for take in "ab":
            (tmp_path / f"p{person}_{take}.npz").touch()
    split = split_folder(tmp_path, 0, "(.*)_")
    people = {part: {name.partition("_")[0] for name in names} for part, names in split.items()}
    assert {part: len(names) for part, names in people.items()} == {"train": 75, "validation": 10, "test": 15}
    assert len(set.union(*people.values())) == 100 and sum(map(len, split.values())) == 200
    assert split == split_folder(tmp_path, 0, "(.*)_") != split_folder(tmp_path, 1, "(.*)_")
