"""Exporting a person in a form that keeps their labels. glTF and FBX drop every vertex group that has no bone."""

from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Collection, Material, Object

from ..core.errors import HumansegError
from ..core.files import atomic_path
from ..core.labels import LabelSet
from ..core.labels_json import save_json
from ..core.ply import save_ply
from ..core.rotation import principal_axes
from .armature import bind, make_armature
from .importers import call_quietly
from .label_files import labels_file
from .label_reader import read_layer
from .label_record import PROPERTY, Kind, label_sets, own_groups, stored_layers
from .label_writer import is_skinned, linear_colours, write_groups
from .mesh_data import read_attribute, remove_attribute, write_attribute
from .scene_mesh import object_mode, read_objects
from .separate import part_name, polygon_labels, separate
from .stand_ins import apply_modifiers, stand_ins

SUFFIXES = (".glb", ".fbx", ".usd", ".usda", ".usdc", ".usdz", ".ply", ".npz", ".json")


def export(objects: Sequence[Object], path: Path, carrier: str, kind: Kind) -> None:
    """Write the format that the suffix names. In glTF, FBX and USD the `carrier` holds the layer of this `kind`."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise HumansegError(f"cannot export {path.name}: use one of {', '.join(SUFFIXES)}")
    if suffix.startswith(".usd") and not bpy.app.build_options.usd:
        raise HumansegError("this Blender was built without USD: choose another format, or use blender.org's build")
    if kind not in label_sets(objects):
        raise HumansegError("the selection has no labels yet: press Segment Human first")
    with object_mode():
        if suffix == ".npz":
            return labels_file(objects).save(path)
        if suffix == ".json":
            return save_json(labels_file(objects), path)
        with stand_ins(objects) as (collection, copies):
            for copy in copies:
                apply_modifiers(copy, pose=suffix == ".ply" or (carrier == "BONES" and is_skinned(copies)))
            if suffix == ".ply":
                return save_ply(labels_file(copies), path)
            labelled = [copy for copy in copies if kind in stored_layers(copy)]
            if carrier == "MATERIALS":
                _as_materials(labelled, kind)
            elif carrier == "OBJECTS":
                _as_objects(labelled, kind)
            elif carrier == "BONES":
                _as_bones(collection, labelled, kind)
            for copy in collection.objects:
                if copy.type == "MESH":
                    _publish(copy, suffix, carrier)
            _write(collection, path)


def _as_materials(copies: list[Object], kind: Kind) -> None:
    """Each part gets its own copy of each material that it uses, so the person looks the same."""
    labels = label_sets(copies)[kind]
    made: dict[tuple[int, Material | None], Material] = {}
    for copy in copies:
        mesh, slots = copy.data, [slot.material for slot in copy.material_slots] or [None]
        old = read_attribute(mesh, "material_index", "INT", "FACE")
        keys = polygon_labels(mesh, read_layer([copy], kind).labels).astype(np.intp) * len(slots)
        used, new = np.unique(keys + (0 if old is None else old.clip(0, len(slots) - 1)), return_inverse=True)
        mesh.materials.clear()
        for label, slot in zip(*divmod(used, len(slots))):
            if (key := (label, slots[slot])) not in made:
                made[key] = slots[slot].copy() if slots[slot] else _plain_material(labels, label)
            mesh.materials.append(made[key])
        write_attribute(mesh, "material_index", "INT", new, "FACE")
    parts = [label for label, _ in made]
    for (label, source), material in made.items():
        material.name = part_name(labels, label) + (f".{source.name}" if source and parts.count(label) > 1 else "")


def _plain_material(labels: LabelSet, label: int) -> Material:
    material = bpy.data.materials.new("part")
    material.diffuse_color = linear_colours(labels)[label]
    for node in material.node_tree.nodes if material.node_tree else ():
        if node.type == "BSDF_PRINCIPLED":
            node.inputs["Base Color"].default_value = material.diffuse_color
    return material


def _as_objects(copies: list[Object], kind: Kind) -> None:
    for copy in copies:
        layer, name = read_layer([copy], kind), copy.name
        for label, piece in separate(copy, layer.label_set, layer.labels).items():
            piece.name = piece.data.name = f"{name[:40]}.{part_name(layer.label_set, label)}"


def _as_bones(collection: Collection, copies: list[Object], kind: Kind) -> None:
    """A bone along each part. They replace the person's own, with which they would have to share every vertex."""
    mesh, layer = read_objects(copies), read_layer(copies, kind)
    if not all(own_groups(copy, stored_layers(copy)[kind]) for copy in copies):
        write_groups(copies, mesh, layer, "HARD")
    ends, size = {}, np.ptp(mesh.vertices, axis=0).max()
    for copy in copies:
        for label, name in own_groups(copy, stored_layers(copy)[kind]).items():
            if name not in ends and len(points := mesh.vertices[layer.labels == label]):
                centre, axis = points.mean(axis=0), principal_axes(points)[2]
                half = axis * max(np.std(points @ axis), size / 100)
                ends[name] = np.stack([centre - half, centre + half])
    old = [obj for obj in collection.objects if obj.type == "ARMATURE"]
    places = {obj: obj.matrix_world.copy() for obj in collection.objects if obj.parent in old and obj not in copies}
    bind(copies, make_armature("Parts", collection, ends, {}, np.eye(3)))
    bpy.data.batch_remove(old)
    for obj, place in places.items():
        obj.matrix_world = place


def _publish(copy: Object, suffix: str, carrier: str) -> None:
    """Swap our record for the names of the ids, and keep the attributes that this format can hold."""
    mesh = copy.data
    for stored in stored_layers(copy).values():
        names, labels = stored.attributes, stored.label_set
        copy[f"{names['label']}_names"] = ",".join(labels.names)
        remove_attribute(mesh, names["white"])
        if suffix == ".fbx" and carrier == "ATTRIBUTE":  # Colours are the only attributes that FBX has.
            copy[f"{names['label']}_colors"] = ",".join(rgb.tobytes().hex() for rgb in labels.colours[: len(labels)])
        else:
            remove_attribute(mesh, names["color"])
        if suffix == ".glb":
            mesh.attributes[names["label"]].name = f"_{names['label'].upper()}"
    mesh.pop(PROPERTY, None)


def _write(collection: Collection, path: Path) -> None:
    with atomic_path(path) as partial:
        common = {"filepath": str(partial), "collection": collection.name}
        try:
            match path.suffix.lower():
                case ".glb":
                    call_quietly(bpy.ops.export_scene.gltf, export_attributes=True, export_extras=True, **common)
                case ".fbx":
                    options = {"path_mode": "COPY", "embed_textures": True, "add_leaf_bones": False}
                    call_quietly(bpy.ops.export_scene.fbx, use_custom_props=True, **options, **common)
                case _:
                    call_quietly(bpy.ops.wm.usd_export, **common)
        except ValueError as error:
            raise HumansegError(f"cannot write {path}: {error}") from error
