"""The PointTransformer (Zhao et al., 2021): vector attention over neighbours, with transitions down and up."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from ..core.cloud import FEATURES, CloudShape
from ..core.labels import BODY, FINE, JOINTS


@dataclass(frozen=True)
class Preset:
    """A network's size. Each tuple has an entry for each level, from the finest."""

    widths: tuple[int, ...]
    neighbours: tuple[int, ...]
    encoder: tuple[str, ...]  # a letter for each block: "v" vector attention over neighbours, "g" global attention
    decoder: tuple[str, ...]  # the same on the way back up
    compact: bool = True  # narrow edges, layer norms and all features; else the paper's blocks, on xyz alone
    first_level: int = 0  # the cloud's level that the network starts at
    last_level: int = 0  # the level at which it gives labels
    orients: bool = False  # whether it gives the body's frame and whether this is a person


PRESETS = {
    "paper": Preset(
        (32, 64, 128, 256, 512), (8, 16, 16, 16, 16), ("v", "vv", "vvv", "vvvvv", "vv"), ("v",) * 5, compact=False
    ),
    "compact": Preset((32, 64, 128, 160), (8, 16, 16, 16), ("v", "vv", "vgvg", "vgg"), ("v", "v", "gv", "")),
    "frame": Preset(
        (0, 32, 64, 96), (8, 16, 16, 16), ("", "", "vv", "vgvg"), ("", "", "", ""),
        first_level=1, last_level=2, orients=True,
    ),
}  # fmt: skip

_SHARED = 8
_EDGE = 16


class _BatchNorm(nn.BatchNorm1d):
    """Over the last axis."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, -2)).view_as(x)


def _gather(x: Tensor, index: Tensor) -> Tensor:
    """(B, N, K, C) the rows of x (B, M, C) at index (B, N, K), which counts through the whole batch."""
    return x.flatten(0, 1).index_select(0, index.flatten()).view(*index.shape, -1)


def _mlp(*widths: int, norm: Callable[[int], nn.Module] = nn.Identity) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after), norm(after), nn.ReLU()]
    return nn.Sequential(*layers[:-2])


class VectorAttention(nn.Module):
    """Each point sums its neighbours' values under a vector of weights, made from features and relative positions.

    In the paper's, edges are as wide as points and each weight scales eight channels. In the compact one, edges are
    narrow and each weight scales the whole of a narrow value, which makes the sum one small matrix product.
    """

    def __init__(self, width: int, compact: bool) -> None:
        super().__init__()
        self.compact = compact
        edge, value = (_EDGE, min(width // 2, 32)) if compact else (width, width)
        self.groups = (4 if width <= 64 else 8) if compact else width // _SHARED
        self.outputs = self.groups * (value + 3) if compact else width
        self.query, self.key, self.value = nn.Linear(width, edge), nn.Linear(width, edge), nn.Linear(width, value)
        if compact:
            self.position: nn.Module = nn.Linear(3, edge, bias=False)
            self.weigh = nn.Sequential(nn.ReLU(), nn.Linear(edge, self.groups, bias=False))
        else:
            self.position = _mlp(3, 3, width, norm=_BatchNorm)
            self.weigh = nn.Sequential(
                _BatchNorm(width), nn.ReLU(), _mlp(width, self.groups, self.groups, norm=_BatchNorm)
            )

    def forward(self, x: Tensor, near: Tensor, offsets: Tensor) -> Tensor:
        position = self.position(offsets)
        weights = self.weigh(_gather(self.key(x), near) + (-self.query(x))[:, :, None] + position)
        values = _gather(self.value(x), near)
        if self.compact:
            weights = weights.permute(0, 3, 2, 1).softmax(dim=2).permute(0, 3, 1, 2).contiguous()  # Fastest so.
            return torch.cat([(weights @ values).flatten(2), (weights @ offsets).flatten(2)], dim=2)
        return (
            ((values + position).unflatten(3, (-1, self.groups)) * weights.softmax(dim=2)[:, :, :, None])
            .sum(2)
            .flatten(2)
        )


class GlobalAttention(nn.Module):
    """Every point of a coarse level sees every other, so that a whole garment or both arms get one decision."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.outputs = width
        self.project = nn.Linear(width, 3 * width)

    def forward(self, x: Tensor, near: Tensor, offsets: Tensor) -> Tensor:
        query, key, value = self.project(x).unflatten(2, (3, -1, 32)).permute(2, 0, 3, 1, 4)
        weights = (query / 32**0.5 @ key.mT).softmax(dim=3)  # On a CPU, this trains faster than torch's fused kernel.
        return (weights @ value).transpose(1, 2).flatten(2)


