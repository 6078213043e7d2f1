"""Label a folder of textured scans from rendered views, to make a data set for `train`."""

import argparse
import re
from functools import partial
from pathlib import Path

from .paths import absolute
from .usage import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scans", type=Path, metavar="DIR", help="a folder that holds scans, at any depth")
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="the folder for the results")
    add("--labels", choices=("sapiens_v1", "sapiens_v2", "cihp"), default="sapiens_v1", help="(default: %(default)s)")
    add("--clay", action="store_true", help="draw the shape alone, for scans with no colour")
    add("--force", action="store_true", help="also label what does not look like one whole person")

    add = parser.add_argument_group("teacher").add_argument
    add(
        "--teacher",
        default="builtin",
        metavar="NAME",
        help="builtin (the default), builtin:FILE.onnx, transformers:FOLDER_OR_HUB_NAME, images:FOLDER, or "
        "sapiens:FILE, which is TorchScript and runs the code in the file: use only one that you trust",
    )
    add("--download", action="store_true", help="allow the teacher's weights to be fetched from huggingface.co")
    add("--backbone", type=Path, metavar="DIR", help="a folder that holds DINOv2-small's model.safetensors")
    add("--export-views", action="store_true", help="only write the views to OUT, for another tool to label")

    add = parser.add_argument_group("method").add_argument
    add("--align", choices=("geometric", "keypoints", "none"), default="geometric", help="(default: %(default)s)")
    add("--pose-model", type=Path, metavar="FILE", help="the YOLO pose weights for --align keypoints")
    add("--align-rounds", type=_positive, default=10, metavar="N", help="its iteration limit (default: %(default)s)")
    add("--elevations", type=_angle, nargs="+", default=[0, 30, -30], metavar="DEGREES", help="(default: 0 30 -30)")
    add(
        "--azimuths",
        type=_angle,
        nargs="+",
        default=[0, 90, 180, 270],
        metavar="DEGREES",
        help="(default: 0 90 180 270)",
    )
    add("--size", type=_size, default="768x1024", metavar="WxH", help="of each view (default: %(default)s)")
    add("--voting", choices=("weighted", "majority"), default="weighted", help="(default: %(default)s)")
    add("--cleanup", choices=("area", "paper", "none"), default="area", help="(default: %(default)s)")

    add = parser.add_argument_group("running").add_argument
    add("--jobs", type=_positive, default=1, metavar="N", help="scans at a time on this machine (default: 1)")
    add("--shard", type=_shard, default="0/1", metavar="I/N", help="do every Nth scan; I counts from 0 or from 1")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")
    add("--timeout", type=_positive, default=3600, metavar="SECONDS", help="for one scan (default: %(default)s)")
    add("--blender", metavar="FILE", help="a blender executable to open and draw scans with, in place of bpy")


def run(args: argparse.Namespace) -> int:
    from .downloads import ensure_backbone
    from .labelling.job import run_job
    from .labelling.schedulers import run_here, run_on_cluster
    from .labelling.settings import Job, Settings

    if args.scans.is_file():
        raise UsageError(f"{args.scans} is a file: name the folder that holds the scans")
    if (args.align == "keypoints") != bool(args.pose_model):
        raise UsageError("--align keypoints and --pose-model FILE go together")
    if args.export_views and absolute(args.output) == absolute(args.scans):
        raise UsageError("the views would go among the scans' textures: choose another output")
    kind, _, source = args.teacher.partition(":")
    if kind not in ("builtin", "sapiens", "transformers", "images") or not (source or kind == "builtin"):
        raise UsageError(
            f"unknown teacher {args.teacher!r}: use builtin, sapiens:FILE, transformers:NAME or images:DIR"
        )
    if source and (kind != "transformers" or Path(source).expanduser().exists()):
        source = str(absolute(Path(source).expanduser()))
    settings = Settings(
        labels=args.labels,
        teacher=f"{kind}:{source}" if source else kind,
        clay=args.clay,
        align=args.align,
        pose_model=args.pose_model and str(absolute(args.pose_model)),
        align_rounds=args.align_rounds,
        elevations=tuple(map(float, args.elevations)),
        azimuths=tuple(map(float, args.azimuths)),
        size=args.size,
        voting=args.voting,
        cleanup=args.cleanup,
        export_views=args.export_views,
    )
    backbone = args.backbone and str(absolute(args.backbone))
    if kind == "builtin" and not args.export_views and args.scans.is_dir():
        ensure_backbone(backbone, args.download)
    folders = absolute(args.scans), absolute(args.output)
    job = Job(settings, *folders, backbone, args.blender, args.download, args.force, args.timeout)
    schedule = (
        partial(run_on_cluster, address=args.scheduler) if args.scheduler else partial(run_here, workers=args.jobs)
    )
    return 1 if run_job(job, schedule, args.shard) else 0


def _positive(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _angle(text: str) -> float:
    if not re.fullmatch(r"[-+]?\d{1,3}(\.\d*)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not an angle in degrees")
    return float(text)


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)x(\d+)", text)
    if not match or not all(64 <= int(side) <= 8192 for side in match.groups()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size like 768x1024, with sides from 64 to 8192")
    return int(match[1]), int(match[2])


def _shard(text: str) -> tuple[int, int]:
    """Shard N is shard 0, so array jobs may count either way."""
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 0 <= int(match[1]) <= int(match[2]) > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N, with I from 0 to N")
    return int(match[1]) % int(match[2]), int(match[2])
