"""Draw the built-in teacher's training pictures: `python -m humanseg.batch.teacher_pictures -o DIR --count N`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ..blender_addon.drawing import Drawing, Part
from ..core.cameras import ELEVATIONS, look_at
from ..core.files import atomic_path
from ..core.labels import MISSING
from ..core.views import View
from ..core.welded import WeldedMesh
from ..training.people.assets import Assets
from ..training.people.person import generate
from ..training.people.shapes import choose
from ..training.teacher.appearance import clay_picture, colour_picture, parts_at

VIEWS = ("clay", "colour", "clay", "colour", "clay")


def draw_person(seed: int, assets: Assets, folder: Path, held_out: bool = False) -> None:
    """Write `SEED_VIEW_LOOK.png` for each view: RGB, with the id in `PARTS` as alpha, and `MISSING` off the person."""
    rng = np.random.default_rng([seed, held_out, 1])
    style = choose(rng, scan=45, smooth=25, game=15, low_poly=15)
    person = generate(seed, assets, held_out, style)
    surface = WeldedMesh(person.vertices, person.faces)
    drawing = Drawing([Part(person.vertices, person.faces, np.ones(4))])
    start = rng.uniform(0, 360)
    for index, look in enumerate(VIEWS):
        elevation, azimuth = rng.choice(ELEVATIONS) + rng.normal(0, 5), start + 72 * index + rng.normal(0, 15)
        camera = look_at(surface.outline, person.rotation, elevation, azimuth, (560, 560))
        view = View(surface, camera, drawing.draw(camera)[1])
        flat = rng.random() < {"low_poly": 0.75, "game": 0.2}.get(style, 0.03)
        picture = clay_picture(rng, view) if look == "clay" else colour_picture(rng, view, person, flat)
        with atomic_path(folder / f"{seed:06}_{index}_{look}.png") as path:
            Image.fromarray(np.dstack([picture, view.image(parts_at(view, person), MISSING)])).save(
                path, compress_level=1
            )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder for the pictures")
    parser.add_argument("--count", type=int, required=True, help=f"how many people; each gives {len(VIEWS)} pictures")
    parser.add_argument("--seed", type=int, default=0, help="the first person's seed")
    parser.add_argument("--assets", type=Path, help="as for `humanseg synth`")
    parser.add_argument("--held-out", action="store_true", help="people in wearables that training never sees")
    args = parser.parse_args(arguments)
    assets = Assets(args.assets)
    for seed in range(args.seed, args.seed + args.count):
        draw_person(seed, assets, args.output, args.held_out)


if __name__ == "__main__":
    main()
