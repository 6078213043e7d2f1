import threading

import numpy as np
import pytest
from scipy.spatial import KDTree

import humanseg
from humanseg.core.neighbours import nearest_three


def test_three_nearest_neighbours_match_brute_force():
    points, queries = np.random.default_rng(0).random((2, 300, 3))
    near, weights = nearest_three(KDTree(points), queries, slack=0)
    distances = np.linalg.norm(queries[:, None] - points, axis=2)
    assert (near == distances.argsort(axis=1)[:, :3]).all()
    inverse = 1 / np.sort(distances, axis=1)[:, :3]
    assert weights == pytest.approx(inverse / inverse.sum(axis=1, keepdims=True), abs=1e-3)


def test_segmenting_starts_no_python_thread_in_blender(sample_person, monkeypatch):
    pytest.importorskip("bpy")
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (started.append(thread), start(thread)))
    for faces in (sample_person.faces, None):
        humanseg.segment(sample_person.vertices, faces)
    assert started == []
