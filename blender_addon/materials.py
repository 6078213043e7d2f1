"""Reading a material's base colour as a product of a constant, an image and a colour attribute, where it is one."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix

_COLOUR_INPUTS = {"BSDF_PRINCIPLED": "Base Color", "BSDF_DIFFUSE": "Color", "EMISSION": "Color", "BACKGROUND": "Color"}


@dataclass(frozen=True)
class Paint:
    """A base colour. An empty name stands for the mesh's default UV map or colour attribute."""

    colour: tuple[float, ...] = (1.0, 1.0, 1.0)  # linear
    image: bpy.types.Image | None = None
    uv_map: str = ""
    uv_matrix: np.ndarray = field(default_factory=lambda: np.eye(4))
    attribute: str | None = None
    cut_out: bool = False  # whether the image's alpha makes holes, as in hair cards
    needs_eevee: bool = False  # the nodes do more than this can say
    images: tuple[bpy.types.Image, ...] = ()  # all that the colour depends on


class _NotAProduct(Exception):
    pass


def read_paint(material: bpy.types.Material | None) -> Paint:
    """How to draw a material."""
    if material is None:
        return Paint((0.8, 0.8, 0.8))
    plain = Paint(tuple(material.diffuse_color)[:3])
    has_nodes = material.node_tree and (bpy.app.version >= (5, 0) or material.use_nodes)
    output = material.node_tree.get_output_node("EEVEE") if has_nodes else None  # type: ignore[union-attr]
    if output is None or _source(output.inputs["Surface"]) is None:
        return plain
    socket = surface = output.inputs["Surface"]
    try:
        socket = _colour_input(surface)
        paint = _product(socket)
        alphas = [link for link in _upstream(surface) if link.from_socket.name == "Alpha"]
        paint = replace(paint, cut_out=any(getattr(link.from_node, "image", 0) == paint.image for link in alphas))
    except _NotAProduct:
        paint = replace(plain, needs_eevee=True)
    images = {link.from_node.image for link in _upstream(socket) if link.from_node.type == "TEX_IMAGE"}
    return replace(paint, images=tuple(images - {None}))


def _source(socket: Any) -> Any:
    """The output that feeds an input, or None."""
    link = next((link for link in socket.links if not link.is_muted), None)
    if link and link.from_node.type == "REROUTE":
        return _source(link.from_node.inputs[0])
    return link and link.from_socket


def _upstream(socket: Any) -> Iterator[Any]:
    waiting, seen = [socket], set()
    while waiting:
        for link in waiting.pop().links:
            yield link
            if link.from_node not in seen:
                seen.add(link.from_node)
                waiting.extend(link.from_node.inputs)


def _colour_input(surface: Any) -> Any:
    source = _source(surface)
    if source is None:
        raise _NotAProduct
    node = source.node
    if node.type == "MIX_SHADER":  # How glTF's unlit materials and most cut-outs are built.
        solid = [side for side in node.inputs[1:] if _source(side) and _source(side).node.type != "BSDF_TRANSPARENT"]
        if len(solid) == 1:
            return _colour_input(solid[0])
    if node.type not in _COLOUR_INPUTS:
        raise _NotAProduct
    socket = node.inputs[_COLOUR_INPUTS[node.type]]
    glow = node.inputs.get("Emission Color")
    return glow if glow and _source(glow) and not _source(socket) and max(socket.default_value[:3]) < 0.05 else socket


def _product(socket: Any) -> Paint:
    source = _source(socket)
    if source is None or source.node.type == "RGB":
        return Paint(tuple((source or socket).default_value)[:3])
    node = source.node
    if node.mute or source.type != "RGBA":
        raise _NotAProduct
    if node.type == "TEX_IMAGE" and node.image and node.image.source != "TILED" and node.projection == "FLAT":
        uv_map, uv_matrix = _coordinates(node.inputs["Vector"])
        return Paint(image=node.image, uv_map=uv_map, uv_matrix=uv_matrix)
    if node.type == "VERTEX_COLOR":
        return Paint(attribute=node.layer_name)
    if node.type == "ATTRIBUTE" and node.attribute_type == "GEOMETRY":
        return Paint(attribute=node.attribute_name)
    if node.type in {"MIX", "MIX_RGB"} and node.blend_type == "MULTIPLY" and _constant(node.inputs[0]) == 1:
        first, second = sorted(
            (_product(side) for side in node.inputs if side.type == "RGBA"), key=lambda paint: paint.image is None
        )
        if second.image is None and None in (first.attribute, second.attribute):
            attribute = second.attribute if first.attribute is None else first.attribute
            return replace(first, colour=tuple(np.multiply(first.colour, second.colour)), attribute=attribute)
    raise _NotAProduct


def _coordinates(socket: Any) -> tuple[str, np.ndarray]:
    source = _source(socket)
    if source is None or (source.node.type == "TEX_COORD" and source.name == "UV"):
        return "", np.eye(4)
    node = source.node
    if node.type == "UVMAP":
        return node.uv_map, np.eye(4)
    if node.type == "MAPPING" and node.vector_type == "POINT":
        location, rotation, scale = (_constant(node.inputs[name]) for name in ("Location", "Rotation", "Scale"))
        uv_map, before = _coordinates(node.inputs["Vector"])
        return uv_map, np.array(Matrix.LocRotScale(location, Euler(rotation), scale)) @ before
    raise _NotAProduct


def _constant(socket: Any) -> Any:
    if _source(socket):
        raise _NotAProduct
    return socket.default_value
