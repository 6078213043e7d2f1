"""Train or fine-tune a model, on labels files or generated people. Run it again to resume."""

import argparse
import os
from pathlib import Path

from .synth_command import natural
from .usage import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, nargs="?", metavar="DIR", help="a folder of labels files (.npz)")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="RUN", help="gets model.onnx")
    parser.add_argument(
        "--config", default="finetune", help="a TOML file, or finetune (the default), shipped, frame or paper"
    )
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change one setting")
    parser.add_argument("--assets", type=Path, metavar="DIR", help="the generator's wearables and motions")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="for prepared examples (default: RUN/cache)")
    parser.add_argument("--workers", type=natural, default=os.cpu_count(), help="processes that prepare examples")
    parser.add_argument("--table", action="store_true", help="train and test the twelve rows of the paper's Table 4.2")


def run(args: argparse.Namespace) -> int:
    from ..training.config import load_config
    from ..training.loop import train

    config = load_config(args.config, args.set)
    if config.init == "shipped" and not args.data:
        raise UsageError("give the folder of labels files to fine-tune on")
    sources = args.data, args.assets, args.cache or args.output / "cache", args.workers
    if args.table:
        from ..training.table import make_table

        print(make_table(config, args.output, *sources))
    elif train(config, args.output, *sources):
        print(f"the model is {args.output / 'model.onnx'}")
    return 0
