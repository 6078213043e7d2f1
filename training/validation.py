"""How good a network is on prepared examples, for choosing the best checkpoint."""

import math
from pathlib import Path

import numpy as np
import torch

from ..core.errors import HumansegError
from ..core.labels import BODY, FINE, label_set
from ..core.metrics import confusion, scores
from .augment import augmented
from .config import Config
from .data import collated
from .examples import PART_SETS, load_example
from .losses import merged
from .network import PointTransformer


@torch.no_grad()
def validate(network: PointTransformer, paths: list[Path], config: Config, device: torch.device) -> dict[str, float]:
    """Scores on the clouds' points. The best checkpoint is the one with the highest `score`."""
    network.eval()
    labels, orients = label_set(config.labels), network.preset.orients
    matrix, degrees, recognised = np.zeros((len(labels), len(labels))), [], []
    for index, path in enumerate(paths):
        example = load_example(path)
        if orients:
            example = augmented(np.random.default_rng(index), example, config, orients)
        batch = collated([example], device)
        outputs = {name: value[0].cpu() for name, value in network(batch["features"], batch).items()}
        if orients:
            recognised.append(bool(outputs["person"] > 0) == bool(example["is_person"]))
            cosine = torch.cosine_similarity(outputs["frame"], batch["frame"][0].cpu()).min().clamp(-1, 1)
            degrees += [math.degrees(cosine.acos())] * bool(example["is_person"])
        elif labels is BODY:
            matrix += confusion(example["body"][:, 1], outputs["body"].argmax(dim=1).numpy(), len(labels))
        else:
            own, truth = PART_SETS[example["label_set"]], example["parts"][:, 1]
            if own not in (FINE, labels):
                raise HumansegError(f"the data is labelled in {own.name}, not {labels.name}: --set labels={own.name}")
            predicted = merged(outputs["parts"].softmax(dim=1), labels).argmax(dim=1).numpy()
            matrix += confusion(labels.merge(truth) if own is FINE else truth, predicted, len(labels))
    network.train()
    if orients:
        error, share = float(np.mean(degrees)), float(np.mean(recognised))
        return {"score": share - error / 90, "degrees": error, "recognised": share}
    if not matrix.any():
        raise HumansegError(f"the validation meshes have no {labels.name} labels")
    result = scores(matrix)
    return {"score": result.accuracy + result.miou, "accuracy": result.accuracy, "miou": result.miou}
