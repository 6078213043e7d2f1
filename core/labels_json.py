"""A labels file as JSON, for engines and tools that cannot read .npz."""

import json
from pathlib import Path

import numpy as np

from .errors import HumansegError
from .files import atomic_path
from .labels import BODY
from .labels_file import LabelsFile

FORMAT_VERSION = 1


def save_json(labelled: LabelsFile, path: Path) -> None:
    """Write the arrays of the .npz as lists, whole or not at all."""
    content = {name: np.asarray(value).tolist() for name, value in vars(labelled).items() if value is not None}
    if labelled.body is not None:
        content["body_names"] = BODY.names
    with atomic_path(path) as partial:
        partial.write_text(json.dumps({"format_version": FORMAT_VERSION, **content}, separators=(",", ":")))


def load_json(path: Path) -> LabelsFile:
    """Read what `save_json` wrote."""
    try:
        content = json.loads(path.read_bytes())
        if (version := content["format_version"]) <= FORMAT_VERSION:
            return LabelsFile(
                np.array(content["vertices"], float).reshape(len(content["labels"]), 3),
                np.array(content["faces"], np.int32).reshape(-1, 3),
                np.array(content["labels"], int),
                tuple(content["names"]),
                np.array(content["confidence"], np.float32) if "confidence" in content else None,
                tuple(content["object_names"]),
                tuple(content["object_offsets"]),
                body=np.array(content["body"], int) if "body" in content else None,
            )
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise HumansegError(f"{path} is not a readable labels file: {error!r}") from error
    raise HumansegError(f"{path} has format version {version}: update Segment Human to read it")
