"""A random look for one view of a generated person: skin tone, clothes, light and lens."""

import numpy as np
from scipy import ndimage

from ...core.class_names import PART_OF_FINE, PARTS
from ...core.labels import FINE
from ...core.mesh import unit
from ...core.views import CLAY, LIGHTS, Light, View
from ..people.person import Person
from ..people.shapes import log_uniform, noise, ramp
from . import fabrics
from .fabrics import mix

_TONES = np.array(
    [(0.24, 0.16, 0.13), (0.38, 0.25, 0.19), (0.56, 0.38, 0.27), (0.7, 0.52, 0.4), (0.8, 0.63, 0.53),
     (0.92, 0.77, 0.69)]
)  # fmt: skip
_SKIN = ("face", "neck", "lip", "teeth", "tongue", "torso", "arm", "hand", "leg", "foot")
_CLOTHES = ("top", "dress", "coat", "pants", "skirt")


def parts_at(view: View, person: Person) -> np.ndarray:
    """(P,) the id in `PARTS` at each pixel."""
    return view.pick(PART_OF_FINE[person.fine][view.surface.kept])


def clay_picture(rng: np.random.Generator, view: View) -> np.ndarray:
    """(H, W, 3) uint8, close to the clay that labelling draws."""
    strength, hollows, direction = LIGHTS["clay"]
    light = Light(strength * rng.uniform(0.9, 1.1), hollows * rng.uniform(0.7, 1.2), rng.normal(direction, 0.1))
    return _through_lens(rng, view.lit(CLAY * rng.uniform(0.92, 1.05), light), 0)


def colour_picture(rng: np.random.Generator, view: View, person: Person, flat: bool) -> np.ndarray:
    """(H, W, 3) uint8. `flat` gives each part one colour, as on many game characters."""
    parts, corners = parts_at(view, person), view.surface.kept[view.corners]
    weights = view.weights * (PART_OF_FINE[person.fine][corners] == parts[:, None])
    points = np.einsum("pk,pkc->pc", view.weights, person.rest[corners])
    own = np.einsum("pk,pkc->pc", weights, person.colours[corners]) / weights.sum(axis=1, keepdims=True)
    pieces = person.piece[corners[np.arange(len(corners)), weights.argmax(axis=1)]]

    colours = own.copy()
    hair, shared = fabrics.hair_colour(rng), fabrics.any_colour(rng)
    skin = np.isin(parts, [PARTS.index(name) for name in _SKIN])
    bare = skin & (pieces == 0)
    colours[bare] = _skin(rng, person, points[bare], own[bare], parts[bare], hair, flat)
    beard = (parts == PARTS.index("face")) & ~bare & (points[:, 2] < _mouth(person)[2] + 0.04)
    colours[beard] = fabrics.hair(rng, points[beard], hair)
    uniform = rng.random() < 0.15
    for part in np.unique(parts[~skin]):
        name, where = PARTS[part], parts == part
        colour = hair if name == "hair" else shared if uniform or rng.random() < 0.1 else fabrics.any_colour(rng)
        if name in ("pants", "skirt") and not uniform and rng.random() < 0.3:
            colour = fabrics.denim_colour(rng)
        if flat:
            colours[where] = colour
        elif name == "hair":
            colours[where] = fabrics.hair(rng, points[where], colour)
        else:
            colours[where] = _garment(rng, view, person, name, where, points[where], colour)

    normals = view.normals()
    if not flat:  # The light that a scan was photographed in, which stays where it is as the camera moves.
        lamp = view.camera.axes @ unit(rng.normal(0, 0.5, 3) - (0, 0, 1))
        colours *= (1 + (normals @ lamp - 0.3) * rng.uniform(0, 0.35))[:, None]
        gloss = np.maximum(normals @ unit(rng.normal(0, 0.3, 3) + np.array([0, 0.2, 1])), 0) ** rng.uniform(6, 40)
        colours += (gloss * rng.uniform(0, 0.14, 2)[skin.astype(int)] * (rng.random() < 0.6))[:, None]
    colours = colours.clip(0.01) ** rng.uniform(0.85, 1.15) * rng.uniform(0.85, 1.25) * rng.uniform(0.95, 1.05, 3)
    direction = rng.normal(LIGHTS["textured"].direction, 0.2)
    return _through_lens(rng, view.lit(colours, Light(rng.uniform(0.25, 0.7), rng.uniform(0, 0.55), direction)), 3)


