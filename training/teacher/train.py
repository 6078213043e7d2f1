"""Train the built-in teacher's head: `python -m humanseg.training.teacher.train PICTURES -o teacher.onnx`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from ...core.class_names import PARTS
from ...core.labels import MISSING
from ...inference import backbone
from ...inference.patches import PATCH
from .examples import Example, load_example
from .export import export
from .network import FEATURES, Backbone, Head, Teacher

BATCH = 3  # pictures for each step of the optimiser
PIXELS = 20  # of each patch, in each step


def class_weights(examples: Sequence[Example]) -> Tensor:
    """(C,) more for rare parts, such as lips and hats, so that they are not simply ignored."""
    counts = sum(torch.bincount(example.parts.flatten(), minlength=256) for example in examples)
    shares = (torch.as_tensor(counts)[: len(PARTS)] + 1.0).float()
    return (shares / shares.max()).pow(-0.25).clamp(max=4)


def loss(head: Head, example: Example, weights: Tensor, noise: float) -> Tensor:
    """Cross-entropy at some pixels, and at each cell against the shares of the parts in it."""
    features = example.features.float()
    # Photographs move the features of a whole picture together, so part of the disturbance is the same for all patches.
    features *= F.dropout(torch.ones(FEATURES), noise / 3)
    features += torch.randn(FEATURES) * (noise * features.std(dim=0) if len(features) > 1 else 0)
    chosen = torch.randperm(PATCH * PATCH)[:PIXELS]
    pixels, cells = head(features, example.colours / 255, example.places, example.neighbours, chosen)
    parts = example.parts.long()
    each_pixel = F.cross_entropy(pixels.flatten(0, 1), parts[:, chosen].flatten(), weights, ignore_index=MISSING)
    slots = head.get_buffer("membership").argmax(dim=0) * (len(PARTS) + 1) + parts.clamp(max=len(PARTS))
    counts = torch.zeros(len(parts), 4 * (len(PARTS) + 1)).scatter_add_(1, slots, torch.ones(slots.shape))
    targets = counts.reshape(len(parts), 4, -1)[..., :-1] * weights
    return each_pixel - 0.5 * (targets * cells.log_softmax(dim=2)).sum() / targets.sum()


def train(head: Head, examples: Sequence[Example], epochs: int, rate: float = 3e-3, noise: float = 0.4) -> Head:
    """Train the head in place, and return the running average of its weights."""
    steps = epochs * (len(examples) // BATCH)
    matrices, others = ([value for value in head.parameters() if (value.ndim > 1) == wide] for wide in (True, False))
    groups = [{"params": matrices, "weight_decay": 0.1}, {"params": others, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) / 60, 1.02 - step / steps))
    average = AveragedModel(head, multi_avg_fn=get_ema_multi_avg_fn(max(0, 1 - 20 / steps)))
    weights = class_weights(examples)
    for epoch in range(epochs):
        total = 0.0
        for batch in torch.randperm(len(examples))[: len(examples) // BATCH * BATCH].reshape(-1, BATCH).tolist():
            for index in batch:
                value = loss(head, examples[index], weights, noise)
                value.backward()
                total += value.item()
            torch.nn.utils.clip_grad_norm_(head.parameters(), 3.0, foreach=True)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            average.update_parameters(head)
        print(f"epoch {epoch + 1} of {epochs}: loss {total / len(examples):.3f}", flush=True)
    return average.module  # type: ignore[return-value]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a folder written by humanseg.batch.teacher_pictures")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the .onnx file; a .pt goes beside it")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--start", type=Path, help="the .pt of an earlier run to go on from")
    parser.add_argument("--backbone", type=Path, help="a folder that holds DINOv2-small's model.safetensors")
    args = parser.parse_args(arguments)
    pictures = sorted(args.pictures.glob("[0-9]*.png"))
    if len(pictures) < BATCH:
        parser.error(f"{args.pictures} holds fewer than {BATCH} pictures")
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    frozen, head = Backbone(backbone.read(backbone.require(args.backbone))), Head()
    if args.start:
        head.load_state_dict(torch.load(args.start, weights_only=True))
    head = train(head, [load_example(picture, frozen) for picture in pictures], args.epochs)
    args.output.parent.mkdir(parents=True, exist_ok=True)
    torch.save(head.state_dict(), args.output.with_suffix(".pt"))
    export(Teacher(frozen, head), args.output)


if __name__ == "__main__":
    main()
