"""`humanseg label` under a stock Blender:

    blender -b --python batch/label_dataset.py -- DIR -o OUT [--environment ENV] [more options]

This Blender opens and draws the scans, whatever its Python. The models run in the project's environment, which is
`.venv` in or beside the checkout unless `--environment` names another folder or its interpreter.
"""

import argparse
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def interpreter(environment: Path | None) -> Path | None:
    """The Python of that environment, or of the first usual one."""
    for place in [environment] if environment else [ROOT / ".venv", ROOT.parent / ".venv"]:
        for path in (place, place / "bin" / "python", place / "Scripts" / "python.exe", place / "python.exe"):
            if path.is_file():
                return path.absolute()
    return None


def main() -> int:
    import bpy

    parser = argparse.ArgumentParser(prog="label_dataset.py", add_help=False, allow_abbrev=False)
    parser.add_argument("--environment", type=Path)
    args, rest = parser.parse_known_args(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [])
    python = interpreter(args.environment)
    if python is None:
        print(
            f"humanseg: there is no Python environment at {args.environment or ROOT / '.venv'}. "
            "Make it with `python3 scripts/run.py setup`, or name one with --environment",
            file=sys.stderr,
        )
        return 1
    blender = ["--blender", bpy.app.binary_path] if bpy.app.binary_path else []
    try:
        return subprocess.run([python, "-P", "-m", "humanseg", "label", *blender, *rest], check=False).returncode
    except OSError as error:
        print(f"humanseg: cannot start {python}: {error.strerror}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    status = 1
    try:
        status = main()
    except Exception:
        sys.excepthook(*sys.exc_info())  # Blender would print it too, but then exit with 0.
    except KeyboardInterrupt:
        status = 130
    sys.exit(status)
