"""Writing a labelled mesh as a binary PLY, which shows in colour in any viewer."""

from pathlib import Path

import numpy as np

from .files import atomic_path
from .labels import BODY
from .labels_file import LabelsFile

FORMAT_VERSION = 1
_TYPE_NAMES = {"u1": "uchar", "<f4": "float", "<f8": "double"}


def save_ply(labelled: LabelsFile, path: Path) -> None:
    """Write the file whole, or leave what was there. docs/formats.md describes it.

    Blender's exporter would write ids as floats, leave out their names, and round coordinates to float32.
    """
    vertices, label_set = labelled.vertices, labelled.label_set
    single = np.abs(vertices.astype(np.float32) - vertices).max() <= 1e-6 * np.ptp(vertices[:, 0])
    colours = label_set.colours[labelled.labels]
    columns = [
        *((axis, "<f4" if single else "<f8", values) for axis, values in zip("xyz", vertices.T)),
        *((channel, "u1", values) for channel, values in zip(("red", "green", "blue"), colours.T)),
        ("label", "u1", labelled.labels),
    ]
    comments = [f"humanseg format_version {FORMAT_VERSION}", f"label_set {label_set.name}"]
    comments += [f"label {label} {name}" for label, name in enumerate(label_set.names)]
    if labelled.confidence is not None:
        columns.append(("confidence", "<f4", labelled.confidence))
    if labelled.body is not None:
        columns.append(("body", "u1", labelled.body))
        comments += [f"body {label} {name}" for label, name in enumerate(BODY.names)]

    vertex_rows = np.empty(len(vertices), [(name, kind) for name, kind, _ in columns])
    for name, _, values in columns:
        vertex_rows[name] = values
    face_rows = np.empty(len(labelled.faces), [("count", "u1"), ("corners", "<i4", 3)])
    face_rows["count"], face_rows["corners"] = 3, labelled.faces
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment {comment}" for comment in comments),
        f"element vertex {len(vertex_rows)}",
        *(f"property {_TYPE_NAMES[kind]} {name}" for name, kind, _ in columns),
        f"element face {len(face_rows)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    with atomic_path(path) as partial, partial.open("wb") as file:
        file.writelines(["\n".join(header).encode(), vertex_rows.data, face_rows.data])
