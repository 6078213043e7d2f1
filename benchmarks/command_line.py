"""Time `humanseg segment` from a cold start, with its peak memory: `python benchmarks/command_line.py`.

The meshes are one generated person, subdivided. The yardstick is a new process that only imports bpy and opens the
same file with Blender's default settings. Every timed process finds bytecode cached, as after a pip install.
Needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

# Blender's operators that read and write each format.
OPERATORS = {
    "ply": ("wm.ply_import", "wm.ply_export"),
    "obj": ("wm.obj_import", "wm.obj_export"),
    "stl": ("wm.stl_import", "wm.stl_export"),
    "glb": ("import_scene.gltf", "export_scene.gltf"),
    "fbx": ("wm.fbx_import", "export_scene.fbx"),
    "usdc": ("wm.usd_import", "wm.usd_export"),
    "blend": ("wm.open_mainfile", "wm.save_as_mainfile"),
}
# The input's format, the other arguments, and the largest mesh that is timed without --all.
CASES = [
    ("npz", "-o out.npz", 10_000_000),
    ("ply", "-o out.ply", 10_000_000),
    ("ply", "-o out.ply --preview out.png", 1_000_000),
    ("ply", "-o out.blend", 1_000_000),
    ("obj", "-o out.npz", 1_000_000),
    *((suffix, "-o out.npz", 100_000) for suffix in ("stl", "glb", "fbx", "usdc", "blend")),
]


def write_inputs(folder: Path, count: int, suffixes: set[str]) -> int:
    """Write the person in these formats, and return its number of vertices."""
    from operator import attrgetter

    import bpy
    from meshes import scan

    from humanseg.blender_addon.importers import call_quietly
    from humanseg.blender_addon.mesh_files import open_file
    from humanseg.core.ply import save_ply

    mesh = scan(count).labels_file()
    mesh.save(folder / "person.npz")
    save_ply(mesh, folder / "person.ply")
    if others := suffixes - {"npz", "ply"}:
        open_file(folder / "person.ply")
        bpy.data.meshes[0].shade_smooth()  # Flat faces would split every vertex in glTF.
        for suffix in others:
            call_quietly(attrgetter(OPERATORS[suffix][1])(bpy.ops), filepath=str(folder / f"person.{suffix}"))
    return len(mesh.vertices)


def measure(folder: Path, *arguments: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of a new Python process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {' '.join(arguments)}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def rows(folder: Path, count: int, cases: list[tuple[str, str]], warm_up: bool) -> None:
    suffixes = {suffix for suffix, _ in cases}
    # Made elsewhere, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        count = pool.submit(write_inputs, folder, count, suffixes).result()
    segment = "-m", "humanseg", "segment", "--force"
    if warm_up:
        measure(folder, *segment, *(f"person.{suffix}" for suffix in suffixes), "-o", "out/", "--preview", "out.png")
    bare = {"npz": "| "}
    for suffix in suffixes & OPERATORS.keys():
        code = f"import bpy; bpy.ops.{OPERATORS[suffix][0]}(filepath={str(folder / f'person.{suffix}')!r})"
        bare[suffix] = "{:.2f} | {:,.0f}".format(*measure(folder, "-c", code))
    for suffix, arguments in cases:
        call = f"person.{suffix} {arguments}"
        seconds, megabytes = measure(folder, *segment, *call.split())
        print(f"| {count:,} | `{call}` | {seconds:.2f} | {megabytes:,.0f} | {bare[suffix]} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vertices", type=int, nargs="+", default=[5_000, 100_000, 1_000_000, 10_000_000])
    parser.add_argument("--all", action="store_true", help="time every format at every size")
    args = parser.parse_args()
    print("| Vertices | `humanseg segment` | s | MB | Blender's import alone, s | MB |\n|--:|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", str(Path(folder, "bytecode")))
        for count in sorted(args.vertices):
            cases = [(suffix, arguments) for suffix, arguments, most in CASES if args.all or count <= most]
            rows(Path(folder), count, cases, warm_up=count == min(args.vertices))


if __name__ == "__main__":
    main()
