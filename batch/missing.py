"""Telling the user what to install when an import fails."""

import re
import sys

# What bpy loads, and what it needs to draw, as Debian and Ubuntu name them.
SYSTEM_PACKAGES = (
    "libgl1 libx11-6 libxext6 libxi6 libxfixes3 libxrender1 libxxf86vm1 libxkbcommon0 libsm6 libice6 "
    "libegl1 libgl1-mesa-dri"
)
_EXTRAS = {
    "synth": ("anny", "fast_simplification", "pybvh", "skimage"),
    "train": ("onnx", "onnxscript", "torch"),
}


def advice(error: ImportError) -> str:
    """What is missing, and how to get it."""
    if library := re.search(r"(\S+): cannot open shared object file", str(error)):
        return (
            f"the system library {library[1]} is missing. On Debian or Ubuntu: sudo apt-get install {SYSTEM_PACKAGES}"
        )
    if not isinstance(error, ModuleNotFoundError) or not error.name:
        return f"a package does not load: {error}"
    module = error.name.partition(".")[0]
    if module == "bpy":
        if sys.version_info[:2] in ((3, 11), (3, 13)):
            return f"this needs Blender's Python module, bpy: {sys.executable} -m pip install bpy"
        version = ".".join(map(str, sys.version_info[:2]))
        return f"this needs Blender's Python module, bpy, which is built for Python 3.11 and 3.13, not {version}"
    for extra, modules in _EXTRAS.items():
        if module in modules:
            return f'this needs the package {module}. In the checkout, run: pip install ".[{extra}]"'
    return f"this needs the Python module {error.name}, which is not installed"
