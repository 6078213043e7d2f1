"""The built-in teacher: frozen DINOv2-small on the patches that show the person, and our head on its features."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...core.class_names import PARTS
from ...inference.patches import GRID, PATCH

TAPS = (6, 9, 12)  # the backbone's layers whose outputs the head reads
FEATURES = 384 * len(TAPS)
CELL = PATCH // 2  # The head describes four cells of each patch.


def _attend(query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
    """Attention among N tokens (N, C). On a CPU, torch's fused kernel is slower than this at so few."""
    width = query.shape[1]
    query, key, value = (part.reshape(-1, heads, width // heads).transpose(0, 1) for part in (query, key, value))
    weights = ((query * (width // heads) ** -0.5) @ key.transpose(1, 2)).softmax(dim=2)
    return (weights @ value).transpose(0, 1).reshape(-1, width)


class Backbone(nn.Module):
    """DINOv2-small on any subset of its patches. Tensors keep their published names, with `/` for each dot."""

    def __init__(self, tensors: dict[str, np.ndarray]) -> None:
        super().__init__()
        for name, tensor in tensors.items():
            self.register_buffer(name.replace(".", "/"), torch.from_numpy(tensor))

    def forward(self, colours: Tensor, places: Tensor) -> Tensor:
        """(N, FEATURES) from `Patches.colours` and `Patches.places`."""
        colours = (colours - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
        weight, bias = self._pair("embeddings/patch_embeddings/projection")
        positions = self.get_buffer("embeddings/position_embeddings")[0]
        x = F.linear(colours.transpose(1, 2).flatten(1), weight.flatten(1), bias) + positions[places + 1]
        x = torch.cat([self.get_buffer("embeddings/cls_token")[0] + positions[:1], x])
        taps = []
        for index in range(max(TAPS)):
            x = self._layer(x, f"encoder/layer/{index}")
            if index + 1 in TAPS:
                taps.append(F.layer_norm(x[1:], (384,), *self._pair("layernorm"), 1e-6))
        return torch.cat(taps, dim=1)

    def _layer(self, x: Tensor, name: str) -> Tensor:
        y = F.layer_norm(x, (384,), *self._pair(f"{name}/norm1"), 1e-6)
        query, key, value = (
            F.linear(y, *self._pair(f"{name}/attention/attention/{part}")) for part in ("query", "key", "value")
        )
        y = F.linear(_attend(query, key, value, 6), *self._pair(f"{name}/attention/output/dense"))
        x = x + y * self.get_buffer(f"{name}/layer_scale1/lambda1")
        y = F.layer_norm(x, (384,), *self._pair(f"{name}/norm2"), 1e-6)
        y = F.linear(F.gelu(F.linear(y, *self._pair(f"{name}/mlp/fc1"))), *self._pair(f"{name}/mlp/fc2"))
        return x + y * self.get_buffer(f"{name}/layer_scale2/lambda1")

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.get_buffer(f"{name}/weight"), self.get_buffer(f"{name}/bias")


def _around(values: Tensor, neighbours: Tensor, absent: float = 0.0) -> Tensor:
    """(N, 9, C) from (N, C)."""
    padded = torch.cat([values, torch.full_like(values[:1], absent)])
    return padded.index_select(0, neighbours.flatten()).reshape(-1, 9, values.shape[1])


class Block(nn.Module):
    """Mixes each patch with the eight around it, then with the whole person, so that a garment is judged as one."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 48), nn.GELU())
        self.local = nn.Linear(9 * 48, width)
        self.attention = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * 64))
        self.attended = nn.Linear(64, width)
        self.mlp = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 256), nn.GELU(), nn.Linear(256, width))

    def forward(self, x: Tensor, neighbours: Tensor) -> Tensor:
        x = x + self.local(_around(self.narrow(x), neighbours).flatten(1))
        query, key, value = self.attention(x).chunk(3, dim=1)
        x = x + self.attended(_attend(query, key, value, 2))
        return x + self.mlp(x)


class Head(nn.Module):
    """From the backbone's features to `PARTS` at each pixel.

    Each pixel draws on the 36 cells around it, and most on those of its own colour. That is what makes borders follow
    the picture instead of the patches.
    """

    def __init__(self, width: int = 160, depth: int = 2, cell_width: int = 24, tints: int = 8) -> None:
        super().__init__()
        self.embed = nn.Linear(FEATURES, width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(depth))
        self.norm = nn.LayerNorm(width)
        self.cells = nn.Linear(width, 4 * cell_width)
        self.trust = nn.Linear(width, 4)
        self.coarse = nn.Linear(cell_width, len(PARTS))
        self.tint = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, tints))
        self.contrast = nn.Linear(tints, cell_width)
        self.detail = nn.Sequential(nn.ReLU(), nn.Linear(cell_width, len(PARTS)))

        pixels = torch.cartesian_prod(*[torch.arange(PATCH) + 0.5] * 2)
        patches = torch.cartesian_prod(*[torch.arange(-1.0, 2) * PATCH] * 2)
        cells = (patches[:, None] + torch.cartesian_prod(*[(torch.arange(2) + 0.5) * CELL] * 2)).reshape(36, 2)
        self.register_buffer("distances", torch.cdist(pixels, cells).square() / CELL**2)
        self.register_buffer("membership", F.one_hot(torch.cdist(pixels, cells[16:20]).argmin(dim=1)).T / CELL**2)
        self.register_buffer("coordinates", torch.cartesian_prod(*[torch.linspace(-1, 1, GRID)] * 2))
        self.position = nn.Linear(2, width)
        self.falloff = nn.Parameter(torch.tensor(1.0))

    def describe(self, features: Tensor, places: Tensor, neighbours: Tensor) -> Tensor:
        """(N, width) for each patch. This is most of the work, and bears low precision."""
        x = self.embed(features) + self.position(self.get_buffer("coordinates")[places])
        for block in self.blocks:
            x = block(x, neighbours)
        return self.norm(x)

    def forward(
        self, x: Tensor, colours: Tensor, neighbours: Tensor, chosen: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """From `describe`: logits at each patch's pixels, or `chosen` ones (N, P, C), and at its cells (N, 4, C)."""
        cells = self.cells(x)
        near = _around(cells, neighbours).reshape(-1, 36, self.coarse.in_features)

        distances = self.get_buffer("distances")
        means = self._tints(self.get_buffer("membership") @ colours)
        if chosen is not None:
            colours, distances = colours[:, chosen], distances[chosen]
        tints = self._tints(colours)
        trust = _around(self.trust(x) - means.square().sum(dim=2) / 2, neighbours, -1e4).reshape(-1, 1, 36)
        means = _around(means.flatten(1), neighbours).reshape(-1, 36, tints.shape[2])
        weights = (tints @ means.transpose(1, 2) + trust - self.falloff * distances).softmax(dim=2)
        mixed = weights @ near
        logits = self.coarse(mixed) + self.detail(mixed + self.contrast(tints - weights @ means))
        return logits, self.coarse(cells.reshape(-1, 4, self.coarse.in_features))

    def _tints(self, colours: Tensor) -> Tensor:
        """Colours in a learnt space, where distance says how likely two are to be of different parts."""
        return 4 * self.tint(2 * (colours + 0.05).log() + 2)


class Teacher(nn.Module):
    """What is exported: probabilities (N * PATCH * PATCH, C) from `Patches` and their `neighbours`."""

    def __init__(self, backbone: Backbone, head: Head) -> None:
        super().__init__()
        self.backbone, self.head = backbone, head

    def forward(self, colours: Tensor, places: Tensor, neighbours: Tensor) -> Tensor:
        described = self.head.describe(self.backbone(colours, places), places, neighbours)
        logits, _ = self.head(described, colours, neighbours)
        return logits.reshape(-1, len(PARTS)).softmax(dim=1)
