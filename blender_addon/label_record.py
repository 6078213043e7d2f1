"""What a labelled mesh holds: its layers of labels, and the record of which attributes and groups are ours."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
from bpy.types import Mesh, Object

from ..core.errors import HumansegError
from ..core.labels import BODY, MISSING, LabelSet, label_set

if TYPE_CHECKING:
    from ..inference.segmenter import Segmentation

FORMAT_VERSION = 1
PROPERTY = "humanseg"  # The mesh's custom property that holds the record, as JSON.

Kind = Literal["PARTS", "BODY"]
Groups = Literal["NONE", "HARD", "SMOOTH"]

# Blender averages integer attributes when it makes vertices, which turns two labels into an unrelated third. So each
# label has a hidden seal, SEALS[label, corrected], beside it. An average of two seals is no seal, and gives it away.
SEALS = (np.arange(41, 41 + 512, dtype=np.int64).reshape(256, 2) ** 5 % 262139).astype(np.int32)


def kind_of(labels: LabelSet) -> Kind:
    """A mesh has at most one layer of each kind."""
    return "BODY" if labels == BODY else "PARTS"


@dataclass
class Layer:
    """Labels in one set, by vertex."""

    label_set: LabelSet
    labels: np.ndarray  # (V,) uint8 ids, or MISSING
    confidence: np.ndarray  # (V,) float32
    corrected: np.ndarray  # (V,) bool: set by the artist

    @classmethod
    def fresh(cls, labels: LabelSet, ids: np.ndarray, confidence: np.ndarray | None = None) -> "Layer":
        """Labels that nobody has corrected."""
        confidence = np.ones(len(ids), np.float32) if confidence is None else confidence
        return cls(labels, ids.astype(np.uint8), confidence.astype(np.float32), np.zeros(len(ids), bool))

    @classmethod
    def of(cls, segmentation: "Segmentation") -> "Layer":
        return cls.fresh(segmentation.label_set, segmentation.labels, segmentation.confidence)

    @classmethod
    def blank(cls, labels: LabelSet, count: int) -> "Layer":
        return cls.fresh(labels, np.full(count, MISSING), np.zeros(count))

    @classmethod
    def join(cls, layers: list["Layer"]) -> "Layer":
        arrays = zip(*((layer.labels, layer.confidence, layer.corrected) for layer in layers))
        return cls(layers[0].label_set, *map(np.concatenate, arrays))

    def take(self, rows: np.ndarray | slice) -> "Layer":
        return Layer(self.label_set, self.labels[rows], self.confidence[rows], self.corrected[rows])

    def part_id(self, part: str) -> int:
        """The id of a part that the user has named."""
        if part not in self.label_set.names[1:]:
            raise HumansegError(f"there is no part {part!r}: choose from {', '.join(self.label_set.names[1:])}")
        return self.label_set.id(part)

    def correct(self, rows: np.ndarray, labels: np.ndarray | int) -> None:
        """Take the artist's word for these vertices."""
        self.labels[rows], self.confidence[rows], self.corrected[rows] = labels, 1, True


@dataclass
class StoredLayer:
    """Where a mesh keeps one layer. The names are the usual ones unless the artist had taken those."""

    set_name: str
    attributes: dict[str, str]  # by role: "label", "color", "confidence", "seal" and "white"
    weights: Groups = "NONE"
    groups: dict[str, str] = field(default_factory=dict)  # by part name
    counts: dict[str, int] = field(default_factory=dict)  # vertices, by part name

    @property
    def label_set(self) -> LabelSet:
        return label_set(self.set_name)


@dataclass
class Record:
    """Everything that we added to a mesh."""

    layers: dict[Kind, StoredLayer] = field(default_factory=dict)
    vertex_count: int = 0  # when the layers were last put in step
    split_from: str = ""  # the mesh that this one is a copy of, where two objects shared it and needed different labels

    @classmethod
    def load(cls, mesh: Mesh) -> "Record":
        """The mesh's record, which is empty if it has no labels."""
        if PROPERTY not in mesh:
            return cls()
        try:
            fields = json.loads(mesh[PROPERTY])
            version = fields.pop("format_version")
            if version <= FORMAT_VERSION:
                return cls({kind: StoredLayer(**layer) for kind, layer in fields.pop("layers").items()}, **fields)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise HumansegError(
                f'mesh {mesh.name} has a custom property "{PROPERTY}" that holds no labels: rename or delete it'
            ) from error
        raise HumansegError(f"mesh {mesh.name} has labels of format version {version}: update Segment Human")

    def save(self, mesh: Mesh) -> None:
        self.vertex_count = len(mesh.vertices)
        mesh[PROPERTY] = json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})


def own_groups(obj: Object, stored: StoredLayer) -> dict[int, str]:
    """Our groups that the object still has, by label."""
    return {stored.label_set.id(part): name for part, name in stored.groups.items() if name in obj.vertex_groups}


def stored_layers(obj: Object) -> dict[Kind, StoredLayer]:
    """The object's layers, less those whose attribute and groups were all deleted."""
    layers = Record.load(obj.data).layers.items()
    return {kind: it for kind, it in layers if it.attributes["label"] in obj.data.attributes or own_groups(obj, it)}


def label_sets(objects: Sequence[Object]) -> dict[Kind, LabelSet]:
    """The label set of each layer that any of the objects has."""
    found: dict[Kind, LabelSet] = {}
    for obj in objects:
        for kind, stored in stored_layers(obj).items():
            if found.setdefault(kind, stored.label_set) != stored.label_set:
                raise HumansegError("the selected objects have different label sets: segment them together")
    return found
