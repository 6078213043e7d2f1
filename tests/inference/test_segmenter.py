"""The shipped weights through `humanseg.segment`, on generated people that training never saw."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from untidy import SAME_SURFACE, share_kept

import humanseg
from humanseg.core.labels import BODY, LABEL_SETS, SAPIENS_V1
from humanseg.core.mesh import lengths, vertex_areas
from humanseg.core.metrics import confusion, scores
from humanseg.inference.evaluation import model_predictor, score_meshes
from humanseg.training.people.non_people import generate_non_person
from humanseg.training.people.person import STYLES, generate
from humanseg.training.people.pieces import decimate
from humanseg.training.people.shapes import blob, grid_mesh


@pytest.fixture(scope="module")
def people(bare_assets):
    return [generate(seed, bare_assets, held_out=True, style=style) for seed, style in enumerate([*STYLES] * 2)]


@pytest.fixture(scope="module")
def clean(people):
    """The labels of one person in each style."""
    return [humanseg.segment(person.vertices, person.faces).labels for person in people[: len(STYLES)]]


def agreement(person, labels, others):
    return np.average(labels == others, weights=vertex_areas(person.vertices, person.faces))


@pytest.mark.parametrize("labels", LABEL_SETS.values(), ids=LABEL_SETS)
def test_generated_people_are_labelled_well(people, labels):
    matrix = 0
    for person in people:
        result = humanseg.segment(person.vertices, person.faces, labels.name)
        assert result.is_person and result.names == labels.names
        assert result.labels.min() > 0 and 0 <= result.confidence.min() <= result.confidence.max() <= 1
        truth = person.labels_file(labels).labels
        matrix += confusion(truth, result.labels, len(labels), vertex_areas(person.vertices, person.faces))
    assert scores(matrix).accuracy > 0.88


@pytest.mark.parametrize(("pattern", "least"), [("hsrd_*.npz", 0.80), ("quat_*.npz", 0.88)])
def test_real_meshes_are_labelled_well(shared, pattern, least):
    results = score_meshes((shared / "eval").glob(pattern), SAPIENS_V1, model_predictor(SAPIENS_V1, None))
    assert scores(sum(result.by_area for result in results)).accuracy >= least


@pytest.mark.parametrize("seed", range(8))
def test_any_rotation_unit_and_offset_give_the_same_labels(people, seed):
    person, rng = people[seed], np.random.default_rng(seed)
    turn, scale = Rotation.random(random_state=rng).as_matrix(), 10 ** rng.uniform(-2, 3)
    plain = humanseg.segment(person.vertices, person.faces)
    moved = humanseg.segment(person.vertices @ turn.T * scale + 1e6, person.faces)
    assert agreement(person, plain.labels, moved.labels) >= 0.98
    assert np.linalg.det(moved.rotation) == pytest.approx(1)
    assert np.degrees(Rotation.from_matrix(moved.rotation @ turn).magnitude()) < 25
    assert lengths((moved.joints - 1e6) / scale @ turn - person.joints).mean() < 0.05


@pytest.mark.parametrize("change", SAME_SURFACE)
def test_an_untidy_mesh_gets_the_clean_ones_labels(people, clean, change):
    for seed, (person, labels) in enumerate(zip(people, clean)):
        assert share_kept(change, np.random.default_rng(seed), person.vertices, person.faces, labels) >= 0.98


def test_untidy_real_meshes_get_the_clean_ones_labels(shared):
    rng = np.random.default_rng(0)
    for mesh in map(humanseg.LabelsFile.load, sorted((shared / "eval").glob("*.npz"))):
        labels = humanseg.segment(mesh.vertices, mesh.faces).labels
        for change in SAME_SURFACE:
            assert share_kept(change, rng, mesh.vertices, mesh.faces, labels) >= 0.98, change.__name__


def test_a_symmetric_figure_gets_symmetric_labels(people):
    person = people[2]
    left = person.faces[person.rest[person.faces, 0].min(axis=1) > -1e-4]
    vertices, faces = np.vstack([person.rest, person.rest * [-1, 1, 1]]), np.vstack([left, left + len(person.rest)])
    result = humanseg.segment(vertices, faces)
    areas = vertex_areas(person.rest, left) * (person.rest[:, 0] > 1e-3)
    for labels, mirror in ((result.labels, SAPIENS_V1.mirror), (result.body, BODY.mirror)):
        one, other = labels.reshape(2, -1)
        assert np.average(mirror[one] == other, weights=areas) > 0.995


def test_a_point_cloud_and_a_500_vertex_figure_are_labelled_sensibly(people):
    person = people[1]
    truth = person.labels_file().labels
    cloud = humanseg.segment(person.vertices)
    assert cloud.is_person and agreement(person, truth, cloud.labels) > 0.85
    vertices, faces, source = decimate(person.vertices, person.faces, 1000)
    few = humanseg.segment(vertices, faces)
    assert few.is_person and np.average(few.labels == truth[source], weights=vertex_areas(vertices, faces)) > 0.7


@pytest.mark.parametrize(
    ("width", "thickness", "bumps"), [(0.6, 0, 0), (1.5, 0, 0), (2, 0.04, 0), (3, 0, 0.003), (9, 0, 0)]
)
def test_a_floor_of_any_size_leaves_the_labels_sensible(people, clean, width, thickness, bumps):
    floor, floor_faces = grid_mesh(blob((width / 2, width / 2, thickness / 2), 60, 96))
    for person, labels in zip(people, clean):
        rise = person.vertices[:, 2].min() - thickness / 2 + np.random.default_rng(0).normal(0, bumps, (len(floor), 1))
        vertices = np.vstack([person.vertices, floor + rise * [0, 0, 1]])
        result = humanseg.segment(vertices, np.vstack([person.faces, floor_faces + len(labels)]))
        assert result.is_person and agreement(person, labels, result.labels[: len(labels)]) > 0.85


def test_what_is_not_one_person_is_recognised_and_gets_no_confidence(bare_assets, people):
    head = people[0].faces[people[0].body[people[0].faces[:, 0]] == 1]
    pairs = [np.vstack([people[0].vertices, people[0].vertices + np.array([apart, 0, 0])]) for apart in (0.9, 5, 20)]
    for vertices, faces in (
        grid_mesh(blob((1, 1, 1), 200)),
        grid_mesh(blob((0.01, 0.01, 0.9), 60, 8)),
        (people[0].vertices, head),
        *((pair, np.vstack([people[0].faces, people[0].faces + len(people[0].vertices)])) for pair in pairs),
        (np.eye(3), [[0, 1, 2]]),
    ):
        result = humanseg.segment(vertices, faces)
        assert not result.is_person and result.confidence.max() < 0.5
    others = [humanseg.segment(*generate_non_person(seed, bare_assets, held_out=True)) for seed in range(12)]
    assert sum(result.is_person for result in others) <= 1


@pytest.mark.parametrize(
    ("vertices", "faces", "message"),
    [
        ([], None, "no vertices"),
        (np.ones((5, 2)), None, r"\(V, 3\)"),
        ([[0, 0, 0], [1, np.nan, 0], [0, 1, 0]], [[0, 1, 2]], "NaN.*vertex 1"),
        (np.eye(3), [[1, 2, 3]], "vertices 1 to 3, but there are 3"),
        (np.eye(3), [[0.0, 1, 2]], "integers"),
        (np.ones((3, 3)), [[0, 1, 2]], "zero area"),
        ([[0, 0, 0], [1, 0, 0], [0.5, 1e-6, 0]], [[0, 1, 2]], "too thin"),
        (np.eye(3), None, "too few"),
        (np.broadcast_to(np.float32(0), (50_000_001, 3)), None, "limit"),
    ],
)
def test_bad_input_names_the_cause(vertices, faces, message):
    with pytest.raises(humanseg.HumansegError, match=message):
        humanseg.segment(vertices, faces)


def test_segmenting_imports_neither_torch_nor_bpy():
    code = "import sys, humanseg; humanseg.segment; sys.exit('torch' in sys.modules or 'bpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_point_cloud_may_mark_lost_points_with_the_largest_float(sample_person):
    points = sample_person.vertices
    result = humanseg.segment(np.vstack([points, np.full((3, 3), np.finfo(np.float32).max)]))
    assert (result.labels[:-3] == humanseg.segment(points).labels).mean() > 0.98
    assert np.isfinite(result.confidence).all()
