"""Measure Create Rig against the rigs that avatars came with, beside Blender's automatic weights.

    python benchmarks/rig.py ASSETS [--count N] [--scans FOLDER]

Each avatar is welded into one mesh and rigged. Automatic weights are then computed for the same armature, at ten times
life size, since at life size they fail on the VALID avatars. All three rigs take the same random turns of the neck,
head and limbs, and the error is the mean distance, by area, from where the avatar's own weights and joints put the
surface. Lengths are in centimetres on a person 175 cm tall.
"""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from scipy.spatial.transform import Rotation

import humanseg
from humanseg.blender_addon.editing import select_only
from humanseg.blender_addon.importers import call_quietly
from humanseg.blender_addon.mesh_files import clear_scene, open_file
from humanseg.blender_addon.scene_mesh import read_objects
from humanseg.blender_addon.vertex_groups import read_weights
from humanseg.core.mesh import lengths, vertex_areas, weld
from humanseg.core.skeleton import BONES

REGIONS = list(BONES)
TRUNK = ("hips", "abdomen", "chest")  # Rigs divide the spine as they like, so it stays still.
POSES = 8
# The bone that starts each region in the VALID, Rocketbox and Quaternius rigs.
_THEIR_BONES = {
    "neck": r"(Bip01 )?Neck",
    "head": r"(Bip01 )?Head",
    **{
        f"{side.lower()}_{part}": rf"{side}{valid}|Bip01 {side[0]} {rocketbox}|{quaternius}\.{side[0]}"
        for side in ("Left", "Right")
        for part, valid, rocketbox, quaternius in (
            ("upper_arm", "Arm", "UpperArm", "UpperArm"),
            ("forearm", "ForeArm", "Forearm", "LowerArm"),
            ("hand", "Hand", "Hand", "Hand"),
            ("thigh", "UpLeg", "Thigh", "UpperLeg"),
            ("shin", "Leg", "Calf", "LowerLeg"),
            ("foot", "Foot", "Foot", "Foot"),
        )
    },
}


@dataclass
class Skin:
    """A rig as arrays, by region."""

    pivots: np.ndarray  # (R, 3)
    weights: np.ndarray  # (V, R)

    def posed(self, vertices: np.ndarray, turns: np.ndarray) -> np.ndarray:
        """Linear blend skinning. As in Blender, weights are normalised, and a vertex with none stays behind."""
        matrices: dict[str | None, np.ndarray] = {None: np.eye(4)}
        moves = np.zeros_like(vertices)
        for (region, bone), pivot, turn, weights in zip(BONES.items(), self.pivots, turns, self.weights.T):
            local = np.eye(4)
            local[:3, :3], local[:3, 3] = turn, pivot - turn @ pivot
            matrix = matrices[region] = matrices[bone.parent] @ local
            moves += weights[:, None] * (vertices @ matrix[:3, :3].T + matrix[:3, 3] - vertices)
        return vertices + moves / np.maximum(self.weights.sum(axis=1), 1e-9)[:, None]


def read_skin(objects: list[bpy.types.Object], starts: dict[str, str]) -> Skin:
    """The objects' rig, where `starts` gives the region that some bones start. Other bones join their parent's."""
    rig = objects[0].find_armature()
    pivots, parts = np.zeros((len(REGIONS), 3)), []
    for name, region in starts.items():
        pivots[REGIONS.index(region)] = rig.matrix_world @ rig.pose.bones[name].head
    for obj in objects:
        bones = [bone for bone in rig.data.bones if bone.name in obj.vertex_groups]
        regions = [
            next((starts[it.name] for it in (bone, *bone.parent_recursive) if it.name in starts), "hips")
            for bone in bones
        ]
        # Rocketbox hangs its collar bones from the neck.
        regions = ["chest" if "Clavicle" in bone.name else region for bone, region in zip(bones, regions)]
        rows, ids, weights = read_weights(obj, dict(enumerate(bone.name for bone in bones)))
        parts.append(np.zeros((len(obj.data.vertices), len(REGIONS))))
        np.add.at(parts[-1], (rows, np.array([REGIONS.index(region) for region in regions], int)[ids]), weights)
    return Skin(pivots, np.concatenate(parts))


def load_avatar(path: Path) -> tuple[np.ndarray, np.ndarray, Skin]:
    """The avatar at rest, welded, and its own rig."""
    objects = [obj for obj in open_file(path).objects if obj.find_armature()]
    rig = objects[0].find_armature()
    rig.data.pose_position = "REST"
    mesh = read_objects(objects)
    starts = {
        bone.name: region
        for region, pattern in _THEIR_BONES.items()
        for bone in rig.data.bones
        if re.fullmatch(pattern, bone.name)
    }
    skin = read_skin(objects, starts)
    vertices, faces, kept = welded(mesh.vertices, mesh.faces)
    scale = 1.75 / np.ptp(vertices[:, 2])
    return vertices * scale, faces, Skin(skin.pivots * scale, skin.weights[kept])


