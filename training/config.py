"""A training run's settings, from a TOML file and `key=value` overrides. docs/training.md explains each."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from ..core.errors import HumansegError
from ..core.labels import LABEL_SETS

CONFIGS = Path(__file__).with_name("configs")

_CHOICES = {
    "preset": ("compact", "paper", "frame"),
    "labels": tuple(LABEL_SETS),
    "optimizer": ("muon", "sgd"),
    "schedule": ("plateau", "cosine"),
}


@dataclass(frozen=True)
class Config:
    seed: int = 0
    preset: str = "compact"
    init: str = ""  # a model file to start from, or "shipped"

    labels: str = "sapiens_v1"
    points: int = 4096
    oversample: bool = False
    generated: int = 0
    non_people: int = 0
    reposed: int = 0  # further copies of each training mesh, which must be in a T or A pose
    scan_share: float = 0.5  # of each batch, where there are generated people too
    person: str = r"(?i)(.*?)(?:[_-]lod\d+)?$"  # Files whose paths give the same first group show one person.

    steps: int = 0
    epochs: int = 0  # used where `steps` is 0
    batch: int = 4
    optimizer: str = "muon"
    learning_rate: float = 0.003
    weight_decay: float = 0.05
    schedule: str = "plateau"
    validate_every: int = 500  # steps, or 0 for each epoch

    yaw: float = 20.0  # degrees either way
    tilt: float = 5.0
    stretch: float = 0.06
    jitter: float = 0.0
    mirror: bool = True


def load_config(name: str, overrides: Sequence[str] = ()) -> Config:
    """`name` is a TOML file, or one of those in `configs/`."""
    path = CONFIGS / f"{name}.toml" if (CONFIGS / f"{name}.toml").is_file() else Path(name)
    types = {field.name: type(field.default) for field in fields(Config)}
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
        for key, _, text in (override.partition("=") for override in overrides):
            values[key] = text if types.get(key, str) is str else tomllib.loads(f"value = {text}")["value"]
        re.compile(str(values.get("person", "")))
    except (OSError, ValueError, re.error) as error:
        raise HumansegError(f"cannot read the config {' '.join([name, *overrides])}: {error}") from error
    for key, value in values.items():
        if key not in types:
            raise HumansegError(f"{name}: there is no setting {key!r}; the settings are {', '.join(types)}")
        if type(value) is not types[key] and (type(value), types[key]) != (int, float):
            raise HumansegError(f"{name}: {key} must be of type {types[key].__name__}, not {value!r}")
        if value not in _CHOICES.get(key, [value]):
            raise HumansegError(f"{name}: {key} must be one of {', '.join(_CHOICES[key])}, not {value!r}")
        least = 1 if key == "batch" else 0
        if not isinstance(value, str) and value < least:
            raise HumansegError(f"{name}: {key} must be at least {least}")
    config = Config(**values)
    if not config.steps and not config.epochs:
        raise HumansegError(f"{name}: set `steps` or `epochs`")
    return config
