"""Telling the user what to install. scripts/run.py reads this file too, under any Python from 3.9."""

import ctypes
import re
import sys

BPY_PYTHONS = ("3.11", "3.13")
# What bpy loads on Linux, and the Debian or Ubuntu package of each. libEGL is for drawing without a window.
SYSTEM_LIBRARIES = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libICE.so.6": "libice6",
    "libSM.so.6": "libsm6",
    "libX11.so.6": "libx11-6",
    "libXext.so.6": "libxext6",
    "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6",
    "libXrender.so.1": "libxrender1",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_EXTRAS = {
    "synth": ("anny", "bvh", "fast_simplification", "skimage", "threadpoolctl"),
    "train": ("onnx", "onnxscript", "torch"),
    "paper": ("sklearn",),
    "parsers": ("torchvision", "transformers"),
    "keypoints": ("ultralytics",),
    "cluster": ("dask", "distributed"),
}


def advice(error: ImportError) -> str:
    """What is missing, and how to get it."""
    if library := re.search(r"(\S+): cannot open shared object file", str(error)):
        return library_advice([library[1], *(name for name in absent_libraries() if name != library[1])])
    if not isinstance(error, ModuleNotFoundError) or not error.name:
        return f"a package does not load: {error}"
    module = error.name.partition(".")[0]
    if module == "bpy":
        version = ".".join(map(str, sys.version_info[:2]))
        if version in BPY_PYTHONS:
            return f"this needs Blender's Python module, bpy: {sys.executable} -m pip install bpy"
        return f"this needs Blender's module bpy, which is built for Python {' and '.join(BPY_PYTHONS)}, not {version}"
    for extra, modules in _EXTRAS.items():
        if module in modules:
            command = f'{sys.executable} -m pip install -e ".[{extra}]"'
            return f"this needs the package {module}. In the checkout, run: {command}"
    return f"this needs the Python module {error.name}, which is not installed"


def absent_libraries() -> list[str]:
    """The system libraries that bpy needs and that do not load."""
    absent = []
    for name in SYSTEM_LIBRARIES if sys.platform == "linux" else ():
        try:
            ctypes.CDLL(name)
        except OSError:
            absent.append(name)
    return absent


def library_advice(libraries: list[str]) -> str:
    packages = " ".join(SYSTEM_LIBRARIES[name] for name in libraries if name in SYSTEM_LIBRARIES)
    command = f". On Debian or Ubuntu: sudo apt-get install {packages}" if packages else ""
    return f"system libraries are missing: {', '.join(libraries)}{command}"
