"""The script that a child process starts with: `python -P child.py MODULE`, or `blender -b -P child.py -- MODULE`."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

if __name__ == "__main__":
    # The package is loaded by its place, since a stock Blender does not have it installed.
    root = Path(__file__).resolve().parents[2]
    spec = spec_from_file_location("humanseg", root / "__init__.py", submodule_search_locations=[str(root)])
    assert spec and spec.loader
    sys.modules["humanseg"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["humanseg"])
    import_module("humanseg.batch.labelling.remote").serve(sys.argv[-1])
