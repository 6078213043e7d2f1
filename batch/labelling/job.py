"""Running a job: what is left to do, progress, and the reports."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import timedelta

from ...core.errors import HumansegError
from .records import Record, is_foreign
from .reports import MANIFEST, SHEET, write_reports
from .scans import find_scans
from .schedulers import Results
from .settings import Job, Scan


def run_job(job: Job, schedule: Callable[[Job, Sequence[Scan]], Results], shard: tuple[int, int] = (0, 1)) -> int:
    """Do the scans of this shard that are not done yet, failed ones included. Returns how many failed."""
    scans, fits = find_scans(job.source)
    ours = scans[shard[0] :: shard[1]]
    waiting = [scan for scan in ours if (record := Record.load(job, scan)) is None or record.error]
    if kept := {scan for scan in waiting if is_foreign(job, scan)}:
        waiting = [scan for scan in waiting if scan not in kept]
        print(
            f"humanseg: keeping the labels files that were edited or put there by something else ({len(kept)}, marked "
            f"`kept` in {MANIFEST}). Delete one to have its scan labelled again.",
            file=sys.stderr,
        )
    skipped = f" ({fits} SMPL-X fits left out)" * bool(fits)
    done = f"{len(ours) - len(waiting) - len(kept)} done already" + f", {len(kept)} kept" * bool(kept)
    print(f"{len(ours)} scans{skipped}: {done}, {len(waiting)} to do", flush=True)
    try:
        (job.output / "records").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HumansegError(f"cannot write {job.output}: {error.strerror}") from error

    failed, notes, started = 0, {""}, time.monotonic()
    try:
        with closing(schedule(job, waiting)) as results:
            for count, (scan, record) in enumerate(results if waiting else (), start=1):
                record.save(job, scan)
                failed += bool(record.error)
                if record.note not in notes:
                    notes.add(record.note)
                    print(f"humanseg: {record.note}", file=sys.stderr)
                left = timedelta(seconds=round((time.monotonic() - started) / count * (len(waiting) - count)))
                outcome = "done" if job.settings.export_views else f"confidence {record.confidence:.1%}"
                line = f"{scan.name}: {f'failed: {record.error}' if record.error else outcome}"
                stream = sys.stderr if record.error else sys.stdout
                print(f"[{count}/{len(waiting)}, {left} left] {line}", file=stream, flush=True)
    finally:
        write_reports(job, scans)
    print(f"{len(ours) - failed} done, {failed} failed. See {job.output / SHEET} and {MANIFEST}")
    return failed
