"""Muon (Jordan et al., 2024): momentum, orthogonalised. On a CPU budget it learns much more from each sample."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies in bfloat16 natively, and so several times faster than in float32."""
    return torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()


def _orthogonalised(matrices: Tensor) -> Tensor:
    """(B, R, C), R <= C, with every singular value brought near 1 by Newton-Schulz steps."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    x = x.bfloat16() if has_bfloat16(x.device) else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()


class Muon(torch.optim.Optimizer):
    """For weight matrices. Steps are as large as AdamW's, so the two share a learning rate.

    torch's own always works in bfloat16, one matrix at a time, which on most CPUs takes longer than the backward pass.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float, momentum: float = 0.9) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                state = self.state[weight]
                if not state:
                    state["velocity"] = torch.zeros_like(weight)
                update = weight.grad.lerp(
                    state["velocity"].lerp_(weight.grad, 1 - group["momentum"]), group["momentum"]
                )
                pair = (weight, update) if weight.shape[0] <= weight.shape[1] else (weight.T, update.T)
                by_shape[pair[0].shape].append(pair)
            for (_, columns), pairs in by_shape.items():
                weights, updates = zip(*pairs)
                for weight, update in zip(weights, _orthogonalised(torch.stack(updates))):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.add_(update, alpha=-group["lr"] * 0.2 * columns**0.5)
