"""Random bodies: age, sex, build, face, and stylised proportions."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...core.mesh import unit
from .template import Template

_LOCAL = re.compile(r"(arms|legs|torso|hip|stomach|buttocks|neck|head|hands|feet|chin|nose|mouth|cheek|pelvis)/.*-incr")
_FAT = re.compile(r".*(-fat|pregnant|waist-circ|buttocks-volume|neck-double|thigh-circ)-incr")
_MUSCLE = re.compile(r".*(-muscle|muscle-pectoral|muscle-dorsi|vshape|stomach-tone)-incr")


@dataclass
class Body:
    base: np.ndarray  # the morphed base mesh, in the rest pose
    female: bool
    adult: bool
    heavy: bool
    mouth_open: bool
    stylised: bool


def _three_levels(value: float) -> dict[str, float]:
    """The weights of MakeHuman's three levels for a value in -1..1, or beyond."""
    return {"min": max(-value, 0), "average": 1 - abs(value), "max": max(value, 0)}


def random_body(rng: np.random.Generator, template: Template, stylised: bool) -> Body:
    female, adult, heavy = rng.random() < 0.5, rng.random() < 0.92, rng.random() < 0.2
    years = rng.beta(1, 2.5) if adult else rng.uniform(0.5, 1)
    ages = {"young": 1 - years, "old" if adult else "child": years}
    mixed = rng.uniform(0, 0.25)
    sexes = {"female": 1 - mixed, "male": mixed} if female else {"female": mixed, "male": 1 - mixed}
    weight = rng.uniform(0.6, 1.5) if heavy else np.clip(rng.normal(0, 0.45), -1, 1)
    muscle = np.clip(rng.normal(0.1, 0.5), -1, 1.1)
    peoples = dict(zip(("african", "asian", "caucasian"), rng.dirichlet([0.6] * 3)))

    amounts: dict[str, float] = defaultdict(float)
    for sex, sex_share in sexes.items():
        for age, age_share in ages.items():
            share = sex_share * age_share
            for people, people_share in peoples.items():
                amounts[f"macrodetails/{people}-{sex}-{age}"] = share * people_share
            for muscles, muscle_share in _three_levels(muscle).items():
                for weights, weight_share in _three_levels(weight).items():
                    name = f"macrodetails/universal-{sex}-{age}-{muscles}muscle-{weights}weight"
                    amounts[name] = share * muscle_share * weight_share
    if adult and (female or heavy):
        cup = f"{rng.choice(['min', 'max', 'max'])}cup-{rng.choice(['min', 'average', 'max'])}firmness"
        amounts[f"breast/female-young-averagemuscle-averageweight-{cup}"] = rng.uniform(0, 0.7 if female else 0.25)
    mouth_open = rng.random() < 0.2
    amounts["expression/units/caucasian/mouth-open"] = mouth_open * rng.uniform(0.3, 1)

    athletic = not heavy and rng.random() < 0.2
    for name in filter(_LOCAL.fullmatch, template.target_files):
        if "/r-" in name:
            continue
        amount = rng.normal(0, 0.4) * (rng.random() < 0.4)
        if (heavy and _FAT.fullmatch(name)) or (athletic and _MUSCLE.fullmatch(name)):
            amount = rng.uniform(0.1, 0.9)
        name = name if amount > 0 else name.removesuffix("incr") + "decr"
        amounts[name] = amounts[name.replace("/l-", "/r-")] = abs(amount)

    base = template.vertices.copy()
    for name, amount in amounts.items():
        if amount and name in template.target_files:
            moved, offsets = template.target(name)
            base[moved] += np.float32(amount) * offsets
    base = _reproportioned(rng, template, base, 1.0 if stylised else 0.2, rng.uniform(1, 1.18) if heavy else 1)
    base *= 1.67 / np.ptp(base[template.faces[:, 0], 2])  # One size, so that garments' measures suit every body.
    return Body(base, female, adult, heavy, mouth_open, stylised)


def _reproportioned(
    rng: np.random.Generator, template: Template, base: np.ndarray, strength: float, girth: float
) -> np.ndarray:
    """Each group of bones made longer or shorter, and thicker or thinner."""

    def factor(spread: float, bias: float = 0) -> float:
        return float(np.exp(strength * rng.normal(bias, spread)))

    head = factor(0.1, 0.08) * (rng.uniform(1.3, 2.1) if strength == 1 and rng.random() < 0.15 else 1)
    hand, foot, limbs = factor(0.15, 0.12), factor(0.15, 0.1), factor(0.14) * girth
    scales = {  # bone prefix: along, across
        ("head",): (head, head * factor(0.06)),
        ("neck",): (factor(0.2), factor(0.15) * girth),
        ("pelvis",): (1, factor(0.1) * girth),
        ("spine_01", "spine_02"): (factor(0.15), factor(0.14, -0.05) * girth),
        ("spine_03", "clavicle"): (factor(0.08), factor(0.1) * girth),
        ("upperarm",): (factor(0.1), limbs * factor(0.1)),
        ("lowerarm",): (factor(0.1), limbs * factor(0.12)),
        ("thigh",): (factor(0.14), limbs * factor(0.08)),
        ("calf",): (factor(0.14), limbs * factor(0.12)),
        ("foot", "ball"): (foot, foot * factor(0.1)),
    }
    ends = template.bone_ends(base)
    transforms = {}
    for bone in template.bones:
        along, across = next((value for names, value in scales.items() if bone.startswith(names)), (hand, hand))
        start, end = ends[bone]
        axis = np.array([0, 0, 1]) if bone.startswith(("pelvis", "spine")) else unit(end - start)
        transforms[bone] = across * np.eye(3) + (along - across) * np.outer(axis, axis)
    return apply_affines(template.weights @ bone_affines(template, ends, transforms), base)


def bone_affines(template: Template, ends: dict[str, np.ndarray], transforms: dict[str, np.ndarray]) -> np.ndarray:
    """(bones, 12): each bone's 3x3 world transform about its head, which its parent carries, as flat 3x4 matrices."""
    affines: dict[str, np.ndarray] = {}
    for bone in template.bones:
        head = ends[bone][0]
        moved = affines[template.parents[bone]] @ [*head, 1] if bone in template.parents else head
        affines[bone] = np.column_stack([transforms[bone], moved - transforms[bone] @ head])
    return np.array(list(affines.values()), np.float32).reshape(-1, 12)


def apply_affines(affines: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each of (N, 3) points under its own flat 3x4 matrix."""
    affines = affines.reshape(-1, 3, 4)
    return np.einsum("nij,nj->ni", affines[..., :3], points.astype(np.float32)) + affines[..., 3]
