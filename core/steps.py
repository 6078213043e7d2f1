"""Long work as a generator of short steps: a modal timer consumes it in Blender, and `run` everywhere else."""

from collections.abc import Generator
from typing import NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")


class Progress(NamedTuple):
    """How much is done (0..1), and what comes next."""

    fraction: float
    text: str


Steps: TypeAlias = Generator[Progress, None, T]


def run(steps: Steps[T]) -> T:
    """Take every step, and return the result."""
    while True:
        try:
            next(steps)
        except StopIteration as done:
            return done.value


def within(steps: Steps[T], start: float, end: float) -> Steps[T]:
    """The same steps as one stretch of a longer job."""
    try:
        while True:
            progress = next(steps)
            yield Progress(start + progress.fraction * (end - start), progress.text)
    except StopIteration as done:
        return done.value
    finally:
        steps.close()
