"""What a scanner does to a surface: it fuses the layers, blurs, adds noise and leaves holes."""

import numpy as np
from scipy import fft
from scipy.ndimage import map_coordinates
from skimage.measure import marching_cubes

from ...core.mesh import neighbour_mean, vertex_normals
from .shapes import log_uniform, noise, ramp


def fuse(points: np.ndarray, normals: np.ndarray, voxel: float, blur: float) -> tuple[np.ndarray, np.ndarray]:
    """One closed surface through evenly spread points with outward normals, by Poisson reconstruction on a grid."""
    low = points.min(axis=0) - 5 * voxel
    cells = ((points - low) / voxel).astype(np.float32)
    shape = tuple(fft.next_fast_len(int(size) + 6, real=True) for size in cells.max(axis=0))

    # The divergence of the normals: a source half a voxel outside each point, and a sink half a voxel inside.
    poles = np.concatenate([cells + normals / 2, cells - normals / 2])
    corner = poles.astype(np.intp)
    shares = np.stack([1 - (poles - corner), poles - corner]).astype(np.float32)
    charges = np.repeat(np.array([1, -1], np.float32), len(points))
    first = np.ravel_multi_index(tuple(corner.T), shape)
    grid = np.zeros(shape, np.float32)
    for i, j, k in np.ndindex(2, 2, 2):
        weights = charges * shares[i, :, 0] * shares[j, :, 1] * shares[k, :, 2]
        np.add.at(grid.reshape(-1), first + (i * shape[1] + j) * shape[2] + k, weights)

    frequencies = np.ix_(fft.fftfreq(shape[0]), fft.fftfreq(shape[1]), fft.rfftfreq(shape[2]))
    squared = sum((2 * np.pi * axis.astype(np.float32)) ** 2 for axis in frequencies)
    # Screening keeps each patch's effect local, so that missing patches do not shift the surface elsewhere.
    indicator = fft.irfftn(fft.rfftn(grid) * (np.exp(-squared * blur**2 / 2) / (squared + 0.002)), shape)
    level = np.median(map_coordinates(indicator, cells[::8].T, order=1))
    vertices, faces, _, _ = marching_cubes(indicator, level)
    return (vertices * voxel + low).astype(np.float32), faces


def roughen(rng: np.random.Generator, vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Vertices with noise in patches that ignore what they are part of, so that roughness means nothing."""
    strength = log_uniform(rng, 0.00008, 0.0008) * (0.3 + ramp(noise(rng, vertices, 0.6, 4), -0.5, 1.5))
    bumps = rng.standard_normal(len(vertices), np.float32) * rng.uniform(0, 0.6)
    bumps += noise(rng, vertices, log_uniform(rng, 0.02, 0.08), 12)
    return vertices + vertex_normals(vertices, faces) * (bumps * strength)[:, None].astype(np.float32)


def smoothed(vertices: np.ndarray, faces: np.ndarray, passes: int) -> np.ndarray:
    mean = neighbour_mean(faces, len(vertices))
    for _ in range(passes):
        vertices = mean @ vertices
    return vertices
