"""How steady and how honest the labels are: `python benchmarks/robustness.py FILE.npz...`.

Each labels file is put through every change in `untidy.py`.
"""

import argparse
from pathlib import Path

import numpy as np
from untidy import SAME_SURFACE, bent_quads_cut_the_other_way, share_kept

import humanseg
from humanseg.core.labels import MISSING
from humanseg.core.mesh import vertex_areas
from humanseg.training.people.assets import Assets
from humanseg.training.people.non_people import generate_non_person


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--tries", type=int, default=2, help="for each file and change")
    parser.add_argument("--non-people", type=int, default=0, help="how many generated non-people to try too")
    args = parser.parse_args()
    rng, edges = np.random.default_rng(0), [0, 0.6, 0.8, 0.95, 1]
    kept = {change: [] for change in (*SAME_SURFACE, bent_quads_cut_the_other_way)}
    people, bands = [], np.zeros((3, len(edges) - 1))
    for mesh in map(humanseg.LabelsFile.load, args.files):
        result, areas = humanseg.segment(mesh.vertices, mesh.faces), vertex_areas(mesh.vertices, mesh.faces)
        people.append(result.is_person)
        scored = areas * (mesh.labels != MISSING) / areas[mesh.labels != MISSING].sum()
        for band, values in zip(bands, (1, result.confidence, result.labels == mesh.labels)):
            band += np.histogram(result.confidence, edges, weights=scored * values)[0]
        for change, shares in kept.items():
            shares += [share_kept(change, rng, mesh.vertices, mesh.faces, result.labels) for _ in range(args.tries)]

    for change, shares in kept.items():
        print(
            f"{change.__name__.replace('_', ' ')}: {np.mean(shares):.2%} of the area keeps its label, "
            f"at worst {min(shares):.2%}; under 98% in {sum(share < 0.98 for share in shares)} of {len(shares)} tries"
        )
    for low, high, (area, confidence, right) in zip(edges, edges[1:], bands.T):
        print(
            f"confidence {low} to {high}: {area / len(people):.1%} of the area, "
            f"mean {confidence / area:.1%}, right {right / area:.1%}"
        )
    print(f"{sum(people)} of {len(people)} people are taken for one")
    if args.non_people:
        assets = Assets(None)
        others = (generate_non_person(seed, assets, held_out=True) for seed in range(args.non_people))
        print(f"{sum(humanseg.segment(*mesh).is_person for mesh in others)} of {args.non_people} non-people are")


if __name__ == "__main__":
    main()
