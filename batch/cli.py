"""Label each vertex of a human mesh as a body or clothing part, from geometry alone."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from ..core.errors import HumansegError
from .missing import advice
from .usage import UsageError

# Each is a module `<name>_command` with `add_arguments` and `run`, which imports what is slow only when it runs.
COMMANDS = ("segment", "label", "synth", "train", "eval")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:  # type: ignore[override]
        from importlib.metadata import version  # Slow to import, so not on every start.

        print("humanseg", version("humanseg"))
        parser.exit()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0 when it is done and 1 when it failed; a wrong call exits with status 2."""
    parser = argparse.ArgumentParser(prog="humanseg", description=__doc__)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    modules = {name: import_module(f".{name}_command", __package__) for name in COMMANDS}
    for name, module in modules.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        module.add_arguments(commands.add_parser(name, help=summary, description=summary))
    args = parser.parse_args(arguments)

    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # A file's name may not fit the terminal's encoding.
    try:
        return modules[args.command].run(args)
    except UsageError as error:
        commands.choices[args.command].error(str(error))
    except (HumansegError, OSError) as error:
        print(f"humanseg: {error}", file=sys.stderr)
    except ImportError as error:
        print(f"humanseg: {advice(error)}", file=sys.stderr)
    except KeyboardInterrupt:
        print("humanseg: interrupted", file=sys.stderr)
        return 130
    return 1
