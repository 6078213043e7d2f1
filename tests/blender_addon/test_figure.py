import os
import subprocess
import sys

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree
from PIL import Image

from humanseg.blender_addon.figure import Figure
from humanseg.core.cameras import look_at
from humanseg.core.views import View
from humanseg.core.welded import WeldedMesh

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
pytestmark = pytest.mark.usefixtures("empty_scene")


def plane(x=0.0, y=0.0):
    """A square of side 2 that faces the front camera."""
    bpy.ops.mesh.primitive_plane_add(location=(x, y, 0), rotation=(np.pi / 2, 0, 0))
    return bpy.context.object


def add_material(obj, colour=(1, 1, 1), node=None, output="Color", **settings):
    """Returns the material's nodes, and the node that feeds its base colour."""
    material = bpy.data.materials.new("paint")
    if material.node_tree is None:
        material.use_nodes = True
    obj.data.materials.append(material)
    tree = material.node_tree
    shader = tree.nodes["Principled BSDF"]
    shader.inputs["Base Color"].default_value = (*colour, 1)
    if node:
        node = tree.nodes.new(node)
        for name, value in settings.items():
            setattr(node, name, value)
        tree.links.new(node.outputs[output], shader.inputs["Base Color"])
    return tree, node


def quarters(path, alpha=255):
    pixels = np.full((32, 32, 4), 255, np.uint8)
    pixels[:16, :16, :3], pixels[:16, 16:, :3], pixels[16:, :16, :3], pixels[16:, 16:] = (
        RED,
        GREEN,
        BLUE,
        (128,) * 3 + (alpha,),
    )
    Image.fromarray(pixels).save(path)
    return bpy.data.images.load(str(path))


def front(*objects, size=(64, 64)):
    figure = Figure(objects)
    return figure, *figure.draw(look_at(figure.vertices, np.eye(3), 0, 0, size))


def corners(image):
    return image[[16, 16, 48, 48], [16, 48, 16, 48]].astype(int)


@pytest.mark.parametrize("elevation, azimuth", [(0, 0), (30, 100), (-30, 225)])
def test_ids_and_occlusion_match_ray_casts(elevation, azimuth):
    bpy.ops.mesh.primitive_monkey_add(location=(500, 0, 0), scale=(1, -1, 1))
    monkey = bpy.context.object
    monkey.modifiers.new("smooth", "SUBSURF").levels = 2
    bpy.ops.mesh.primitive_torus_add(location=(500.2, -0.3, 0), rotation=(0.5, 0.3, 0))
    torus = bpy.context.object
    add_material(torus, (1, 0, 0)), add_material(torus, (0, 1, 0))
    torus.data.polygons.foreach_set("material_index", np.arange(len(torus.data.polygons)) % 2)
    figure = Figure([monkey, torus])
    camera = look_at(figure.vertices, np.eye(3), elevation, azimuth, (90, 70))
    triangles = figure.draw(camera)[1]

    tree = BVHTree.FromPolygons(camera.project(figure.vertices).tolist(), figure.faces.tolist())
    hits = [tree.ray_cast((x + 0.5, y + 0.5, -camera.reach), (0, 0, 1)) for y in range(70) for x in range(90)]
    expected = np.array([-1 if hit[2] is None else hit[2] for hit in hits]).reshape(70, 90)
    assert (expected >= 0).mean() > 0.25 and expected.max() > 8000
    assert (triangles == expected).mean() > 0.99
    view = View(WeldedMesh(figure.vertices, figure.faces), camera, triangles)
    depths = np.array([np.inf if hit[0] is None else hit[0].z for hit in hits])[view.pixels]
    assert (np.abs(view.depths - depths) < 0.1).mean() > 0.99


def test_a_texture_is_drawn_unlit_the_right_way_up(tmp_path):
    obj = plane()
    add_material(obj, node="ShaderNodeTexImage", image=quarters(tmp_path / "a.png"))
    figure, colour, _ = front(obj)
    assert np.abs(corners(colour) - [RED, GREEN, BLUE, (128,) * 3]).max() <= 1
    assert (figure.look, figure.textures, figure.missing) == ("textured", [str(tmp_path / "a.png")], [])


