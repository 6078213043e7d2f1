"""The manifest and the contact sheet."""

import csv
from collections.abc import Sequence
from html import escape
from urllib.parse import quote

from ...core.files import atomic_path
from ...core.labels import colour, label_set
from .records import Record, is_foreign
from .settings import Job, Scan

MANIFEST = "manifest.csv"
SHEET = "index.html"

_Rows = list[tuple[Scan, Record | None]]
_STYLE = """
body { font: 14px system-ui, sans-serif; margin: 1.5em; color: #222; background: #fff }
main { display: grid; grid-template-columns: repeat(auto-fill, minmax(480px, 1fr)); gap: 1.5em }
figure { margin: 0; overflow-wrap: anywhere }
img { width: 100%; aspect-ratio: 8 / 3; object-fit: contain }
span { display: inline-block; margin: 0 1em 0.4em 0; padding-left: 0.4em; border-left: 1.2em solid }
li { color: #a11 }
"""


def write_reports(job: Job, scans: Sequence[Scan]) -> None:
    """Report on every scan in the folder, those of other shards too."""
    written = None
    # Another shard may finish meanwhile, and these reports would then replace its fuller ones.
    for _ in range(3):
        rows = [(scan, Record.load(job, scan)) for scan in scans]
        if rows == written:
            return
        kept = {scan for scan, record in rows if (record is None or record.error) and is_foreign(job, scan)}
        _write_manifest(job, rows, kept)
        _write_sheet(job, [row for row in rows if row[0] not in kept], len(kept))
        written = rows


def _write_manifest(job: Job, rows: _Rows, kept: set[Scan]) -> None:
    path = job.output / MANIFEST
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["scan", "status", "output", "vertices", "confidence", "seen", "seconds", "error"])
        for scan, record in rows:
            if scan in kept:
                writer.writerow([_path(scan.name), "kept", _path(f"{scan.stem}.npz"), *[""] * 5])
            elif record is None or record.error:
                status, error = ("failed", record.error) if record else ("waiting", "")
                writer.writerow([_path(scan.name), status, *[""] * 5, "'" * _is_formula(error) + error])
            else:
                output = _path(scan.stem if job.settings.export_views else f"{scan.stem}.npz")
                figures = record.vertices, record.confidence, record.seen, record.seconds
                writer.writerow([_path(scan.name), "done", output, *figures, ""])


def _is_formula(text: str) -> bool:
    return text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n"))


def _path(name: str) -> str:
    """The same path, in a form that a spreadsheet does not run as a formula."""
    return "./" * _is_formula(name) + name


def _write_sheet(job: Job, rows: _Rows, kept: int) -> None:
    done = sorted(((scan, r) for scan, r in rows if r and not r.error), key=lambda row: row[1].confidence)
    failed = [f"<li><b>{escape(scan.name)}</b>: {escape(r.error)}" for scan, r in rows if r and r.error]
    names = () if job.settings.export_views else label_set(job.settings.labels).names[1:]
    figures = []
    for scan, record in done:
        link = quote(job.preview_path(scan.stem).relative_to(job.output).as_posix(), errors="surrogateescape")
        scores = f"confidence {record.confidence:.1%}, seen {record.seen:.0%}, " * bool(names)
        figures.append(
            f'<figure><a href="{link}"><img src="{link}" loading="lazy" alt=""></a>'
            f"<figcaption><b>{escape(scan.name)}</b><br>{scores}{record.vertices:,} vertices</figcaption></figure>"
        )
    page = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Segment Human: contact sheet</title>',
        f"<style>{_STYLE}</style>",
        f"<h1>{len(done)} done, {len(failed)} failed, {len(rows) - len(done) - len(failed)} waiting</h1>",
        f"<p>Labels files from elsewhere, kept as they were and not shown: {kept}</p>" * bool(kept),
        f"<p>Model-labelled by {escape(job.settings.teacher)}. The least confident come first.</p>" * bool(names),
        "<p>",
        *(f'<span style="border-color: rgb{colour(name)}">{name}</span>' for name in names),
        "</p><ul>",
        *failed,
        "</ul><main>",
        *figures,
        "</main></html>\n",
    ]
    with atomic_path(job.output / SHEET) as partial:
        partial.write_text("\n".join(page), "utf-8", "backslashreplace")
