"""Asking before the command line uses the network."""

import sys
from pathlib import Path

from ..core.errors import HumansegError
from ..core.steps import run
from ..inference import backbone


def ensure_backbone(folder: str | Path | None, download: bool) -> None:
    """See that the built-in teacher's backbone is there. It is fetched only with `download`, or after a prompt."""
    if backbone.find(folder):
        return
    need = f"the built-in teacher needs facebook/dinov2-small ({backbone.MEGABYTES} MB) from huggingface.co"
    if not download and sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        download = input(f"Once only, {need}. Download it? [y/N] ").strip().lower() in ("y", "yes")
    if not download:
        raise HumansegError(f"{need}: add --download, or save {backbone.URL} in {folder or backbone.cache_folder()}")
    print(f"Downloading {backbone.URL} to {folder or backbone.cache_folder()}", file=sys.stderr, flush=True)
    run(backbone.download_steps(folder))
