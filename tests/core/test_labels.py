import numpy as np
import pytest

from humanseg.core.errors import HumansegError
from humanseg.core.labels import BODY, CIHP, FINE, LABEL_SETS, MISSING, SAPIENS_V1, SAPIENS_V2, label_set


@pytest.mark.parametrize("labels", [SAPIENS_V1, SAPIENS_V2, CIHP], ids=lambda labels: labels.name)
def test_every_class_is_a_merge_of_fine_ones_that_keeps_sides(labels):
    assert set(labels.from_fine) == set(range(len(labels)))
    assert (labels.from_fine[FINE.mirror] == labels.mirror[labels.from_fine]).all()
    assert labels.merge(np.array([MISSING])) == MISSING


def test_boots_are_feet_gloves_are_hands_and_a_dress_is_upper_clothing():
    fine = np.array([FINE.id(name) for name in ("left_shoe", "right_glove", "dress")])
    assert [SAPIENS_V1.names[i] for i in SAPIENS_V1.merge(fine)] == ["left_foot", "right_hand", "upper_clothing"]


def test_group_names():
    assert [SAPIENS_V1.group_name(i) for i in (2, 6)] == ["Seg.FaceNeck", "Seg.Arm.L"]
    assert BODY.group_name(BODY.id("right_upper_arm")) == "Body.UpperArm.R"


def test_the_parts_of_a_set_differ_in_colour():
    for labels in LABEL_SETS.values():
        assert len(np.unique(labels.colours[: len(labels)], axis=0)) == len(labels)


def test_an_unknown_set_lists_the_known():
    with pytest.raises(HumansegError, match="sapiens_v1"):
        label_set("coco")
