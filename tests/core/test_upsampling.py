"""Perfect labels on the cloud's points, carried to the vertices."""

import numpy as np
import pytest

from humanseg.core.cloud import CloudShape, make_cloud
from humanseg.core.coherence import by_island
from humanseg.core.labels import BODY, FINE, MISSING, SAPIENS_V1
from humanseg.core.mesh import sum_by, vertex_areas
from humanseg.core.surface import prepare_surface
from humanseg.core.upsampling import to_vertices
from humanseg.training.people.person import generate


def share_right(person):
    surface, _, points, faces = prepare_surface(person.vertices, person.faces)
    cloud = make_cloud(surface, CloudShape())
    votes = np.hstack([np.eye(256, len(FINE))[person.fine], np.eye(256, len(BODY))[person.body]])[surface.vertex]
    values = (sum_by(cloud.cell, votes, 4096) + 1e-4) / np.bincount(cloud.cell, minlength=4096).clip(1)[:, None]
    result = to_vertices(points, faces, surface, cloud, values.astype(np.float32))
    areas = vertex_areas(person.vertices, person.faces) * (person.fine != MISSING)
    return np.average(result.best(SAPIENS_V1)[0] == SAPIENS_V1.merge(person.fine), weights=areas)


@pytest.mark.parametrize(("style", "least"), [("scan", 0.97), ("game", 0.95), ("low_poly", 0.95)])
def test_little_is_lost_hidden_layers_included(bare_assets, style, least):
    assert np.mean([share_right(generate(seed, bare_assets, style=style)) for seed in range(2)]) > least


@pytest.mark.parametrize(("style", "least"), [("scan", 0.97), ("smooth", 0.95)])
def test_a_dense_mesh_loses_as_little(bare_assets, monkeypatch, style, least):
    monkeypatch.setattr("humanseg.core.upsampling._DENSE", 0)
    assert share_right(generate(1, bare_assets, style=style)) > least


def test_a_dense_cloud_with_no_border_keeps_its_one_value(sample_person):
    surface = prepare_surface(sample_person.vertices, sample_person.faces).surface
    value = np.random.default_rng(0).random(len(FINE) + len(BODY), np.float32)
    points, no_faces = surface.points.repeat(5, axis=0), np.empty((0, 3), int)
    result = to_vertices(points, no_faces, surface, make_cloud(surface, CloudShape()), np.tile(value, (4096, 1)))
    regions = result.of_nodes(BODY)
    assert len(regions) < len(surface.points) / 2
    assert np.abs(regions[result.node, 1:] - value[len(FINE) + 1 :]).max() < 1e-5


def test_an_islands_doubtful_patch_follows_the_island_but_a_sure_one_stays():
    top, arm, pants = (FINE.id(name) for name in ("top", "left_arm", "pants"))
    parts = np.zeros((300, len(FINE)), np.float32)
    parts[:, top], parts[200:] = 1, np.eye(len(FINE))[pants]
    parts[:20, [top, arm]], parts[100:120, [top, arm]] = [0.3, 0.7], [0.01, 0.99]
    labels = by_island(parts, np.arange(300) // 100, np.ones(300)).argmax(axis=1)
    assert (labels[:100] == top).all() and (labels[100:120] == arm).all() and (labels[200:] == pants).all()
