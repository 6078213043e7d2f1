"""Samples a second, on one core, for the generator and for training: `python benchmarks/training.py`."""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from humanseg.training.config import load_config
from humanseg.training.data import prepare
from humanseg.training.loop import Trainer
from humanseg.training.people.assets import Assets
from humanseg.training.people.person import generate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", type=Path, help="the generator's wearables and motions")
    args = parser.parse_args()
    threadpool_limits(1)
    torch.set_num_threads(1)
    assets, count = Assets(args.assets), 60
    for _ in range(2):  # The first pass reads the assets.
        start = time.perf_counter()
        for seed in range(count):
            generate(seed, assets)
    print(f"generator: {count / (time.perf_counter() - start):.1f} people a second")

    for name in ("shipped", "frame", "paper"):
        config = load_config(name, ["generated=8", "non_people=0", "batch=8", "init="])
        trainer = Trainer(config, torch.device("cpu"))
        with tempfile.TemporaryDirectory() as cache:
            data = prepare(config, trainer.network.shape, None, None, Path(cache), 1)
            times = []
            for step in range(6):
                trainer.step(data.batch(config, trainer.network.preset.orients, step, 0, 1), config.learning_rate)
                times.append(time.perf_counter())
        print(f"training {name}, {config.points:,} points: {5 * config.batch / (times[-1] - times[0]):.1f} a second")


if __name__ == "__main__":
    main()
