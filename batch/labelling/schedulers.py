"""Handing scans to worker processes, on this machine or on a Dask cluster."""

import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress

from ...core.errors import HumansegError
from .records import Record, described, stamps
from .remote import Remote
from .settings import Job, Scan

Results = Generator[tuple[Scan, Record], None, None]

# The workers that this process has started, by job and thread. They keep their models loaded between scans.
_workers: dict[tuple[Job, int], Remote] = {}


def process(job: Job, scan: Scan) -> Record:
    """One scan's record, failed or not. Only a fault of the set-up, which every scan would meet, is raised."""
    key = job, threading.get_ident()
    if key not in _workers or not _workers[key].alive:
        worker = _workers[key] = Remote("worker", "the worker", leader=True)
        try:
            worker.call("start", job)
        except HumansegError:
            worker.kill()
            raise
    worker = _workers[key]
    limit = threading.Timer(job.timeout, worker.kill)
    limit.daemon = True
    limit.start()
    try:
        return worker.call("process", scan)
    except HumansegError as error:
        limit.join(0 if worker.alive else 0.1)
        late = limit.finished.is_set()
        return _failure(job, scan, f"it took more than {job.timeout:g} s: see --timeout" if late else str(error))
    finally:
        limit.cancel()


def stop_workers(job: Job) -> None:
    for key in [key for key in list(_workers) if key[0] == job]:
        _workers.pop(key).kill()


def run_here(job: Job, scans: Sequence[Scan], workers: int) -> Results:
    """Each scan's record, as it is finished."""
    executor = ThreadPoolExecutor(workers)
    try:
        futures = {executor.submit(process, job, scan): scan for scan in scans}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        stop_workers(job)


def run_on_cluster(job: Job, scans: Sequence[Scan], address: str) -> Results:
    """The same on a Dask cluster whose machines have this package and see the same paths."""
    import distributed

    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HumansegError(f"cannot reach the Dask scheduler at {address}: {error}") from error
    with client:
        futures = {client.submit(process, job, scan, pure=False): scan for scan in scans}
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                try:
                    record = future.result()
                except distributed.KilledWorker:
                    record = _failure(job, futures[future], "each Dask worker that took it died")
                yield futures.pop(future), record
                future.release()  # Or the death of the worker that holds the result would have it done again.
        finally:
            with suppress(OSError):
                client.cancel(list(futures))
                client.run(stop_workers, job, on_error="ignore")


def _failure(job: Job, scan: Scan, error: str) -> Record:
    path = job.source / scan.name
    return Record(error.removeprefix(f"{path}: "), settings=described(job), inputs=stamps(job, [path]))