def _mouth(person: Person) -> np.ndarray:
    lips = person.rest[person.fine == FINE.id("lip")]
    return lips.mean(axis=0) if len(lips) else np.full(3, -9.0)


def _skin(
    rng: np.random.Generator,
    person: Person,
    points: np.ndarray,
    texture: np.ndarray,
    parts: np.ndarray,
    hair: np.ndarray,
    flat: bool,
) -> np.ndarray:
    """The skin's own texture in another tone, with blotches, stubble and tattoos."""
    place = rng.uniform(0, len(_TONES) - 1)
    tone = np.array([np.interp(place, np.arange(len(_TONES)), channel) for channel in _TONES.T])
    tone = fabrics.any_colour(rng) if rng.random() < 0.04 else tone * rng.uniform(0.95, 1.05, 3)
    if flat or not len(points):
        return np.broadcast_to(tone, points.shape)
    detail = texture.clip(0.02) / np.median(person.colours[person.piece == 0], axis=0).clip(0.02)
    result = tone * detail.clip(0.1, 1.3) ** rng.uniform(0.7, 1.6)
    blotches = noise(rng, points, 0.4) * rng.uniform(0, 0.1) + noise(rng, points, 0.06) * rng.uniform(0, 0.03)
    result *= np.exp(blotches)[:, None]
    result *= np.exp(np.outer(noise(rng, points, 0.2), rng.normal(0, 0.015, 3)))
    result *= 1 + rng.normal(0, log_uniform(rng, 0.004, 0.035), (len(points), 1))
    result[parts == PARTS.index("lip")] *= np.array([1, 0.6, 0.68]) ** rng.uniform(0.1, 1.4) * rng.uniform(0.8, 1.05)
    if rng.random() < 0.25:
        _, back, up = (points - _mouth(person)).T
        jaw = ramp(up - 0.4 * back, 0.025, 0.012) * ramp(up, -0.075, -0.055) * ramp(back, 0.1, 0.08)
        jaw *= (parts == PARTS.index("face")) * rng.uniform(0.3, 1)
        result = mix(result, fabrics.hair(rng, points, hair), jaw)
    if rng.random() < 0.1:
        ink = ramp(noise(rng, points, 0.6), 0.8, 1) * ramp(noise(rng, points, rng.uniform(0.015, 0.05), 16), 0, 0.5)
        result = mix(result, np.array([0.12, 0.14, 0.17]), ink * (parts != PARTS.index("face")) * rng.uniform(0.4, 0.9))
    return result


def _garment(
    rng: np.random.Generator,
    view: View,
    person: Person,
    name: str,
    where: np.ndarray,
    points: np.ndarray,
    colour: np.ndarray,
) -> np.ndarray:
    result = fabrics.cloth(rng, points if name in _CLOTHES else points * rng.uniform(1, 3), colour)
    whole = person.rest[PART_OF_FINE[person.fine] == PARTS.index(name)]
    if name == "shoe" and rng.random() < 0.6:
        sole = np.full(3, 0.85) if rng.random() < 0.5 else fabrics.any_colour(rng)
        result = mix(result, sole, points[:, 2] < whole[:, 2].min() + rng.uniform(0.012, 0.035))
    elif rng.random() < 0.3:  # A waistband, a collar or cuffs.
        others = ndimage.maximum_filter(view.image(~where, False), rng.integers(4, 16))
        result = mix(result, fabrics.any_colour(rng), others.take(view.pixels[where]) * rng.uniform(0.2, 1))
    return result


def _through_lens(rng: np.random.Generator, picture: np.ndarray, grain: float) -> np.ndarray:
    blur = rng.uniform(0.3, 0.6 + 0.1 * grain)
    blurred = ndimage.gaussian_filter(picture, (blur, blur, 0), output=np.float32, truncate=2.5)
    person = picture[..., 0] < 255
    blurred[person] += rng.normal(0, rng.uniform(0, grain), (person.sum(), 1))
    return (blurred + 0.5).clip(0, 255).astype(np.uint8)
