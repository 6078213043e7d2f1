"""Time `humanseg.segment` and its sampling beside the paper's recipe: `python benchmarks/segment.py`.

It needs `pip install fpsample`. Each time is the median of five runs, or three for the slowest, after a warm-up.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import fpsample
import numpy as np
from meshes import scan
from recipe import Recipe, morton_fps
from scipy.spatial import KDTree

import humanseg
from humanseg.core.labels import SAPIENS_V1
from humanseg.core.mesh import vertex_areas
from humanseg.core.metrics import confusion, scores
from humanseg.core.sampling import windowed_fps
from humanseg.training.people.person import Person

_FIRST_CALL = """
import re, sys, time, numpy as np
mesh = dict(np.load(sys.argv[1]))
start = time.perf_counter()
import humanseg
humanseg.segment(mesh["vertices"], mesh["faces"])
print(time.perf_counter() - start, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def seconds(function: Callable[[], object], runs: int = 5) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def against_recipe(person: Person) -> None:
    ours = seconds(partial(humanseg.segment, person.vertices, person.faces))
    print(f"{len(person.vertices):,} vertices\n  humanseg.segment {ours:.2f} s")
    for count in (10_000, 100_000):
        theirs = seconds(partial(Recipe(count), person.vertices), 3)
        print(f"  recipe at {count:,} points {theirs:.2f} s: {theirs / ours:.1f} times ours", flush=True)


def sampling(points: np.ndarray) -> None:
    methods = {
        "ours": windowed_fps,
        "recipe": morton_fps,
        "fpsample": partial(fpsample.bucket_fps_kdline_sampling, h=9, start_idx=0),
    }
    for count in (10_000, 100_000):
        print(f"sampling {count:,} points")
        for name, method in methods.items():
            radius = KDTree(points[method(points, count)]).query(points, workers=-1)[0].max()
            taken = seconds(partial(method, points, count), 3)
            print(f"  {name:9}{taken:6.2f} s, coverage radius {1000 * radius:.1f} mm", flush=True)


def by_size(person: Person) -> None:
    """The first call and the peak memory, the mesh included, come from a new process. That needs Linux."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "mesh.npz"), vertices=person.vertices, faces=person.faces.astype(np.int32))
        first, peak = subprocess.check_output([sys.executable, "-P", "-c", _FIRST_CALL, path]).split()
    call = partial(humanseg.segment, person.vertices, person.faces)
    areas = vertex_areas(person.vertices, person.faces)
    accuracy = scores(confusion(SAPIENS_V1.merge(person.fine), call().labels, len(SAPIENS_V1), areas)).accuracy
    print(
        f"{len(person.vertices):>11,} vertices: {seconds(call):.2f} s, first call with imports {float(first):.2f} s, "
        f"peak {int(peak) / 1024:.0f} MB, {accuracy:.1%} right",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the held-out person")
    parser.add_argument("--sizes", type=int, nargs="*", default=[5_000, 100_000, 190_000, 1_000_000, 10_000_000])
    args = parser.parse_args()
    person = scan(1_000_000, args.seed)
    against_recipe(person)
    print(f"as a point cloud {seconds(partial(humanseg.segment, person.vertices)):.2f} s")
    sampling(person.vertices)
    for count in args.sizes:
        by_size(scan(count, args.seed))
    print("other scans, then a person in separate layers")
    for seed, style in enumerate(("scan", "scan", "scan", "scan", "smooth"), args.seed + 1):
        by_size(scan(1_000_000, seed, style))


if __name__ == "__main__":
    main()
