"""The vertex lists of OBJ and PLY files, exactly as written.

Blender's importers read everything else. They drop an OBJ's unused vertices, turn NaN into 0 and round to float32,
which ruins a scan with map coordinates, so the order and the positions are taken from here.
"""

import itertools
import re
from pathlib import Path
from typing import Literal

import numpy as np

from .limits import check_vertex_count

_V_LINE = re.compile(rb"\n[ \t]*v[ \t]([^\n]*)")
_INDEX_BASE = 4096  # Keeps both digits of an index exact in float32.
_PLY_TYPES = {"char": "i1", "uchar": "u1", "int": "i4", "uint": "u4", "float": "f4"}  # numpy knows the other names.


def obj_vertices(path: Path) -> np.ndarray:
    """(V, 3) float64, one for each `v` line. Raises ValueError if one is malformed."""
    text = b"\n" + path.read_bytes()
    check_vertex_count(text.count(b"\nv "))
    lines = _V_LINE.findall(text)
    if not lines:
        raise ValueError("it has no `v` lines")
    last = text[text.rfind(b"\n") :].split()
    if last[:1] in ([b"f"], [b"vt"], [b"vn"]) and (len(last) < 4 or last[-1].count(b"/") != last[1].count(b"/")):
        raise ValueError("it ends in the middle of a line")
    return np.loadtxt(lines, usecols=(0, 1, 2), ndmin=2, encoding="latin-1")


def write_numbered_obj(path: Path, copy: Path) -> None:
    """Copy an OBJ with each vertex moved to a place that spells its index, for `obj_numbers` to read after import."""
    counter = itertools.count()
    text = b"\n" + path.read_bytes()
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
        layout = next((words[1] for words in header if words[0] == "format"), None)
        rows = [words for words in header if words[0] in ("element", "property")]
        if not rows or rows[0][:2] != ["element", "vertex"]:
            return None
        count = int(rows[0][-1])
        check_vertex_count(count)
        columns = {words[-1]: words[1] for words in itertools.takewhile(lambda words: words[0] == "property", rows[1:])}
        if not count or "list" in columns.values() or not columns.keys() >= set("xyz"):
            return None
        if layout == "ascii":
            axes = [list(columns).index(axis) for axis in "xyz"]
            vertices = np.loadtxt(file, usecols=axes, max_rows=count, ndmin=2)
        else:
            order: Literal[">", "<"] = ">" if layout == "binary_big_endian" else "<"
            row = [(name, np.dtype(_PLY_TYPES.get(kind, kind)).newbyteorder(order)) for name, kind in columns.items()]
            table = np.fromfile(file, row, count)
            vertices = np.stack([table[axis] for axis in "xyz"], axis=1, dtype=np.float64)
    if len(vertices) < count:
        raise ValueError(f"it ends after {len(vertices):,} of its {count:,} vertices")
    return vertices
