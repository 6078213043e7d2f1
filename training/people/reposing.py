"""More people from one labelled mesh in a T or A pose: posed, reshaped and remeshed at random."""

import numpy as np

from ...core.labels import BODY, JOINTS, MISSING
from ...core.labels_file import LabelsFile
from ...core.mesh import unit
from ...core.rotation import nearest_rotation, rotation_between
from ...core.skeleton import BONES, bone_ends, skeleton_height, skin_weights
from ...core.weights import FULL
from ...core.welded import WeldedMesh
from ...inference.segmenter import segment
from .assets import Assets
from .bodies import apply_affines
from .person import Person, scanned
from .pieces import decimate
from .poses import body_frame, random_pose
from .shapes import choose, log_uniform


class Puppet:
    """A mesh on the skeleton that the shipped model finds in it. Limbs that touch the body would drag it along."""

    def __init__(self, mesh: LabelsFile) -> None:
        found, surface = segment(mesh.vertices, mesh.faces), WeldedMesh(mesh.vertices, mesh.faces)
        to_metres = found.rotation.T * 1.65 / skeleton_height(found.joints)
        self.mesh, self.kept, self.faces = mesh, surface.kept, surface.faces
        self.vertices, self.joints = surface.points @ to_metres, (found.joints - surface.origin) @ to_metres
        self.weights = skin_weights(surface, found.body, found.joints).take(surface.kept)

    def _affines(self, rng: np.random.Generator, assets: Assets) -> np.ndarray:
        """(256, 3, 4) by region: a pose of the generator's figure, with each bone's length and girth changed."""
        template = assets.template
        pose = random_pose(rng, assets, template.vertices, held_out=False, heavy=False)
        turns = nearest_rotation((template.regions.T @ pose).reshape(-1, 3, 4)[..., :3])
        theirs, affines = bone_ends(template.joints(template.vertices)), np.zeros((256, 3, 4))
        girth = rng.normal(0, 0.08)
        scales: dict[str, np.ndarray] = {}
        for region, (head, tail) in bone_ends(self.joints).items():
            along, across = scales.setdefault(region.split("_", 1)[-1], np.exp(rng.normal([0, girth], 0.05)))
            axis = unit(tail - head)
            matrix = across * np.eye(3) + (along - across) * np.outer(axis, axis)
            if region.endswith(("arm", "hand", "thigh", "shin")):
                matrix = rotation_between(axis, theirs[region][1] - theirs[region][0]) @ matrix
            matrix, parent = turns[BODY.id(region)] @ matrix, BONES[region].parent
            moved = affines[BODY.id(parent)] @ np.append(head, 1) if parent else head
            affines[BODY.id(region)] = np.column_stack([matrix, moved - matrix @ head])
        return affines

    def posed(self, rng: np.random.Generator, assets: Assets) -> LabelsFile:
        """A copy with the mesh's own labels. The model's regions and joints only move it, and are not passed on."""
        affines, weights = self._affines(rng, assets), self.weights
        vertices = apply_affines(np.einsum("vk,vkij->vij", weights.levels / FULL, affines[weights.ids]), self.vertices)
        carriers = {joint: BODY.id(region) for region, bone in BONES.items() for joint in (bone.head, bone.tail)}
        joints = apply_affines(affines[[carriers[joint] for joint in JOINTS]], self.joints)
        vertices = (vertices @ body_frame(joints).T).astype(np.float32)
        blank = np.zeros(len(vertices), np.uint8)
        person = Person(vertices, self.faces, blank, blank, vertices, self.kept, vertices, joints)  # piece: the source
        style = choose(rng, own=4, rough=2, fused=3, low_poly=2)
        if style == "low_poly":
            person = person.remeshed(
                *decimate(vertices, self.faces, min(int(log_uniform(rng, 2500, 8000)), len(self.faces)))
            )
        elif style != "own":
            person = scanned(rng, person, fused=style == "fused")
        labels = np.where(person.fine == MISSING, MISSING, self.mesh.labels[person.piece])
        return LabelsFile(person.vertices, person.faces, labels, self.mesh.names, rotation=np.eye(3))