class Block(nn.Module):
    def __init__(self, kind: str, width: int, compact: bool) -> None:
        super().__init__()
        self.attention = GlobalAttention(width) if kind == "g" else VectorAttention(width, compact)
        if compact:
            self.before: nn.Module = nn.LayerNorm(width)
            self.after: nn.Module = nn.Linear(self.attention.outputs, width)
            self.feed: nn.Module | None = nn.Sequential(nn.LayerNorm(width), _mlp(width, 2 * width, width))
        else:
            self.before = nn.Sequential(nn.Linear(width, width, bias=False), _BatchNorm(width), nn.ReLU())
            self.after = nn.Sequential(
                _BatchNorm(width), nn.ReLU(), nn.Linear(width, width, bias=False), _BatchNorm(width)
            )
            self.feed = None

    def forward(self, x: Tensor, near: Tensor, offsets: Tensor) -> Tensor:
        x = x + self.after(self.attention(self.before(x), near, offsets))
        return x.relu() if self.feed is None else x + self.feed(x)


class TransitionDown(nn.Module):
    """Each coarser point takes the maximum over its finer neighbours of a linear map of their features and offsets."""

    def __init__(self, finer: int, width: int, compact: bool) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.LayerNorm(finer) if compact else nn.Identity(), nn.Linear(finer, width))
        self.position = nn.Linear(3, width, bias=False)
        self.norm = nn.Identity() if compact else nn.Sequential(_BatchNorm(width), nn.ReLU())
        self.neighbours = 8 if compact else None

    def forward(self, x: Tensor, down: Tensor, offsets: Tensor) -> Tensor:
        down, offsets = down[:, :, : self.neighbours], offsets[:, :, : self.neighbours]
        return self.norm(_gather(self.features(x), down) + self.position(offsets)).max(dim=2).values


class TransitionUp(nn.Module):
    """Coarser features, interpolated from the three nearest points, join the finer ones."""

    def __init__(self, coarser: int, width: int, compact: bool) -> None:
        super().__init__()

        def layer(inputs: int) -> nn.Module:
            return nn.Sequential(nn.Linear(inputs, width), _BatchNorm(width), nn.ReLU())

        self.coarse = nn.Sequential(nn.LayerNorm(coarser), nn.Linear(coarser, width)) if compact else layer(coarser)
        self.skip = nn.Identity() if compact else layer(width)

    def forward(self, coarse: Tensor, skip: Tensor, up: Tensor, offsets: Tensor) -> Tensor:
        weights = (offsets.square().sum(dim=3, keepdim=True) + 0.05).rsqrt()
        return (
            self.skip(skip) + ((weights / weights.sum(2, keepdim=True)).mT @ _gather(self.coarse(coarse), up))[:, :, 0]
        )


