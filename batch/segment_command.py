"""Label mesh files with the point network."""

import argparse
import sys
import traceback
from pathlib import Path

from ..core.errors import HumansegError
from ..core.labels import LABEL_SETS
from ..core.limits import SUFFIXES
from .paths import absolute, common_folder, mirrored, refuse_overwriting
from .usage import UsageError

FORMATS = ("npz", "ply", "blend")
_SHEET_LIMIT = 240


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="OBJ, PLY, glTF, FBX, STL, USD, .blend, .npz, or a folder")
    add("-o", "--output", required=True, metavar="OUT", help="an .npz, .ply or .blend; a folder for several inputs")
    add("--format", choices=FORMATS, help="the format of the files in a folder OUT (default: npz)")
    add("--labels", choices=LABEL_SETS, default="sapiens_v1", help="the label set (default: %(default)s)")
    add("--model", type=Path, metavar="FILE", help="an .onnx file from `humanseg train`, in place of the shipped one")
    add("--preview", type=Path, metavar="PNG", help="a picture of the result; a folder gets one for each input")
    add("--refine", action="store_true", help="add the votes of a 2D parser on rendered views: slower, and more exact")
    add("--download", action="store_true", help="allow --refine to fetch its backbone from huggingface.co")
    add("--backbone", type=Path, metavar="DIR", help="for --refine: a folder with DINOv2-small's model.safetensors")
    add("--force", action="store_true", help="label a mesh that does not look like one whole person")


def run(args: argparse.Namespace) -> int:
    outputs, previews = _plan(args)

    from .segment_job import SegmentJob

    sheet = None if previews else args.preview
    refine = args.refine and args.labels != "body"  # Views do not show the regions under the clothes.
    job = SegmentJob(args.labels, args.model, refine, args.backbone, args.force, sheet)
    if refine:
        from .downloads import ensure_backbone

        ensure_backbone(args.backbone, args.download)
    failures = 0
    for path, output in outputs.items():
        try:
            print(f"{path}: {job.segment(path, output, previews.get(path))} -> {output}", flush=True)
        except ImportError:
            raise
        except Exception as error:  # One input must not cost the thousands after it.
            failures += 1
            _report(path, error)
    job.save_sheet()
    if len(outputs) > 1:
        print(f"{len(outputs) - failures} of {len(outputs)} done", file=sys.stderr if failures else sys.stdout)
    return int(failures > 0)


def _report(path: Path, error: Exception) -> None:
    if isinstance(error, MemoryError):
        message = "not enough memory for this mesh"
    elif isinstance(error, HumansegError):
        message = str(error)
    else:
        traceback.print_exception(error)
        message = f"failed unexpectedly: {error!r}"
    print(f"humanseg: {message if message.startswith(str(path)) else f'{path}: {message}'}", file=sys.stderr)


def _plan(args: argparse.Namespace) -> tuple[dict[Path, Path], dict[Path, Path]]:
    """Each input's output, and its preview if it has one of its own. Raises UsageError before any work is done."""
    out = Path(args.output)
    suffix = out.suffix.lower().removeprefix(".")
    to_folder = out.is_dir() or args.output.endswith(("/", "\\"))
    inputs = list({absolute(path): path for given in args.files for path in _expand(given, out)}.values())
    root = common_folder(given if given.is_dir() else given.parent for given in args.files)
    stems = mirrored(inputs, root)

    def in_folder(folder: Path, suffix: str) -> dict[Path, Path]:
        if folder.is_file():
            raise UsageError(f"{folder} is a file, but it must be a folder to hold one .{suffix} for each input")
        return {path: folder / f"{stem}.{suffix}" for path, stem in stems.items()}

    if to_folder or len(args.files) > 1 or args.files[0].is_dir():
        if suffix in FORMATS and not to_folder:
            raise UsageError(f"with several inputs the output is a folder, not {out}: use -o FOLDER --format {suffix}")
        outputs = in_folder(out, args.format or "npz")
    elif suffix not in FORMATS:
        raise UsageError(f"the output {out} must end in .npz, .ply or .blend, or in / for a folder")
    elif args.format not in (None, suffix):
        raise UsageError(f"--format {args.format} does not agree with the output {out}")
    else:
        outputs = {inputs[0]: out}

    previews = {}
    if args.preview and (args.preview.is_dir() or not args.preview.suffix):
        previews = in_folder(args.preview, "png")
    elif args.preview and args.preview.suffix.lower() != ".png":
        raise UsageError(f"the preview {args.preview} must end in .png, or be a folder")
    elif args.preview and len(inputs) == 1:
        previews = {inputs[0]: args.preview}
    elif args.preview and len(inputs) > _SHEET_LIMIT:
        raise UsageError(f"one picture holds at most {_SHEET_LIMIT} inputs: give --preview a folder")
    refuse_overwriting(inputs, [*outputs.values(), *previews.values()])
    return outputs, previews


def _expand(given: Path, out: Path) -> list[Path]:
    """A file itself, or the mesh files under a folder, less hidden ones and those in an output folder inside it."""
    if not given.is_dir():
        return [given]
    inner = absolute(out) if absolute(given) in absolute(out).parents else None
    files = [
        path
        for path in sorted(given.rglob("*"))
        if not any(part.startswith(".") for part in path.relative_to(given).parts)
        and inner not in absolute(path).parents
        and not path.is_dir()
    ]
    # Labels files beside meshes are earlier results, not more people.
    for suffixes in (SUFFIXES, (".npz",)):
        if found := [path for path in files if path.suffix.lower() in suffixes]:
            return found
    raise HumansegError(f"{given} holds no mesh files ({', '.join(SUFFIXES)}, .npz)")
