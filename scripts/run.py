"""Set the project up in .venv, then do one thing with it.

setup   install only what segmenting and labelling need
demo    segment a generated person into out/sample.ply and out/sample.png
test    run the tests; further arguments go to pytest
check   run ruff, mypy and the import-direction check
"""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
MISSING = runpy.run_path(str(ROOT / "batch" / "missing.py"))
SOURCE = ("__init__.py", "__main__.py", "core", "inference", "blender_addon", "batch", "training", "scripts")
# The generator reads only this package's data files, and its requirements include torch and a GPU compiler.
DATA_ONLY = "anny"


def call(*command: object, failure: str = "", cwd: Path = ROOT, **environment: str) -> None:
    words = [str(word) for word in command]
    print("$", " ".join(words).replace(f"{ROOT}{os.sep}", ""), flush=True)
    if status := subprocess.run(words, cwd=cwd, env={**os.environ, **environment}).returncode:
        sys.exit(failure or status)


def find_python(*versions: str) -> str:
    """An interpreter of one of these versions that can make a virtual environment."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    commands = [[sys.executable]]
    for version in versions:
        commands += [[f"python{version}"], ["py", f"-{version}"]]
        commands += [[str(path)] for path in sorted(pyenv.glob(f"{version}.*/bin/python"))]
    probe = f"import ensurepip, sys; assert '%d.%d' % sys.version_info[:2] in {versions}; print(sys.executable)"
    for command in commands:
        if shutil.which(command[0]):
            found = subprocess.run([*command, "-c", probe], capture_output=True, text=True)
            if not found.returncode:
                return found.stdout.strip()
    sys.exit(
        f"Python {' or '.join(versions)} is missing: Blender's module bpy is built for no other. Install it with its "
        f"venv module (on Debian or Ubuntu, python{versions[0]}-venv), and run this command again."
    )


def ensure_libraries() -> None:
    """Install bpy's system libraries where that needs no password, and otherwise name them."""
    absent = MISSING["absent_libraries"]()
    if absent and os.geteuid() == 0 and shutil.which("apt-get"):
        packages = [MISSING["SYSTEM_LIBRARIES"][name] for name in absent]
        failure = MISSING["library_advice"](absent)
        call("apt-get", "update", "-qq", failure=failure)
        call("apt-get", "install", "-y", "-qq", *packages, failure=failure, DEBIAN_FRONTEND="noninteractive")
    elif absent:
        sys.exit(MISSING["library_advice"](absent))


def requirements(*extras: str) -> list[str]:
    """What pyproject.toml lists for the project and these extras."""
    import tomllib  # This runs in .venv; the Python that started the script may be older than tomllib.

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    found, waiting = set(project["dependencies"]), list(extras)
    while waiting:
        for requirement in project["optional-dependencies"][waiting.pop().strip()]:
            if requirement.startswith("humanseg["):
                waiting += requirement.removeprefix("humanseg[").removesuffix("]").split(",")
            else:
                found.add(requirement)
    return sorted(found)


def install(*extras: str) -> None:
    """Install the project with these extras, unless that was done since pyproject.toml last changed."""
    stamp, wanted = VENV / f"installed-{'-'.join(extras)}", (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    pip = PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "--no-warn-conflicts"
    failure = (
        "pip failed: see its message above. It needs a network, and bpy has wheels only for Linux on x86-64, Windows "
        "and macOS."
    )
    needed = requirements(*extras)
    call(*pip, *(name for name in needed if not name.startswith(DATA_ONLY)), failure=failure)
    call(*pip, "--no-deps", "-e", ".", *(name for name in needed if name.startswith(DATA_ONLY)), failure=failure)
    stamp.write_bytes(wanted)


def setup() -> None:
    install("blender")


def demo() -> None:
    install("blender", "synth")
    humanseg = PYTHON.with_name("humanseg")
    call(humanseg, "synth", "-o", "out/people", "--held-out", "--style", "smooth", "--seed", 10)
    call(humanseg, "segment", "out/people/000010.npz", "-o", "out/sample.ply", "--preview", "out/sample.png")
    print(f"Open {ROOT / 'out' / 'sample.png'}. For your own mesh: {humanseg} segment FILE -o OUT.ply")


def test(*arguments: str) -> None:
    install("dev")
    call(PYTHON.with_name("pytest"), *arguments)


def check() -> None:
    install("dev")
    call(PYTHON, "-m", "ruff", "check")
    call(PYTHON, "-m", "ruff", "format", "--check")
    call(PYTHON, "scripts/check_imports.py")
    with tempfile.TemporaryDirectory() as folder:  # mypy names a package after its folder.
        Path(folder, "humanseg").symlink_to(ROOT, target_is_directory=True)
        options = "--config-file", ROOT / "pyproject.toml", "--cache-dir", ROOT / ".mypy_cache"
        call(PYTHON, "-m", "mypy", *options, *(f"humanseg/{name}" for name in SOURCE), cwd=Path(folder))


def main(arguments: list[str]) -> None:
    if arguments[:1] != ["test"] and arguments not in (["setup"], ["demo"], ["check"]):
        print(f"usage: python3 scripts/run.py setup | demo | test | check\n\n{__doc__}", file=sys.stderr)
        sys.exit(2)
    if Path(sys.prefix).resolve() != VENV.resolve():
        ensure_libraries()
        if not shutil.which("pip", path=PYTHON.parent) or not PYTHON.exists():
            call(find_python(*MISSING["BPY_PYTHONS"]), "-m", "venv", "--clear", VENV)
        sys.exit(subprocess.run([PYTHON, __file__, *arguments]).returncode)
    globals()[arguments[0]](*arguments[1:])


if __name__ == "__main__":
    main(sys.argv[1:])
