"""Choosing what a person wears, and putting it on in order."""

import numpy as np

from . import accessories, patterns
from .cloth import Cloth, add_cloak, add_garment, add_skirt
from .figure import Figure
from .footwear import add_shoes, add_socks
from .head import Head
from .shapes import choose


def _wear_fitted(figure: Figure, category: str, probability: float) -> bool:
    wearable = figure.wearable(category, probability)
    if wearable:
        figure.wear(wearable, patterns.random_cuts(figure.rng, figure.template, keep_waist=not figure.body.adult))
    return wearable is not None


def _add_bottoms(figure: Figure, brief: bool) -> None:
    rng, template = figure.rng, figure.template
    waist = rng.uniform(0.08 if brief else 0.11, 0.18) if figure.chance(0.7) else rng.uniform(0.16, 0.25)
    if not brief and figure.chance(0.25 if figure.body.female else 0.02):
        if figure.chance(0.2):
            _add_leggings(figure)
        if not _wear_fitted(figure, "skirt", 0.12):
            add_skirt(figure, "skirt", waist + 0.03, _skirt_bottom(figure), Cloth.random(figure, 0.25))
    elif not _wear_fitted(figure, "pants", 0.2):
        length = choose(rng, briefs=4, short=6) if brief else choose(rng, short=24, middle=9, long=67)
        cloth = Cloth.random(figure, 1 if length == "briefs" else 0.45 if brief else 0.22)
        add_garment(figure, "pants", patterns.trousers(rng, template, waist, length), cloth, legs=True)
        if not brief and figure.chance(0.25):
            accessories.add_belt(figure, "pants", waist - 0.02)


def _add_leggings(figure: Figure) -> None:
    field = patterns.trousers(figure.rng, figure.template, 0.05, choose(figure.rng, middle=1, long=2))
    add_garment(figure, "pants", field, Cloth.random(figure, 0.6), legs=True)


def _skirt_bottom(figure: Figure) -> float:
    return figure.rng.uniform(-0.42, -0.1) if figure.chance(0.7) else figure.rng.uniform(-0.76, -0.42)


def _add_top(figure: Figure, label: str, hem: float, cloth: Cloth, tucked: bool = False) -> None:
    rng, female = figure.rng, figure.body.female
    sleeve = choose(rng, none=25 if female else 9, short=35, middle=12, long=35)
    neck = choose(rng, crew=10, v=3, low=6 if female else 0.7, high=1.5, strapless=6 * female * (sleeve == "none"))
    if hem > 0.3:
        sleeve, neck = "none", choose(rng, low=3, v=1, strapless=1)
    add_garment(figure, label, patterns.top(rng, figure.template, hem, sleeve, neck), cloth, tucked=tucked)
    if neck in ("crew", "v") and sleeve != "none":
        if figure.chance(0.3):
            accessories.add_collar(figure, label)
        elif figure.chance(0.15):
            accessories.add_neck_roll(figure, label, hood=True)


def _add_shirt(figure: Figure) -> None:
    if not _wear_fitted(figure, "upper", 0.25):
        cropped = figure.body.adult and figure.chance(0.16 if figure.body.female else 0.02)
        hem = figure.rng.uniform(0.16, 0.29) if cropped else figure.rng.uniform(-0.015, 0.105)
        _add_top(figure, "top", hem, Cloth.random(figure, 0.42 if figure.body.female else 0.17))


def _add_coat(figure: Figure) -> None:
    if _wear_fitted(figure, "coat", 0.12):
        return
    rng, template = figure.rng, figure.template
    x, y, z = template.vertices.T
    cloth = Cloth.random(figure, 0)
    cloth.thickness += rng.uniform(0.002, 0.012)
    gap, long = rng.uniform(0.015, 0.08) * figure.chance(0.55), figure.chance(0.35)
    sleeve, neck = choose(rng, long=12, middle=1, none=1.5), choose(rng, crew=2, v=3, high=1)
    field = patterns.top(rng, template, 0.05 if long else rng.uniform(-0.02, 0.13), sleeve, neck)
    if gap:
        field = np.maximum(field, np.where(y < -0.03, gap + rng.uniform(-0.1, 0.1) * (z - 0.3) - np.abs(x), -0.1))
    add_garment(figure, "coat", field, cloth)
    if long:
        add_skirt(figure, "coat", 0.1, rng.uniform(-0.5, -0.08), Cloth(cloth.slack / 3, 0.002, cloth.folds), gap * 7)
    if figure.chance(0.6):
        accessories.add_collar(figure, "coat")
    elif figure.chance(0.5):
        accessories.add_neck_roll(figure, "coat", hood=True)


