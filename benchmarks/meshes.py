"""Meshes of any size to time things on."""

from scipy import sparse

from humanseg.core.welded import nearest_vertices
from humanseg.training.people.assets import Assets
from humanseg.training.people.person import Person, generate
from humanseg.training.people.pieces import Piece


def resized(person: Person, count: int) -> Person:
    """The person on about that many vertices."""
    piece, rounds = Piece("", person.vertices, person.faces, sparse.csr_array((len(person.vertices), 1))), 0
    while len(person.faces) * 4**rounds < 2 * count:
        rounds += 1
    piece = piece.decimated(2 * count // 4**rounds)
    for _ in range(rounds):
        piece = piece.subdivided()
    return person.remeshed(piece.vertices, piece.faces, nearest_vertices(person.vertices, piece.vertices))


def scan(count: int, seed: int = 0, style: str = "scan") -> Person:
    """A held-out person on about that many vertices."""
    return resized(generate(seed, Assets(None), held_out=True, style=style), count)
