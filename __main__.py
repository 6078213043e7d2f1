"""`python -m humanseg` is the `humanseg` command."""

import sys

from .batch.cli import main

if __name__ == "__main__":
    sys.exit(main())
