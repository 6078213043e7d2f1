"""The vertex lists of OBJ and PLY files, exactly as written.

Blender's importers read everything else. They drop an OBJ's unused vertices, turn NaN into 0 and round to float32,
which ruins a scan with map coordinates, so the order and the positions are taken from here.
"""

import codecs
import itertools
import os
import re
from pathlib import Path

import numpy as np

from .limits import check_vertex_count

_V_LINE = re.compile(rb"\n[ \t]*v[ \t]([^\n]*)")
_INDEX_BASE = 4096  # Keeps both digits of an index exact in float32.
_PLY_TYPES = {
    **dict(zip(("char", "uchar", "short", "ushort", "int", "uint", "float", "double"), "bBhHiIfd")),
    **dict(zip(("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"), "bBhHiIfd")),
}


def obj_vertices(path: Path) -> np.ndarray:
    """(V, 3) float64, one for each `v` line. Raises ValueError if one is malformed."""
    text = _obj_text(path)
    check_vertex_count(text.count(b"\nv "))
    lines = _V_LINE.findall(text)
    if not lines:
        raise ValueError("it has no `v` lines")
    if _is_cut(text):
        raise ValueError("it ends in the middle of a line")
    # With no comment sign, since Windows writes NaN as `-1.#IND`, which must not read as -1.
    return np.loadtxt(lines, usecols=(0, 1, 2), ndmin=2, encoding="latin-1", comments=None)


def ends_with_newline(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read(1) in b"\r\n"


def write_obj_without_bom(path: Path, copy: Path) -> None:
    """Copy an OBJ less its byte order mark, still referring to the original's materials."""

    def from_the_copy(line: re.Match[bytes]) -> bytes:
        return b"\nmtllib " + os.fsencode(os.path.relpath(path.parent / os.fsdecode(line[1]), copy.parent))

    copy.write_bytes(re.sub(rb"\nmtllib[ \t]+([^\r\n]+)", from_the_copy, _obj_text(path)))


def write_numbered_obj(path: Path, copy: Path) -> None:
    """Copy an OBJ with each vertex moved to a place that spells its index, for `obj_numbers` to read after import."""
    counter = itertools.count()
    text = _obj_text(path)
    copy.write_bytes(_V_LINE.sub(lambda _: b"\nv %d %d 0" % divmod(next(counter), _INDEX_BASE), text))


def obj_numbers(positions: np.ndarray) -> np.ndarray:
    """(N,) the `v` line of each vertex imported from a numbered OBJ."""
    return positions[:, 0].astype(np.intp) * _INDEX_BASE + positions[:, 1].astype(np.intp)


def ply_vertices(path: Path) -> np.ndarray | None:
    """(V, 3) float64, or None unless plain vertices come first in the file. Raises ValueError if they are malformed."""
    with path.open("rb") as file:
        if file.readline(16).strip() != b"ply":
            raise ValueError("it does not start with a PLY header")
        lines = (line.decode("latin-1").split() for line in file)
        header = [words for words in itertools.takewhile(lambda words: words != ["end_header"], lines) if words]
        layout = next((words[1:2] for words in header if words[0] == "format"), None)
        rows = [words for words in header if words[0] in ("element", "property")]
        for words in rows:
            if len(words) < 3 or (words[0] == "property" and words[1] not in (*_PLY_TYPES, "list")):
                raise ValueError(f"its header has the line `{' '.join(words)}`")
        if not rows or rows[0][:2] != ["element", "vertex"]:
            return None
        count = int(rows[0][-1])
        check_vertex_count(count)
        columns = {words[-1]: words[1] for words in itertools.takewhile(lambda words: words[0] == "property", rows[1:])}
        if not count or "list" in columns.values() or not columns.keys() >= set("xyz"):
            return None
        if layout == ["ascii"]:
            axes = [list(columns).index(axis) for axis in "xyz"]
            vertices = np.loadtxt(file, usecols=axes, max_rows=count, ndmin=2)
        else:
            order = ">" if layout == ["binary_big_endian"] else "<"
            table = np.fromfile(file, [(name, order + _PLY_TYPES[kind]) for name, kind in columns.items()], count)
            vertices = np.stack([table[axis] for axis in "xyz"], axis=1, dtype=np.float64)
    if len(vertices) < count:
        raise ValueError(f"it ends after {len(vertices):,} of its {count:,} vertices")
    return vertices


def _obj_text(path: Path) -> bytes:
    """The file with a newline in front, so that every line follows one."""
    return b"\n" + path.read_bytes().removeprefix(codecs.BOM_UTF8)


def _is_cut(text: bytes) -> bool:
    """Whether the last line is unfinished, or the faces that materials and UVs call for never come."""
    keyword, *values = text[text.rfind(b"\n") :].split() or [b""]
    if keyword in (b"f", b"v") and len(values) < 3:
        return True
    if keyword == b"f":
        return values[-1].count(b"/") < values[0].count(b"/") or values[-1].endswith(b"/")
    return keyword in (b"v", b"vt", b"vn") and b"\nf" not in text and (b"\nmtllib" in text or b"\nvt " in text)
