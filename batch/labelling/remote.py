"""Calling the functions of one of our modules in a child process, over its standard input and output.

The pickles here pass only between our own processes.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np

from ...core.errors import HumansegError
from ..missing import advice

_READY = b"humanseg is ready\n"


class Crash(HumansegError):
    """The child process ended during a call."""


class Remote:
    """A child that serves `module`, in this Python or in a `blender` executable.

    A `leader` has children of its own. They end with it, and it ends as soon as its parent does.
    """

    def __init__(self, module: str, title: str, blender: str | None = None, leader: bool = False) -> None:
        script = str(Path(__file__).with_name("child.py"))
        command = (
            [blender, "-b", "--factory-startup", "-P", script, "--"] if blender else [sys.executable, "-P", script]
        )
        self._title, self._leader = title, leader and os.name == "posix"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process: Any = subprocess.Popen(
                [*command, *["--leader"] * leader, module],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                start_new_session=self._leader,
            )
        except OSError as error:
            raise HumansegError(f"cannot start {command[0]}: {error.strerror}") from error
        if not any(line.endswith(_READY) for line in self._process.stdout or ()):
            raise self._crash()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: str, *arguments: Any) -> Any:
        """The function's result. Whatever it raises comes back as a HumansegError."""
        try:
            _send(self._process.stdin, (function, arguments))
            failed, result = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise self._crash() from None
        if failed:
            raise HumansegError(result)
        return result

    def kill(self) -> None:
        """End the child at once. Another thread may call this during `call`, which then raises `Crash`."""
        with suppress(OSError):
            if self._leader and self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
        self._process.wait()

    def _crash(self) -> Crash:
        self.kill()
        self._log.seek(0)
        lines = [line for line in self._log.read().decode(errors="replace").splitlines() if "EGL_BAD_MATCH" not in line]
        code = self._process.returncode
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return Crash(f"{self._title} crashed ({cause})" + "".join(f": {line}" for line in lines[-1:]))


def serve(module: str) -> None:
    """The child's side. It does not return."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What Blender and the libraries print must not get among the replies.
    replies.write(_READY)
    replies.flush()
    requests = _requests(sys.stdin.buffer)
    for function, arguments in _until_orphaned(requests) if "--leader" in sys.argv else requests:
        try:
            reply = False, getattr(import_module(f".{module}", __package__), function)(*arguments)
        except ImportError as error:
            reply = True, advice(error)
        except Exception as error:  # One scan's fault, whatever it is, must not end the job.
            reply = True, str(error) if isinstance(error, HumansegError) else f"{type(error).__name__}: {error}"
        _send(replies, reply)
    os._exit(0)


def _requests(stream: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(stream)


def _until_orphaned(requests: Iterator[Any]) -> Iterator[Any]:
    """The same requests, read by a thread. A worker that outlived a killed job could overwrite the next job's files."""
    waiting: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def read() -> None:
        for request in requests:
            waiting.put(request)
        if os.name == "posix":
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)

    threading.Thread(target=read, daemon=True).start()
    return iter(waiting.get, None)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Numpy's own pickles name private modules, which differ between Blender's numpy and ours."""
        if isinstance(value, np.ndarray):
            return np.ndarray, (value.shape, value.dtype.str, bytearray(np.ascontiguousarray(value).data))
        if isinstance(value, np.generic):
            return type(value.item()), (value.item(),)
        return NotImplemented


def _send(stream: IO[bytes], message: Any) -> None:
    _Pickler(stream, protocol=5).dump(message)
    stream.flush()
