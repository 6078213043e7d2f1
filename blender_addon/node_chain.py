"""Running Geometry Nodes on a mesh, for bulk work that Python would have to do an element at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Mesh, Node, NodeSocket, Object, Scene


class NodeChain:
    """Nodes that the mesh passes through in turn. The mesh itself does not change."""

    def __init__(self, scene: Scene, holder: Object, tree: Any) -> None:
        self._layer, self._holder, self._tree = scene.view_layers[0], holder, tree
        for side in ("INPUT", "OUTPUT"):
            tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        self._geometry, self._output = self.node("NodeGroupInput").outputs[0], self.node("NodeGroupOutput").inputs[0]
        holder.modifiers.new("humanseg", "NODES").node_group = tree
        scene.collection.objects.link(holder)

    def node(self, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any) -> Node:
        """A node beside the chain, whose `inputs` are values or other nodes' outputs."""
        node = self._tree.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        for name, value in (inputs or {}).items():
            if isinstance(value, NodeSocket):
                self._tree.links.new(value, node.inputs[name])
            else:
                node.inputs[name].default_value = value
        return node

    def attribute(self, name: str) -> NodeSocket:
        """An attribute or a vertex group, as floats."""
        return self.node("GeometryNodeInputNamedAttribute", {"Name": name}).outputs["Attribute"]

    def then(self, kind: str, inputs: dict[Any, Any], **settings: Any) -> None:
        """Add a node to the end of the chain."""
        self._geometry = self.node(kind, {"Geometry": self._geometry, **inputs}, **settings).outputs["Geometry"]

    def evaluate(self) -> Object:
        """The evaluated object, which is valid until the next call or the end of the chain's block."""
        self._tree.links.new(self._geometry, self._output)
        self._layer.update()
        return self._holder.evaluated_get(self._layer.depsgraph)


@contextmanager
def node_chain(mesh: Mesh) -> Iterator[NodeChain]:
    """A chain in a scene of its own, so that nothing of the artist's is evaluated again."""
    data = bpy.data
    made = (
        data.scenes.new("humanseg"),
        data.objects.new("humanseg", mesh),
        data.node_groups.new("humanseg", "GeometryNodeTree"),
    )
    try:
        yield NodeChain(*made)
    finally:
        data.batch_remove(made)
