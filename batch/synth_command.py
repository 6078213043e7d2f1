"""Generate labelled people."""

import argparse
import os
from functools import partial
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="gets SEED.npz for each person")
    parser.add_argument("--count", type=natural, default=1, help="how many people (default: 1)")
    parser.add_argument("--seed", type=natural, default=0, help="the first person's seed (default: 0)")
    parser.add_argument("--assets", type=Path, metavar="DIR", help="wearables and motions (default: procedural only)")
    parser.add_argument(
        "--labels", default="sapiens_v1", choices=("sapiens_v1", "sapiens_v2", "cihp", "body"), help="the label set"
    )
    parser.add_argument("--style", choices=("smooth", "scan", "game", "low_poly"), help="default: a mix")
    parser.add_argument("--held-out", action="store_true", help="use the seeds and assets that training never sees")
    parser.add_argument("--workers", type=natural, default=os.cpu_count(), help="processes (default: one a core)")


def natural(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def run(args: argparse.Namespace) -> int:
    from ..core.labels import label_set
    from ..training.synth import in_parallel, write_person

    write = partial(
        write_person,
        folder=args.output,
        assets=args.assets,
        labels=label_set(args.labels),
        held_out=args.held_out,
        style=args.style,
    )
    for done, _ in enumerate(in_parallel(write, range(args.seed, args.seed + args.count), args.workers), 1):
        if done % 100 == 0 or done == args.count:
            print(f"{done} of {args.count} people written to {args.output}", flush=True)
    return 0
