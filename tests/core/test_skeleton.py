import numpy as np

from humanseg.core.labels import BODY
from humanseg.core.mesh import lengths
from humanseg.core.skeleton import skin_weights
from humanseg.core.welded import WeldedMesh


def test_a_stray_patch_follows_what_is_around_it_and_true_regions_stay(sample_person):
    person, hand = sample_person, BODY.id("left_hand")
    surface, regions = WeldedMesh(person.vertices, person.faces), person.body.copy()
    skin = np.flatnonzero((person.piece == 0) & (regions == BODY.id("head")) & (surface.areas[surface.welded] > 0))
    stray = skin[lengths(person.vertices[skin] - person.vertices[skin[0]]) < 0.02]
    regions[stray] = hand
    weights = skin_weights(surface, regions, person.joints)
    assert len(stray) > 5 and not (weights.ids[stray] == hand).any()
    assert (weights.ids[:, 0] == person.body).mean() > 0.99
