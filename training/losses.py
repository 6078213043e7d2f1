"""The loss: cross-entropy and Dice on whichever labels each example has, and the other outputs' errors."""

import torch
from torch import Tensor
from torch.nn import functional

from ..core.labels import BODY, FINE, MISSING, LabelSet
from .examples import PART_SETS


def cross_entropy_and_dice(probabilities: Tensor, votes: Tensor, smooth: float) -> Tensor:
    """Half of each, over the whole batch, for probabilities (N, C) and label votes (N, V)."""
    known = ((votes != MISSING) & (votes != 0)).float()
    votes = votes * known.long()
    right = probabilities.gather(1, votes)
    entropy = -((right + 1e-8).log() * known).sum() / known.sum().clamp(min=1)
    zeros = probabilities.new_zeros(probabilities.shape[1])
    overlap = zeros.index_add(0, votes.flatten(), (right * known).flatten())
    truth = zeros.index_add(0, votes.flatten(), known.flatten())
    dice = 1 - (2 * overlap + smooth) / (truth + known.sum(dim=1) @ probabilities + smooth)
    return (entropy + (dice * (truth > 0)).sum() / (truth > 0).sum().clamp(min=1)) / 2


def merged(probabilities: Tensor, labels: LabelSet) -> Tensor:
    """Fine probabilities summed within each class of a coarser set."""
    return probabilities if labels is FINE else probabilities @ probabilities.new_tensor(labels.merge_matrix)


def total_loss(outputs: dict[str, Tensor], batch: dict[str, Tensor], labels: LabelSet) -> Tensor:
    """Finely labelled examples are also scored in `labels`, which makes its distinctions count double."""
    outputs = {name: value.float() for name, value in outputs.items()}
    points = outputs["parts"].shape[1]
    parts, votes = outputs["parts"].softmax(dim=2), batch["parts"][:, :points]
    smooth = points / 100
    loss = parts.new_zeros(())
    for index in batch["label_set"].unique().tolist():
        chosen = batch["label_set"] == index
        own, own_votes = parts[chosen].flatten(0, 1), votes[chosen].flatten(0, 1)
        term = cross_entropy_and_dice(merged(own, PART_SETS[index]), own_votes, smooth)
        if PART_SETS[index] is FINE and labels is not BODY:
            table = own_votes.new_tensor(labels.merge(torch.arange(256).numpy()))
            term = 0.4 * term + 0.6 * cross_entropy_and_dice(merged(own, labels), table[own_votes], smooth)
        loss = loss + term * chosen.float().mean()
    body = outputs["body"].softmax(dim=2).flatten(0, 1)
    loss = loss + 0.5 * cross_entropy_and_dice(body, batch["body"][:, :points].flatten(0, 1), smooth)
    known = batch["joints"].isfinite()
    loss = loss + 2 * ((outputs["joints"] - batch["joints"].nan_to_num()).abs() * known).mean()
    if "frame" in outputs:
        person = batch["is_person"].float()
        misses = ((outputs["frame"] - batch["frame"]).square().sum(dim=2) + 1e-3).sqrt()
        loss = loss + (misses.mean(dim=1) * person).mean() * 1.5
        loss = loss + 0.7 * functional.binary_cross_entropy_with_logits(outputs["person"], person)
    return loss
