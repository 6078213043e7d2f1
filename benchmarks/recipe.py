"""The baseline: the paper's recipe on stock libraries. It does not orient the mesh."""

import numpy as np
import torch
from scipy.spatial import KDTree

from humanseg.training.network import PRESETS, PointTransformer

WINDOW = 5000


def morton_fps(points: np.ndarray, count: int) -> np.ndarray:
    """A Morton sort in numpy, then farthest point sampling in every window at once in torch."""
    low = points.min(axis=0)
    cells = ((points - low) * (1023 / (points.max(axis=0) - low).max())).astype(np.uint32)
    for shift, mask in ((16, 0x030000FF), (8, 0x0300F00F), (4, 0x030C30C3), (2, 0x09249249)):
        cells = (cells | cells << shift) & mask
    order = np.argsort(cells[:, 0] << 2 | cells[:, 1] << 1 | cells[:, 2])
    windows = -(-len(points) // WINDOW)
    members = np.pad(order, (0, -len(order) % windows), "edge").reshape(windows, -1)
    batch = torch.from_numpy(points[members]).mT.contiguous()
    nearest, each = torch.full(members.shape, torch.inf), torch.arange(windows)
    picks = [torch.zeros(windows, dtype=torch.long)]
    while len(picks) * windows < count:
        torch.minimum(nearest, (batch - batch[each, :, picks[-1], None]).square_().sum(dim=1), out=nearest)
        picks.append(nearest.argmax(dim=1))
    return members[np.arange(windows), torch.stack(picks).numpy()].ravel()[:count]


class Recipe:
    """The network has random weights, which take as long to run as trained ones."""

    def __init__(self, points: int) -> None:
        self.network = PointTransformer(PRESETS["paper"], points).eval()

    @torch.inference_mode()
    def __call__(self, vertices: np.ndarray) -> np.ndarray:
        shape = self.network.shape
        vertices = vertices - vertices.mean(axis=0)
        points = vertices[morton_fps(vertices, shape.points)]
        # In this order each coarser level is a prefix, which spares the baseline the network's own sampling.
        trees, graph = [KDTree(points[:size]) for size in shape.sizes], {}
        for level, (tree, neighbours) in enumerate(zip(trees, shape.neighbours)):
            graph[f"near{level}"] = tree.query(tree.data, neighbours, workers=-1)[1]
            if level:
                graph[f"down{level}"] = trees[level - 1].query(tree.data, neighbours, workers=-1)[1]
                graph[f"up{level}"] = tree.query(trees[level - 1].data, 3, workers=-1)[1]
        inputs = {name: torch.from_numpy(indices)[None] for name, indices in graph.items()}
        labels = self.network(torch.from_numpy(points)[None], inputs)["parts"][0].argmax(dim=1).numpy()
        first, second, third = labels[trees[0].query(vertices, 3, workers=-1)[1]].T
        return np.where(second == third, second, first)
