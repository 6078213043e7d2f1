"""Proper rotations. Upright means Z up and facing -Y, which puts the person's left at +X."""

import numpy as np

from .mesh import unit


def nearest_rotation(matrices: np.ndarray) -> np.ndarray:
    """The rotations closest to (..., 3, 3) matrices. Never a reflection, which would swap left and right.

    For `target.T @ source` this is Kabsch's fit of one set of directions to another.
    """
    u, _, vt = np.linalg.svd(matrices)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt


def rotation_between(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The smallest rotation that turns one direction into another, by Rodrigues' formula."""
    source, target = unit(np.asarray(source, float)), unit(np.asarray(target, float))
    cosine = source @ target
    if cosine < -1 + 1e-9:
        axis = unit(np.cross(source, np.eye(3)[np.abs(source).argmin()]))
        return 2 * np.outer(axis, axis) - np.eye(3)
    cross = np.outer(target, source) - np.outer(source, target)
    return np.eye(3) + cross + cross @ cross / (1 + cosine)


def principal_axes(points: np.ndarray) -> np.ndarray:
    """The rotation that puts the points' longest spread on Z and their shortest on Y.

    Each axis points toward the longer tail, so the turned points are the same however they lay.
    """
    centred = points - points.mean(axis=0, dtype=np.float64)
    y, _, z = np.linalg.eigh(centred.T @ centred)[1].T
    for axis in (y, z):
        along = centred @ axis
        axis *= np.copysign(1, along @ (along * along))
    return np.stack([np.cross(y, z), y, z])
