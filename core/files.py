"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import HumansegError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a hidden neighbour of `path`, with the same suffix, that replaces `path` once the block has written it."""
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        if path.exists() and not os.access(path, os.W_OK):  # Renaming over it would not mind.
            raise PermissionError("it is write-protected")
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise HumansegError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            partial.unlink()
