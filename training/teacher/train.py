"""Train the built-in teacher's head: `python -m humanseg.training.teacher.train PICTURES -o teacher.onnx`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from ...core.class_names import PARTS
from ...core.labels import MISSING
from ...inference import backbone
from ...inference.patches import PATCH
from ..muon import Muon
from .examples import Example, fast_products, load_example
from .export import export
from .network import FEATURES, Backbone, Head, Teacher

BATCH = 8  # pictures for each step of the optimiser
PIXELS = 14  # of each patch, in each step


def class_weights(examples: Sequence[Example]) -> Tensor:
    """(C,) more for rare parts, such as lips and hats, so that they are not simply ignored."""
    counts = sum(torch.bincount(example.parts.flatten(), minlength=256) for example in examples)
    shares = (torch.as_tensor(counts)[: len(PARTS)] + 1.0).float()
    return (shares / shares.max()).pow(-0.25).clamp(max=4)


def loss(head: Head, example: Example, weights: Tensor, noise: float) -> Tensor:
    """Cross-entropy at some pixels, and at each cell against the shares of the parts in it."""
    # Photographs move the features of a whole picture together, so part of the disturbance is the same for all patches.
    sample = example.features[::8].float()
    shift = torch.randn(FEATURES) * noise * (sample - sample.mean(dim=0)).square().mean(dim=0).sqrt()
    features = torch.addcmul(shift, example.features, F.dropout(torch.ones(FEATURES), noise / 3))
    chosen = torch.randperm(PATCH * PATCH)[:PIXELS]
    with fast_products():
        described = head.describe(features, example.places, example.neighbours)
    pixels, cells = head(described.float(), example.colours / 255, example.neighbours, chosen)
    parts = example.parts.long()
    each_pixel = F.cross_entropy(pixels.flatten(0, 1), parts[:, chosen].flatten(), weights, ignore_index=MISSING)
    slots = head.get_buffer("membership").argmax(dim=0) * (len(PARTS) + 1) + parts.clamp(max=len(PARTS))
    counts = torch.zeros(len(parts), 4 * (len(PARTS) + 1)).scatter_add_(1, slots, torch.ones(slots.shape))
    targets = counts.reshape(len(parts), 4, -1)[..., :-1] * weights
    return each_pixel - 0.5 * (targets * cells.log_softmax(dim=2)).sum() / targets.sum()


def train(head: Head, examples: Sequence[Example], epochs: int, rate: float = 6e-3, noise: float = 0.3) -> Head:
    """Train the head in place, and return the running average of its weights."""
    steps = epochs * (len(examples) // BATCH)
    # Muon takes the large matrices, and AdamW the rest.
    matrices, others = ([w for w in head.parameters() if (w.ndim > 1 and min(w.shape) > 32) == wide] for wide in (1, 0))
    optimisers = Muon(matrices, rate, 0.1), torch.optim.AdamW(others, rate, (0.9, 0.98), weight_decay=0, fused=True)
    schedules = [LambdaLR(each, lambda step: min((step + 1) / 60, 1.02 - step / steps)) for each in optimisers]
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
            for schedule in schedules:
                schedule.optimizer.step()
                schedule.step()
            head.zero_grad()
            average.update_parameters(head)
        print(f"epoch {epoch + 1} of {epochs}: loss {total / len(examples):.3f}", flush=True)
    return average.module  # type: ignore[return-value]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a folder written by humanseg.batch.teacher_pictures")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the .onnx file; a .pt goes beside it")
    parser.add_argument("--epochs", type=int, default=10)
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