def _add_clothes(figure: Figure, kind: str) -> None:
    rng = figure.rng
    if kind == "underwear":
        if figure.body.female and figure.chance(0.2) and _wear_fitted(figure, "swimsuit", 0.4):
            return
        _add_bottoms(figure, brief=True)
        if figure.body.female:
            _add_top(figure, "top", rng.uniform(0.301, 0.35), Cloth.random(figure, 1))
    elif kind == "shirtless":
        _add_bottoms(figure, brief=False)
    elif kind == "dress":
        if figure.chance(0.2):
            _add_leggings(figure)
        if not _wear_fitted(figure, "dress", 0.45):
            waist, cloth = rng.uniform(0.1, 0.27), Cloth.random(figure, 0.4)
            _add_top(figure, "dress", waist - 0.04, Cloth(cloth.slack / 3, cloth.thickness / 2, cloth.folds))
            add_skirt(figure, "dress", waist, _skirt_bottom(figure), cloth)
            if figure.chance(0.2):
                accessories.add_belt(figure, "dress", waist + 0.01)
    elif kind == "separates" and not (figure.chance(0.15) and _wear_fitted(figure, "full-outfit", 1)):
        tucked = not figure.held_out and figure.chance(0.17)
        if tucked:
            _add_top(figure, "top", 0.05, Cloth.random(figure, 0.3), tucked=True)
        _add_bottoms(figure, brief=False)
        if not tucked:
            _add_shirt(figure)


def dress(figure: Figure) -> None:
    """Put a random outfit on the figure. Children are always fully dressed."""
    rng, body = figure.rng, figure.body
    bare = body.adult * (0.25 if figure.low_poly else 0.9 if figure.fine else 0.7)
    kind = choose(
        rng, separates=66, dress=26 if body.female else 2, nude=7 * bare, underwear=11 * bare,
        shirtless=11 * bare * (not body.female),
    )  # fmt: skip
    dressed = kind in ("separates", "dress")
    shod = figure.chance(0.88 if dressed else 0.03 if kind == "nude" else 0.35)
    boots = shod and figure.chance(0.14)
    if not boots and figure.chance(0.18 if shod else 0.12 * (kind != "nude")):
        add_socks(figure)
    if shod and not boots:
        add_shoes(figure, boots=False)
    _add_clothes(figure, kind)
    if boots:
        add_shoes(figure, boots=True)
    if dressed and figure.chance(0.2):
        _add_coat(figure)

    head = Head(figure)
    head.add_face_parts()
    covering = choose(rng, nothing=80, hat=17 * (kind != "nude"), band=2, hood=1.5 * dressed)
    if figure.chance(0.4 if kind == "nude" else 0.75 if covering == "hat" else 0.95):
        head.add_hair(under_hat=covering != "nothing")
    if covering == "hat":
        head.add_hat()
    elif covering == "band":
        head.add_headband()
    elif covering == "hood":
        head.add_hood("top")
    if body.adult and not body.female and figure.chance(0.15):
        head.add_beard()
    if kind == "nude":
        return
    for probability, add in (
        (0.08, head.add_glasses),
        (0.05 * dressed, lambda: accessories.add_neck_roll(figure, "scarf", hood=False)),
        (0.05, lambda: accessories.add_gloves(figure)),
        (0.08, lambda: accessories.add_wristband(figure)),
        (0.11, lambda: accessories.add_bag(figure)),
        (0.09, lambda: accessories.add_prop(figure)),
    ):
        if figure.chance(probability):
            add()
    cloak, veil = rng.spawn(1)[0].random(2) < [0.04, 0.05 if body.female else 0.005]
    if cloak and dressed:
        add_cloak(figure, Cloth.random(figure, 0))
    if veil and dressed and covering == "nothing":
        head.add_veil()
