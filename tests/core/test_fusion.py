import numpy as np

from humanseg.core.fusion import TRUST, fuse
from humanseg.core.labels import SAPIENS_V1
from humanseg.core.sides import Sides
from humanseg.core.welded import WeldedMesh


def opinion(count, **shares):
    result = np.zeros((count, len(SAPIENS_V1)), np.float32)
    for name, share in shares.items():
        result[:, SAPIENS_V1.id(name)] = share
    return result


def fused(person, teacher, network, look, seen=slice(None)):
    mesh = WeldedMesh(person.vertices, person.faces)
    votes = np.zeros((len(mesh), len(SAPIENS_V1)), np.float32)
    where = seen if isinstance(seen, slice) else seen(mesh.points)
    votes[where] = 40 * opinion(len(mesh), **teacher)[where]
    classes, confidence = fuse(
        mesh, votes, opinion(len(mesh), **network), SAPIENS_V1, Sides(mesh, np.eye(3)), TRUST[look]
    )
    assert confidence.min() >= 0 and confidence.max() <= 1
    return np.array(SAPIENS_V1.names)[classes], mesh.points


def test_colour_views_overrule_a_surer_network_and_clay_views_do_not(sample_person):
    teacher, network = {"torso": 0.8, "upper_clothing": 0.2}, {"torso": 0.01, "upper_clothing": 0.99}
    assert set(fused(sample_person, teacher, network, "textured")[0]) == {"torso"}
    assert set(fused(sample_person, teacher, network, "clay")[0]) == {"upper_clothing"}


def test_a_part_with_sides_competes_as_one_and_takes_the_networks_side(sample_person):
    teacher, network = {"left_arm": 0.3, "right_arm": 0.3, "torso": 0.4}, {"right_arm": 0.5, "torso": 0.5}
    assert set(fused(sample_person, teacher, network, "textured")[0]) == {"right_arm"}


def test_what_is_far_from_any_vote_keeps_the_networks_class(sample_person):
    names, points = fused(sample_person, {"hair": 1}, {"torso": 1}, "textured", lambda points: points[:, 2] > 0)
    assert set(names[points[:, 2] > 0.05]) == {"hair"} and set(names[points[:, 2] < -0.1]) == {"torso"}
