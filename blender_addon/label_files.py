"""Labels files and the scene: putting one on the objects that it was made for, and making one from them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from bpy.types import Object

from ..core.errors import HumansegError
from ..core.label_matching import matching_rows
from ..core.labels import BODY, FINE, MISSING, SAPIENS_V1, LabelSet
from ..core.labels_file import LabelsFile
from ..core.labels_json import load_json
from .label_reader import read_layer
from .label_record import Layer, label_sets
from .scene_mesh import SceneMesh, positions, read_objects


def layers_from_file(path: Path, objects: Sequence[Object], mesh: SceneMesh) -> list[Layer]:
    """The file's labels, and its body regions if it has any, on the vertices of `mesh`. In Object Mode."""
    labelled = load_json(path) if path.suffix.lower() == ".json" else LabelsFile.load(path)
    try:
        unposed = np.concatenate([positions(obj.data) for obj in objects])
        rows = matching_rows(labelled, (mesh.vertices, unposed), mesh.object_names)
        labels, ids = labelled.label_set, _checked(labelled.label_set, labelled.labels)[rows]
        if labels == FINE:
            labels, ids = SAPIENS_V1, SAPIENS_V1.merge(ids)
        layers = [Layer.fresh(labels, ids, None if labelled.confidence is None else labelled.confidence[rows])]
        if labelled.body is not None and labels != BODY:
            layers.append(Layer.fresh(BODY, _checked(BODY, labelled.body)[rows]))
    except HumansegError as error:
        raise HumansegError(f"{path.name}: {error}") from error
    except IndexError as error:
        raise HumansegError(f"{path} is damaged: its arrays do not match") from error
    return layers


def labels_file(objects: Sequence[Object]) -> LabelsFile:
    """The objects' own vertices, posed and in world space, with their labels. In Object Mode."""
    mesh, kinds = read_objects(objects), label_sets(objects)
    main = read_layer(objects, "PARTS" if "PARTS" in kinds else "BODY")
    return LabelsFile(
        mesh.vertices,
        mesh.faces,
        main.labels,
        main.label_set.names,
        main.confidence,
        mesh.object_names,
        mesh.object_offsets,
        body=read_layer(objects, "BODY").labels if len(kinds) == 2 else None,
    )


def _checked(labels: LabelSet, ids: np.ndarray) -> np.ndarray:
    if not np.isin(ids, [*range(len(labels)), MISSING]).all():
        raise HumansegError("it has labels with no name")
    return ids
