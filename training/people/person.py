"""One labelled person from a seed."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.labels import BODY, FINE, MISSING, SAPIENS_V1, SKIN_OF_REGION, LabelSet
from ...core.labels_file import LabelsFile
from ...core.lattice import sample_surface
from ...core.mesh import face_areas, vertex_normals
from ...core.neighbours import kd_tree
from ...core.visibility import outer_surface
from .assets import Assets
from .bodies import apply_affines, random_body
from .figure import Figure
from .outfits import dress
from .pieces import Piece, decimate
from .poses import body_frame, random_pose
from .scanner import fuse, roughen, smoothed
from .shapes import angles, choose, column, grid_mesh, loft, log_uniform, noise
from .template import Template

STYLES = {"smooth": 35, "scan": 28, "game": 15, "low_poly": 22}  # with how often each is drawn


@dataclass
class Person:
    """A posed mesh in metres, upright. All but `faces` and `joints` have a row for each vertex."""

    vertices: np.ndarray
    faces: np.ndarray
    fine: np.ndarray  # ids in FINE; MISSING on a patch of floor
    body: np.ndarray  # ids in BODY; likewise
    rest: np.ndarray  # positions before posing
    piece: np.ndarray  # 0 for the skin, and an id for each other piece
    colours: np.ndarray  # sRGB in 0..1
    joints: np.ndarray

    @property
    def rotation(self) -> np.ndarray:
        return np.eye(3)

    def remeshed(self, vertices: np.ndarray, faces: np.ndarray, source: np.ndarray) -> "Person":
        """The person on another mesh, each of whose vertices is like our vertex `source`."""
        carried = {name: getattr(self, name)[source] for name in ("fine", "body", "rest", "piece", "colours")}
        return Person(vertices, faces, joints=self.joints, **carried)

    def labels_file(self, labels: LabelSet = SAPIENS_V1) -> LabelsFile:
        ids = self.body if labels is BODY else labels.merge(self.fine)
        return LabelsFile(
            self.vertices, self.faces, ids, labels.names,
            fine=self.fine, body=self.body, joints=self.joints, rotation=self.rotation,
        )  # fmt: skip


def _labels(piece: Piece, template: Template) -> tuple[np.ndarray, np.ndarray]:
    body = (piece.bind @ template.regions).argmax(axis=1)
    if piece.label == "skin":
        return np.where(piece.bind @ template.lips > 0.5, FINE.id("lip"), SKIN_OF_REGION[body]), body
    left, right = (FINE.id(piece.label.format(side)) for side in ("left", "right"))
    return np.where(piece.bind @ template.vertices[:, 0] > 0, left, right), body


def _reduced(pieces: list[Piece], faces: float) -> list[Piece]:
    """About that many faces in all, with more for the skin, which has the face and the fingers."""
    shares = np.array([face_areas(piece.vertices, piece.faces).sum() for piece in pieces]) ** 0.8
    shares[0] += 0.6
    pieces = [piece.decimated(max(80, int(faces * share))) for piece, share in zip(pieces, shares / shares.sum())]
    return [piece for piece in pieces if len(piece.faces)]


def _assembled(rng: np.random.Generator, figure: Figure, pieces: list[Piece], pose: np.ndarray) -> Person:
    template = figure.template
    joints = template.joints(apply_affines(pose, figure.base))
    upright = body_frame(joints).astype(np.float32)
    sizes = [len(piece.vertices) for piece in pieces]
    fine, body = (np.concatenate(part).astype(np.uint8) for part in zip(*(_labels(p, template) for p in pieces)))
    flat = {label: rng.random(3, np.float32) for label in sorted({piece.label for piece in pieces})}
    flat["hair"] = np.array([0.8, 0.65, 0.45], np.float32) ** rng.uniform(0.5, 3) * rng.uniform(0.05, 1)
    flat["face"] = flat["hair"]
    colours = [np.broadcast_to(flat[p.label] if p.colours is None else p.colours, p.vertices.shape) for p in pieces]
    return Person(
        vertices=np.concatenate([apply_affines(piece.bind @ pose, piece.vertices) for piece in pieces]) @ upright.T,
        faces=np.concatenate([piece.faces + start for piece, start in zip(pieces, np.cumsum([0, *sizes]))]),
        fine=fine,
        body=body,
        rest=np.concatenate([piece.vertices for piece in pieces], dtype=np.float32),
        piece=np.repeat(np.arange(len(pieces)), sizes),
        colours=np.concatenate(colours, dtype=np.float32),
        joints=joints @ upright.T,
    )


def _fused(rng: np.random.Generator, person: Person) -> Person:
    samples = outer_surface(sample_surface(person.vertices, person.faces, 0.0045))
    vertices, faces = fuse(samples.points, samples.normals, rng.uniform(0.006, 0.008), rng.uniform(0.35, 0.75))
    tree = kd_tree(samples.points)
    outside = vertices + vertex_normals(vertices, faces) * 0.005  # From there the outer of two close layers is nearer.
    distances, nearest = tree.query(outside, distance_upper_bound=0.04)
    found = np.isfinite(distances)
    faces = (np.cumsum(found) - 1)[faces[found[faces].all(axis=1)]]
    return person.remeshed(vertices[found], faces, samples.vertex[nearest[found]])


def _on_floor(rng: np.random.Generator, person: Person) -> Person:
    """With a patch of floor, or a stand, under the lowest part."""
    z = person.vertices[:, 2]
    feet = person.vertices[z < z.min() + 0.06]
    outline = log_uniform(rng, 0.15, 0.5) * (1 + noise(rng, angles(32)[:, None] * [1, 1, 1], 3) * rng.uniform(0, 0.2))
    heights = z.min() + 0.012 - np.array([0, 0, 0, rng.uniform(0, 0.06) * (rng.random() < 0.5)])
    vertices, faces = grid_mesh(loft(column(feet.mean(axis=0), heights), np.outer([0, 0.5, 1, 1], outline)))
    count = len(person.vertices)
    person = person.remeshed(
        np.concatenate([person.vertices, vertices]),
        np.concatenate([person.faces, faces + count]),
        np.concatenate([np.arange(count), np.full(len(vertices), z.argmin())]),
    )
    person.fine[count:] = person.body[count:] = MISSING
    return person


def scanned(rng: np.random.Generator, person: Person, fused: bool) -> Person:
    """With a scanner's faults, and if `fused` as one surface."""
    if fused:
        person = _fused(rng, person)
    if fused and rng.random() < 0.2:
        person.vertices = smoothed(person.vertices, person.faces, int(rng.integers(1, 5)))
    if rng.random() < 0.7:
        person.vertices = roughen(rng, person.vertices, person.faces)
    if rng.random() < 0.4 and (count := int(log_uniform(rng, 7000, 40000))) < len(person.faces):
        person = person.remeshed(*decimate(person.vertices, person.faces, count))
    if rng.random() < 0.1:
        holes = noise(rng, person.vertices, rng.uniform(0.1, 0.4)) > rng.uniform(1.4, 2.2)
        person = replace(person, faces=person.faces[~holes[person.faces[:, 0]]])
    return _on_floor(rng, person) if rng.random() < 0.08 else person


def generate(seed: int, assets: Assets, held_out: bool = False, style: str | None = None) -> Person:
    """The person of that seed. Held-out people have seeds of their own, and only wearables and motions that training
    never sees, wherever there are any of the kind."""
    rng = np.random.default_rng([seed, held_out])
    style = style or choose(rng, **STYLES)
    stylised = rng.random() < {"low_poly": 0.75, "game": 0.4}.get(style, 0.06)
    figure = Figure(rng, assets, random_body(rng, assets.template, stylised), style, held_out)
    dress(figure)
    pieces = figure.visible_pieces()
    if style == "low_poly":
        pieces = _reduced(pieces, log_uniform(rng, 1800, 8000))
    elif style == "game" and rng.random() < 0.5:
        pieces = _reduced(pieces, log_uniform(rng, 7000, 20000))
    person = _assembled(rng, figure, pieces, random_pose(rng, assets, figure.base, held_out, figure.body.heavy))
    return scanned(rng, person, style == "scan") if figure.fine else person
