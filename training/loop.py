"""The training loop, on a CPU or with CUDA, in one process or under torchrun. It resumes from its checkpoint."""

import json
import math
import os
import time
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import distributed

from ..core.errors import HumansegError
from ..core.files import atomic_path
from ..core.labels import label_set
from ..core.split import write_split
from ..inference.model import SHIPPED
from .checkpoint import read_checkpoint, write_checkpoint
from .config import Config
from .data import collated, prepare
from .examples import Example
from .export import export, load_weights
from .losses import total_loss
from .muon import Muon, has_bfloat16
from .network import PRESETS, PointTransformer
from .validation import validate


def _optimizers(network: PointTransformer, config: Config) -> list[torch.optim.Optimizer]:
    rate, decay = config.learning_rate, config.weight_decay
    if config.optimizer == "sgd":
        return [torch.optim.SGD(network.parameters(), rate, momentum=0.95, weight_decay=decay, nesterov=True)]
    matrices = [weight for weight in network.parameters() if weight.ndim == 2 and min(weight.shape) >= 16]
    rest = [weight for weight in network.parameters() if weight.ndim != 2 or min(weight.shape) < 16]
    return [Muon(matrices, rate, decay), torch.optim.AdamW(rest, rate, betas=(0.9, 0.99), weight_decay=0, fused=True)]


def learning_rate(config: Config, step: int, steps: int) -> float:
    """A cosine; or a short warm-up, a plateau, and a straight fall over the last 70%."""
    if config.schedule == "cosine":
        return config.learning_rate * (1 + math.cos(math.pi * step / steps)) / 2
    return config.learning_rate * min((step + 1) / min(60, steps / 10), 1, (1 - step / steps) / 0.7)


class Trainer:
    """A network and its optimizers. `known` lists the label sets that its first weights were trained on."""

    def __init__(self, config: Config, device: torch.device) -> None:
        torch.manual_seed(config.seed)
        torch.set_flush_denormal(True)
        self.config, self.device = config, device
        self.network = network = PointTransformer(PRESETS[config.preset], config.points)
        neighbours = network.shape.neighbours
        if config.points < (least := neighbours[-1] * 4 ** (len(neighbours) - 1)):
            raise HumansegError(f"{config.points} points are too few for the {config.preset} preset: it needs {least}")
        start = SHIPPED if config.init == "shipped" else Path(config.init)
        self.known = load_weights(network, start) if config.init else []
        self.optimizers = _optimizers(network.to(device), config)
        self._model: Any = network
        if distributed.is_initialized():
            self._model = torch.nn.parallel.DistributedDataParallel(network, broadcast_buffers=False)

    def step(self, examples: list[Example], rate: float) -> float:
        """Learn from one batch, and return its loss."""
        batch = collated(examples, self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device)):
            outputs = self._model(batch["features"], {name: batch[name] for name in self.network.graph_names})
        loss = total_loss(outputs, batch, label_set(self.config.labels))
        if not loss.isfinite():
            raise HumansegError("training diverged: lower `learning_rate`")
        loss.backward()
        if self.config.optimizer == "muon":
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, foreach=True)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            optimizer.step()
            optimizer.zero_grad()
        return loss.item()

    def state(self) -> dict[str, Any]:
        return {"network": self.network.state_dict(), "optimizers": [each.state_dict() for each in self.optimizers]}

    def restore(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        for optimizer, saved in zip(self.optimizers, state["optimizers"]):
            optimizer.load_state_dict(saved)


def _join() -> tuple[torch.device, int, int]:
    """This process's device, its rank and the number of processes, having met those that torchrun started."""
    rank, world = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    cuda = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if cuda else "cpu")
    if cuda:
        torch.cuda.set_device(device)
    if world > 1 and not distributed.is_initialized():
        distributed.init_process_group("nccl" if cuda else "gloo", timeout=timedelta(hours=12))
    return device, rank, world


def _wait_for_all() -> None:
    if distributed.is_initialized():
        distributed.barrier()


def train(config: Config, run: Path, folder: Path | None, assets: Path | None, cache: Path, workers: int) -> bool:
    """Train, or go on training, and write the best weights on validation to `run/model.onnx`.

    Returns whether this is the process that wrote them: under torchrun, only the first does.
    """
    device, rank, world = _join()
    trainer = Trainer(config, device)
    network = trainer.network
    data = prepare(config, network.shape, folder, assets, cache, workers, rank, world)
    _wait_for_all()
    examples = (
        len(data.scans) / config.scan_share if data.scans and data.generated else len(data.scans + data.generated)
    )
    epoch = math.ceil(examples / (config.batch * world))
    steps = config.steps or config.epochs * epoch

    identity = asdict(config) | {"meshes": data.split}
    state: dict[str, Any] = {"identity": identity, "step": 0, "losses": [], "history": []}
    if (run / "checkpoint.pt").exists():
        state = read_checkpoint(run / "checkpoint.pt", identity)
        trainer.restore(state)
        print(f"resuming at step {state['step']} of {steps}", flush=True)

    saved_at = time.monotonic()
    for step in range(state["step"], steps):
        batch = data.batch(config, network.preset.orients, step, rank, world)
        state["losses"].append(trainer.step(batch, learning_rate(config, step, steps)))
        state["step"] = step + 1
        due = state["step"] % (config.validate_every or epoch) == 0 or state["step"] == steps
        if rank == 0 and due:
            record = {"step": state["step"], "loss": float(np.mean(state["losses"]))}
            record |= validate(network, data.validation, config, device) if data.validation else {"score": step}
            if all(record["score"] >= earlier["score"] for earlier in state["history"]):
                state["best"] = {name: value.cpu().clone() for name, value in network.state_dict().items()}
            state["history"].append({name: float(value) for name, value in record.items()})
            state["losses"].clear()
            print(", ".join(f"{name} {value:.6g}" for name, value in record.items() if name != "score"), flush=True)
        if rank == 0 and (due or time.monotonic() - saved_at > 60):
            write_checkpoint(state | trainer.state(), run / "checkpoint.pt")
            saved_at = time.monotonic()

    if rank == 0:
        network.load_state_dict(state["best"])
        export(network, config, sorted(data.taught_sets() | set(trainer.known)), run / "model.onnx")
        write_split(data.split, run)
        with atomic_path(run / "history.json") as partial:
            partial.write_text(json.dumps(state["history"], indent=1))
    _wait_for_all()
    return rank == 0
