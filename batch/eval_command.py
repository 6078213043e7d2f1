"""Score a model, or a folder of labels, against labelled meshes."""

import argparse
import json
from pathlib import Path

from .usage import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("truth", type=Path, nargs="+", metavar="TRUTH", help="labels files (.npz), or folders of them")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="gets scores.json, confusion.png and worst.png"
    )
    parser.add_argument("--labels", choices=("sapiens_v1", "sapiens_v2", "cihp", "body"), help="default: the truth's")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", type=Path, metavar="FILE", help="from `humanseg train` (default: the shipped one)")
    source.add_argument("--predictions", type=Path, metavar="DIR", help="labels files, named as the true ones are")
    parser.add_argument("--test-of", type=Path, metavar="RUN", help="score only the test split of this training run")


def run(args: argparse.Namespace) -> int:
    from ..core.files import atomic_path
    from ..core.labels import label_set
    from ..core.labels_file import LabelsFile, find_labels_files
    from ..inference.evaluation import file_predictor, model_predictor, score_meshes
    from .eval_report import confusion_plot, summary, table, worst_sheet

    names: dict[Path, Path] = {}
    for given in args.truth:
        names |= (
            {p: p.relative_to(given) for p in find_labels_files(given)}
            if given.suffix.lower() != ".npz"
            else {given: Path(given.name)}
        )
    if args.test_of:
        from ..core.split import read_split

        test = read_split(args.test_of)["test"]
        names = {path: name for path, name in names.items() if name.as_posix() in test}
        if not names:
            raise UsageError(f"none of these meshes is in the test split of {args.test_of}")
    labels = label_set(args.labels) if args.labels else LabelsFile.load(next(iter(names))).label_set
    if args.predictions:
        predict = file_predictor(labels, {path: args.predictions / name for path, name in names.items()})
    else:
        predict = model_predictor(labels, args.model)

    results = score_meshes(names, labels, predict)
    report = summary(results, labels)
    print(table(report))
    if args.output:
        with atomic_path(args.output / "scores.json") as partial:
            partial.write_text(json.dumps(report, indent=1))
        with atomic_path(args.output / "confusion.png") as partial:
            confusion_plot(results, labels).save(partial)
        with atomic_path(args.output / "worst.png") as partial:
            worst_sheet(results, labels, predict).save(partial)
    return 0