def test_a_mapping_node_moves_a_repeating_texture_and_alpha_cuts_holes(tmp_path):
    obj = plane()
    tree, node = add_material(obj, node="ShaderNodeTexImage", image=quarters(tmp_path / "a.png", alpha=0))
    mapping = tree.nodes.new("ShaderNodeMapping")
    mapping.inputs["Location"].default_value = (0.5, 0, 0)
    tree.links.new(tree.nodes.new("ShaderNodeUVMap").outputs[0], mapping.inputs["Vector"])
    tree.links.new(mapping.outputs[0], node.inputs["Vector"])
    assert (corners(front(obj)[2]) >= 0).all()
    tree.links.new(node.outputs["Alpha"], tree.nodes["Principled BSDF"].inputs["Alpha"])
    _, colour, triangles = front(obj)
    assert np.array_equal(corners(colour)[[0, 1, 3]], [GREEN, RED, BLUE])
    assert list(corners(triangles) >= 0) == [True, True, False, True]


def test_plain_materials():
    left, right = plane(-1), plane(1)
    add_material(left, (1, 0, 0)), add_material(right, (0.214, 0.214, 1))
    figure, colour, _ = front(left, right)
    assert np.abs(colour[32, [16, 48]].astype(int) - [RED, (128, 128, 255)]).max() <= 1
    assert figure.look == "plain" and Figure([left]).look == Figure([plane()]).look == "clay"
    assert Figure([left, right], clay=True).look == "clay"


@pytest.mark.parametrize("domain, kind, material", [("POINT", "FLOAT_COLOR", False), ("CORNER", "BYTE_COLOR", True)])
def test_vertex_colours(domain, kind, material):
    obj = plane()
    layer = obj.data.color_attributes.new("paint", kind, domain)
    for index, item in enumerate(layer.data):
        vertex = obj.data.vertices[index if domain == "POINT" else obj.data.loops[index].vertex_index]
        item.color = (1, 0, 0, 1) if vertex.co.x < 0 else (0, 0, 1, 1)
    if material:
        add_material(obj, node="ShaderNodeVertexColor")
    _, colour, _ = front(obj)
    assert colour[32, 3, 0] > 240 > 60 > colour[32, 3, 2] and colour[32, 60, 2] > 240
    assert Figure([obj], ignored=["paint"]).look == "clay"


def test_a_missing_texture_is_reported_and_a_missing_normal_map_is_not(tmp_path):
    obj = plane()
    tree, node = add_material(obj, node="ShaderNodeTexImage", image=quarters(tmp_path / "a.png"))
    bumps = tree.nodes.new("ShaderNodeTexImage")
    bumps.image = quarters(tmp_path / "b.png")
    tree.links.new(bumps.outputs[0], tree.nodes["Principled BSDF"].inputs["Normal"])
    (tmp_path / "b.png").unlink()
    assert Figure([obj]).look == "textured"
    node.image.filepath = str(tmp_path / "gone.png")
    figure = Figure([obj])
    assert (figure.look, figure.missing) == ("clay", [str(tmp_path / "gone.png")])


def test_eevee_draws_a_procedural_material_in_line_with_the_ids():
    obj = plane()
    obj.scale = (1, 1.4, 1)
    _, checker = add_material(obj, node="ShaderNodeTexChecker")
    checker.inputs["Color1"].default_value, checker.inputs["Color2"].default_value = (1, 0, 0, 1), (0, 0, 1, 1)
    checker.inputs["Scale"].default_value = 3
    before = set(bpy.data.user_map())
    figure = Figure([obj])
    camera = look_at(figure.vertices, np.eye(3), 20, 25, (60, 80))
    colour, triangles = figure.draw(camera)
    assert set(bpy.data.user_map()) == before

    view = View(WeldedMesh(figure.vertices, figure.faces), camera, triangles)
    x, _, z = (view.interpolate(view.surface.points) + view.surface.origin).T
    cells = (np.floor((x + 1) * 1.5) + np.floor((z / 1.4 + 1) * 1.5)) % 2 == 0
    red = colour[view.mask][:, 0] > colour[view.mask][:, 2]
    assert max((red == cells).mean(), (red != cells).mean()) > 0.99
    assert np.median(colour[view.mask].max(axis=1)) > 200


@pytest.mark.skipif(sys.platform != "linux", reason="hides the EGL driver, as only Linux can")
def test_a_machine_without_opengl_gets_advice_and_no_crash():
    script = "from humanseg.blender_addon.drawing import start_gpu; start_gpu()"
    bare = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY")}
    bare["__EGL_VENDOR_LIBRARY_FILENAMES"] = "/nonexistent.json"
    result = subprocess.run([sys.executable, "-c", script], env=bare, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "HumansegError" in result.stderr and "apt install libegl1" in result.stderr
