import numpy as np
import pytest

from humanseg.core.class_names import PARTS, class_mapping
from humanseg.core.errors import HumansegError
from humanseg.core.labels import CIHP, FINE, SAPIENS_V1, SAPIENS_V2

SETS = [SAPIENS_V1, SAPIENS_V2, CIHP, FINE]


@pytest.mark.parametrize("labels", SETS, ids=lambda labels: labels.name)
def test_a_sets_own_names_map_to_it_and_the_built_in_classes_cover_it(labels):
    own = class_mapping(labels.names, labels)
    assert np.array_equal(own, np.eye(len(labels)))
    built_in = class_mapping(PARTS, labels)
    assert built_in.any(axis=0).all() and np.allclose(built_in.sum(axis=1), 1)


def test_published_spellings():
    def mapped(name, labels):
        (row,) = class_mapping([name], labels)
        return {labels.names[label]: row[label] for label in np.flatnonzero(row)}

    assert mapped("UpperClothes", SAPIENS_V1) == {"upper_clothing": 1}
    assert mapped("Torso-skin", SAPIENS_V1) == {"torso": 1}
    assert mapped("Left_Sock", SAPIENS_V1) == {"left_foot": 1}
    assert mapped("Left_Sock", CIHP) == {"socks": 1}
    assert mapped("Lower_Lip", SAPIENS_V1) == {"face_neck": 1}
    assert mapped("arms", CIHP) == {"left_arm": 0.5, "right_arm": 0.5}
    with pytest.raises(HumansegError, match="'LABEL_3' is unknown"):
        mapped("LABEL_3", CIHP)
