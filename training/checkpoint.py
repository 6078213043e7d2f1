"""A run's checkpoint: tensors and plain values only, so that it loads without running code."""

import pickle
from pathlib import Path
from typing import Any

import torch

from ..core.errors import HumansegError
from ..core.files import atomic_path

FORMAT_VERSION = 1


def write_checkpoint(state: dict[str, Any], path: Path) -> None:
    with atomic_path(path) as partial, partial.open("wb") as file:
        torch.save(state | {"format_version": FORMAT_VERSION}, file)


def read_checkpoint(path: Path, identity: dict[str, Any]) -> dict[str, Any]:
    """The state of the run that has this identity: its settings and its meshes."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise HumansegError(f"{path} is damaged: delete it to start again") from error
    if state["format_version"] > FORMAT_VERSION:
        raise HumansegError(f"{path} has format version {state['format_version']}: update Segment Human to read it")
    if changed := [key for key, value in state["identity"].items() if identity.get(key) != value]:
        raise HumansegError(f"{path.parent} holds a run that differs in {', '.join(changed)}: choose another folder")
    return state
