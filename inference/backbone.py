"""The weights of `facebook/dinov2-small`, which the built-in teacher reads and the project does not ship."""

import hashlib
import json
import os
import urllib.request
from http.client import HTTPException
from pathlib import Path

import numpy as np

from ..core.errors import HumansegError
from ..core.files import atomic_path
from ..core.steps import Progress, Steps

FILE = "model.safetensors"
URL = f"https://huggingface.co/facebook/dinov2-small/resolve/main/{FILE}"
SIZE = 88_249_960
MEGABYTES = round(SIZE / 1e6)
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"


def cache_folder() -> Path:
    """Where a download goes when no folder is named."""
    return Path(os.environ.get("HUMANSEG_CACHE") or _user_cache() / "humanseg") / "dinov2-small"


def find(folder: str | Path | None = None) -> Path | None:
    """The weights in `folder`, or else in our cache or the Hugging Face client's. Never uses the network."""
    hub = Path(
        os.environ.get("HF_HUB_CACHE") or Path(os.environ.get("HF_HOME") or _user_cache() / "huggingface", "hub")
    )
    paths = [cache_folder() / FILE, *hub.glob(f"models--facebook--dinov2-small/snapshots/*/{FILE}")]
    return next((path for path in ([Path(folder, FILE)] if folder else paths) if path.is_file()), None)


def require(folder: str | Path | None = None) -> Path:
    """As `find`, but absent weights are an error that says how to get them."""
    if path := find(folder):
        return path
    raise HumansegError(
        f"the built-in teacher needs facebook/dinov2-small ({MEGABYTES} MB): save {URL} in {folder or cache_folder()}"
    )


def download_steps(folder: str | Path | None = None) -> Steps[Path]:
    """Fetch the weights, a megabyte a step. The file appears only once it is whole and its checksum is right."""
    path, digest = Path(folder or cache_folder(), FILE), hashlib.sha256()
    yield Progress(0, "Downloading DINOv2")
    with atomic_path(path) as partial, partial.open("wb") as file:
        try:
            with urllib.request.urlopen(URL, timeout=30) as response:
                while block := response.read(1 << 20):
                    file.write(block)
                    digest.update(block)
                    yield Progress(min(file.tell() / SIZE, 1), "Downloading DINOv2")
        except (OSError, HTTPException) as error:
            raise HumansegError(f"cannot download {URL} to {path.parent}: {error}") from error
        if digest.hexdigest() != SHA256:
            raise HumansegError(f"the download of {URL} was cut short or is not the expected file: try again")
    return path


def read(path: Path) -> dict[str, np.ndarray]:
    """The tensors by name. The checksum pins the layout, so the zip needs no safetensors library."""
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != SHA256:
        raise HumansegError(f"{path} is damaged, or is not facebook/dinov2-small: delete it and download it again")
    start = 8 + int.from_bytes(data[:8], "little")
    return {
        name: np.ndarray(entry["shape"], "<f4", data, start + entry["data_offsets"][0]).copy()
        for name, entry in json.loads(data[8:start]).items()
        if "shape" in entry
    }


def _user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