class PointTransformer(nn.Module):
    """Takes a batch of clouds (`core.cloud`), and gives by name:

    - parts (B, N, fine classes) and body (B, N, regions): logits for each point;
    - joints (B, joints, 3);
    - if it orients, frame (B, 2, 3), the body's up and back directions, and person (B,), a logit.
    """

    def __init__(self, preset: Preset, points: int) -> None:
        super().__init__()
        self.preset, self.shape = preset, CloudShape(points, preset.neighbours, farthest=not preset.compact)
        widths, compact = preset.widths, preset.compact
        self.levels = levels = range(preset.first_level, len(widths))
        first, last, self.rising = widths[levels[0]], widths[preset.last_level], range(preset.last_level, len(widths))

        def blocks(kinds: tuple[str, ...], where: range) -> nn.ModuleDict:
            return nn.ModuleDict({str(i): nn.ModuleList(Block(k, widths[i], compact) for k in kinds[i]) for i in where})

        self.stem = _mlp(FEATURES, 2 * first, first) if compact else _mlp(3, first, 1, norm=_BatchNorm)[:-1]
        self.place = nn.ModuleDict({str(i): _mlp(3, 48, widths[i]) for i in levels[1:] if compact})
        self.down = nn.ModuleDict({str(i): TransitionDown(widths[i - 1], widths[i], compact) for i in levels[1:]})
        self.up = nn.ModuleDict({str(i): TransitionUp(widths[i + 1], widths[i], compact) for i in self.rising[:-1]})
        self.encoder, self.decoder = blocks(preset.encoder, levels), blocks(preset.decoder, self.rising)
        self.context = nn.Linear(widths[-1], widths[-1])
        self.label_head = nn.Sequential(
            nn.LayerNorm(last) if compact else nn.Identity(),
            _mlp(last, 64 if compact else last, len(FINE) + len(BODY), norm=nn.Identity if compact else _BatchNorm),
        )
        self.joint_head = nn.Sequential(nn.LayerNorm(widths[2]), nn.Linear(widths[2], 4 * len(JOINTS)))
        self.frame_head = nn.Sequential(nn.LayerNorm(widths[-1]), _mlp(widths[-1], 64, 8)) if preset.orients else None

    @property
    def graph_names(self) -> list[str]:
        """The parts of a cloud's graph that this network reads."""
        near = [f"near{i}" for i in self.levels if "v" in self.preset.encoder[i] + self.preset.decoder[i]]
        return near + [f"down{i}" for i in self.levels[1:]] + [f"up{i}" for i in self.rising[1:]]

    def forward(self, features: Tensor, graph: dict[str, Tensor]) -> dict[str, Tensor]:
        sizes = self.shape.sizes
        points = [features[:, :size, :3] for size in sizes]
        starts = torch.arange(len(features), device=features.device)[:, None, None]

        def edges(name: str, source: int, target: int) -> tuple[Tensor, Tensor]:
            """Indices into the level `target`, and offsets in units of its spacing."""
            index = graph[name] + starts * sizes[target]
            return index, (_gather(points[target], index) - points[source][:, :, None]) * (sizes[target] / 2) ** 0.5

        near = {i: edges(f"near{i}", i, i) for i in self.levels if f"near{i}" in self.graph_names}

        def through(blocks: nn.ModuleDict, level: int, x: Tensor) -> Tensor:
            for block in blocks[str(level)].children():
                x = block(x, *near[level])
            return x

        first = self.levels[0]
        x = self.stem(features[:, : sizes[first]] if self.preset.compact else points[first])
        levels = {first: through(self.encoder, first, x)}
        for i in self.levels[1:]:
            x = self.down[str(i)](levels[i - 1], *edges(f"down{i}", i, i - 1))
            levels[i] = through(self.encoder, i, x + self.place[str(i)](points[i] * 4) if self.preset.compact else x)
        for i in reversed(self.rising):
            if i == self.rising[-1]:
                x = levels[i] + self.context(levels[i].mean(dim=1, keepdim=True))
            else:
                x = self.up[str(i)](levels[i + 1], levels[i], *edges(f"up{i + 1}", i, i + 1))
            levels[i] = through(self.decoder, i, x)

        parts, body = self.label_head(levels[self.rising[0]]).split([len(FINE), len(BODY)], dim=2)
        votes = self.joint_head(levels[2]).unflatten(2, (len(JOINTS), 4))  # Each point's say, and where it points.
        joints = (votes[..., :1].softmax(dim=1) * (points[2][:, :, None] + 0.05 * votes[..., 1:])).sum(dim=1)
        outputs = {"parts": parts, "body": body, "joints": joints}
        if self.frame_head is not None:
            votes = self.frame_head(levels[self.levels[-1]])
            outputs["frame"] = (votes[..., :1].softmax(dim=1) * votes[..., 1:7]).sum(dim=1).unflatten(1, (2, 3))
            outputs["person"] = votes[..., 7].mean(dim=1)
        return outputs
