"""Build the Blender extension's zips, one for each platform, with the wheels that Blender lacks. Needs only pip."""

import argparse
import json
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONTENTS = ("__init__.py", "LICENSE", "NOTICE*", "core/**/*.py", "blender_addon/*.py", "inference/**/*")
# Blender's name for a platform, and pip's for the oldest system of that kind that the wheels must run on.
PLATFORMS = {
    "linux-x64": ("manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_13_0_arm64",),
    "macos-x64": ("macosx_13_0_x86_64",),
}
# By Python version. SciPy 1.15 is the last that runs on the numpy 1.24 of Blender 4.3.
WHEELS = {"3.11": ("onnxruntime>=1.20", "scipy==1.15.*"), "3.13": ("onnxruntime>=1.20", "scipy>=1.15")}


def build(platform: str, folder: Path) -> Path:
    """Write the zip for one platform, and return its path."""
    manifest = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8")
    path = folder / "{id}-{version}-{platform}.zip".format(**tomllib.loads(manifest), platform=platform)
    sources = sorted(file for pattern in CONTENTS for file in ROOT.glob(pattern) if file.is_file())
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as downloads:
        wheels = {f"wheels/{wheel.name}": wheel for wheel in _download(platform, Path(downloads))}
        added = f"platforms = {json.dumps([platform])}\nwheels = {json.dumps([f'./{name}' for name in wheels])}\n"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr("blender_manifest.toml", added + manifest)
            for file in sources:
                if "__pycache__" not in file.parts and not file.name.startswith("."):
                    archive.write(file, file.relative_to(ROOT))
            for name, wheel in wheels.items():
                archive.write(wheel, name, zipfile.ZIP_STORED)
    return path


def _download(platform: str, folder: Path) -> list[Path]:
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", "-d", str(folder)]
    pip += [f"--platform={tag}" for tag in PLATFORMS[platform]]
    for python, requirements in WHEELS.items():
        if subprocess.run([*pip, f"--python-version={python}", *requirements]).returncode:
            sys.exit(f"pip could not download the wheels for {platform}: see its message above. It needs a network.")
    return sorted(folder.glob("*.whl"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", action="append", choices=PLATFORMS, help="build only this one; may be repeated")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", help="the folder to write (default: dist)")
    args = parser.parse_args()
    for platform in args.platform or PLATFORMS:
        print(build(platform, args.output), flush=True)


if __name__ == "__main__":
    main()
