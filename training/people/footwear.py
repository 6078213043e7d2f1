"""Socks, shoes, boots and sandals."""

import numpy as np
from scipy.ndimage import gaussian_filter

from .figure import Figure
from .makehuman import BODY_VERTICES
from .shapes import choose, loft, log_uniform, noise, ramp, wrap
from .template import SIDES


def _add_lasts(figure: Figure, label: str, top: float, thickness: float, sole: float) -> None:
    """A closed shape round each foot, without toes, up to a height of the neutral figure."""
    rng, template = figure.rng, figure.template
    z = template.vertices[:, 2]
    toe_room, welt, rough = rng.uniform(0, 2.5) * thickness, rng.uniform(0, 0.006), rng.uniform(0, 0.002)
    flare = rng.uniform(0, 0.02) * figure.chance(0.4) * (sole > 0)
    for name in SIDES.values():
        mask = (template.share(f"{name}_foot", f"{name}_shin") > 0.5) & (z < top + 0.05)
        points = figure.outside(mask)
        floor, ceiling = points[:, 2].min(), figure.level(top) + thickness
        heights = floor + (ceiling - floor) * np.linspace(1, 0, 24) ** (1.6 if top > -0.68 else 1)
        lowered = points + ramp(points[:, 2:], floor + 0.012, floor + 0.03) * [0, 0, thickness]
        slices = [lowered[np.argsort(np.abs(lowered[:, 2] - height))[:80]] for height in heights]
        centres = np.array([(part.min(axis=0) + part.max(axis=0)) / 2 for part in slices])
        centres[:, :2] = gaussian_filter(centres[:, :2], (3, 0), mode="nearest")
        centres[:, 2] = heights
        radii = gaussian_filter(wrap(lowered, centres, 40, 0.011), (1, 0.6), mode=("nearest", "wrap")) + thickness
        radii += (welt * (heights < floor + 0.015) * (sole > 0) + flare * ramp(heights, floor + 0.06, ceiling + 1e-3))[
            :, None
        ]
        grid = loft(centres, radii)
        grid += (grid - centres[:, None]) / radii[..., None] * (noise(rng, grid, 0.035) * rough)[..., None]
        grid[..., 1] -= toe_room * ramp(grid[..., 1] - centres[-1, 1], 0, -0.12)
        under = grid[-1:] - [0, 0, sole + 0.002]
        grid = np.concatenate([0 * grid[:1] + centres[0], grid, under, 0 * under + under.mean(axis=1)])
        field = np.where(mask, z - top - 0.01, 0.1)
        figure.add(
            figure.bound(label, grid, np.flatnonzero(mask[:BODY_VERTICES])), field, 0 * z + (thickness + flare) * 0.7
        )


def add_socks(figure: Figure) -> None:
    rng, z = figure.rng, figure.template.vertices[:, 2]
    thickness = log_uniform(rng, 0.0015, 0.005)
    top = rng.uniform(-0.73, -0.58) if figure.chance(0.8) else rng.uniform(-0.58, -0.38)
    figure.add_shell("{}_sock", np.maximum(z - top, -0.775 - z), thickness)
    _add_lasts(figure, "{}_sock", -0.755, 0.001, 0)


def add_shoes(figure: Figure, boots: bool) -> None:
    rng, template = figure.rng, figure.template
    if not boots and (wearable := figure.wearable("shoes", 0.4)):
        figure.wear(wearable)
    elif not boots and choose(rng, shoe=12, sandal=1) == "sandal":
        _, y, z = template.vertices.T
        _add_lasts(figure, "{}_shoe", -0.808, 0.005, rng.uniform(0.005, 0.02))
        figure.add_shell("{}_shoe", np.maximum(np.abs(y + 0.11) - rng.uniform(0.01, 0.02), z + 0.7), 0.005)
    else:
        top = rng.uniform(-0.68, -0.37) if boots else rng.uniform(-0.77, -0.69)
        thickness = rng.uniform(0.002, 0.008) + figure.low_poly * rng.uniform(0, 0.01)
        _add_lasts(figure, "{}_shoe", top, thickness, log_uniform(rng, 0.004, 0.028))
