"""Evenly spread picks among surface samples, of which a small change to the surface moves only those beside it."""

import numpy as np

from .neighbours import kd_tree

_CANDIDATES = 4  # for each pick
_RADII = 0.78 * 0.88 ** np.arange(12)  # in spacings of the picks. The first leaves room for more on any body.


def _winners(ranks: np.ndarray, pairs: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(N,) bool: in order of rank, each free point that is paired with no earlier winner. Equals win together."""
    won, free = np.zeros(len(ranks), bool), free.copy()
    while free.any():
        better, worse = pairs = pairs.compress(free.take(pairs).all(axis=0), axis=1)
        unbeaten = free.copy()
        unbeaten[worse] = False
        won |= unbeaten
        free &= ~unbeaten
        free[worse[unbeaten.take(better)]] = False
    return won


def spread_seeds(points: np.ndarray, ranks: np.ndarray, area: float, count: int) -> np.ndarray:
    """The indices of `count` of the points on a surface of that area, as a Poisson disc sample in order of rank.

    Farthest point sampling is as even, but there each pick moves all that follow.
    """
    last = min(_CANDIDATES * count, len(points)) - 1
    candidates = np.flatnonzero(ranks <= np.partition(ranks, last)[last])
    points, ranks = points.take(candidates, axis=0), ranks.take(candidates)
    radii = _RADII * np.sqrt(area / count)
    first, second = kd_tree(points).query_pairs(radii[0], output_type="ndarray").T
    lead = ranks.take(second) - ranks.take(first)
    pairs = np.where(lead > 0, [first, second], [second, first]).compress(lead != 0, axis=1)
    gaps = np.subtract(*points.take(pairs, axis=0))
    squares = np.einsum("nc,nc->n", gaps, gaps)
    rounds = np.full(len(points), len(radii))  # in which each was picked
    for turn, radius in enumerate(radii):
        picked = rounds < turn
        if picked.sum() >= count:
            break
        close = pairs.compress(squares <= radius**2, axis=1)
        free = ~picked
        free[close[::-1][picked.take(close)]] = False
        rounds[_winners(ranks, close, free)] = turn
    return candidates[np.argsort(rounds + ranks / 2)[:count]]