def welded(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    kept, rows = weld(vertices)
    faces = rows[faces]
    return vertices[kept], faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)], kept


def rig_both_ways(vertices: np.ndarray, faces: np.ndarray) -> tuple[Skin, Skin]:
    """Create Rig's result, and automatic weights for its armature."""
    clear_scene()
    obj = bpy.data.objects.new("person", bpy.data.meshes.new("person"))
    obj.data.from_pydata(vertices.tolist(), [], faces.tolist())
    bpy.context.scene.collection.objects.link(obj)
    select_only([obj])
    bpy.ops.humanseg.create_rig(force=True)
    starts = {bone.name: region for region, bone in BONES.items()}
    ours = read_skin([obj], starts)
    obj.vertex_groups.clear()
    obj.select_set(True)
    call_quietly(bpy.ops.object.parent_set, type="ARMATURE_AUTO")
    return ours, read_skin([obj], starts)


def random_turns() -> list[np.ndarray]:
    """POSES times (R, 3, 3): 45 degrees at each limb joint and 20 at the neck and head, about random axes."""
    angles = np.radians([0 if name in TRUNK else 20 if name in ("neck", "head") else 45 for name in REGIONS])
    axes = np.random.default_rng(0).normal(size=(POSES, len(REGIONS), 3))
    return [Rotation.from_rotvec(pose * (angles / lengths(pose))[:, None]).as_matrix() for pose in axes]


def error(vertices: np.ndarray, areas: np.ndarray, skin: Skin, truth: Skin) -> float:
    distances = [lengths(skin.posed(vertices, turns) - truth.posed(vertices, turns)) for turns in random_turns()]
    return 100 * float(np.average(np.mean(distances, axis=0), weights=areas))


def unbound(areas: np.ndarray, skin: Skin) -> float:
    """The percentage of the area that has no weight."""
    return 100 * float(np.average(skin.weights.sum(axis=1) < 1e-3, weights=areas))


def measure(path: Path) -> dict[str, float]:
    vertices, faces, truth = load_avatar(path)
    areas, enlarged = vertex_areas(vertices, faces), zip(("ours", "automatic"), rig_both_ways(10 * vertices, faces))
    skins = {name: Skin(skin.pivots / 10, skin.weights) for name, skin in enlarged}
    misses = dict(zip(REGIONS, 100 * lengths(skins["ours"].pivots - truth.pivots)))
    row = {"limb joints": np.mean([miss for region, miss in misses.items() if "_" in region])}
    row["neck and head joints"] = (misses["neck"] + misses["head"]) / 2
    for name, skin in skins.items():
        row[f"{name}: whole rig"] = error(vertices, areas, skin, truth)
        row[f"{name}: weights on true joints"] = error(vertices, areas, Skin(truth.pivots, skin.weights), truth)
        row[f"{name}: % unbound"] = unbound(areas, skin)
    return row


def measure_scan(path: Path) -> str:
    """Create Rig and automatic weights on a scan as it imports, with its seams split."""
    mesh = open_file(path).mesh
    vertices, areas = mesh.vertices, vertex_areas(mesh.vertices, mesh.faces)
    ours, automatic = rig_both_ways(vertices, mesh.faces)
    kept, rows = weld(vertices)
    posed = [ours.posed(vertices, turns) for turns in random_turns()]
    gap = 175 * max(lengths(pose - pose[kept[rows]]).max() for pose in posed) / np.ptp(vertices, axis=0).max()
    return (
        f"{path.stem}: unbound {unbound(areas, ours):.1f}% (automatic {unbound(areas, automatic):.1f}%), "
        f"widest gap at a seam {gap:.4f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("assets", type=Path, help="the unpacked avatars: folders valid, rocketbox and quaternius")
    parser.add_argument("--count", type=int, default=8, help="avatars from each folder, evenly spaced (default: 8)")
    parser.add_argument("--scans", type=Path, help="a folder of .glb scans")
    args = parser.parse_args()
    humanseg.register()
    for family in ("valid", "rocketbox", "quaternius"):
        paths = sorted((args.assets / family).glob("*.glb"))
        rows = [measure(path) for path in paths[:: max(len(paths) // args.count, 1)][: args.count]]
        bound = [row for row in rows if row["automatic: % unbound"] < 1]
        print(f"\n{family:36}{f'all {len(rows)}':>8}   the {len(bound)} where automatic weights bind 99%")
        for name in rows[0] if rows else ():
            means = (np.mean([row[name] for row in group]) for group in (rows, bound) if group)
            print(f"  {name:34}" + "".join(f"{mean:8.2f}" for mean in means), flush=True)
    for path in sorted(args.scans.glob("*.glb")) if args.scans else ():
        print(measure_scan(path), flush=True)


if __name__ == "__main__":
    main()
