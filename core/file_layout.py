"""Putting results on an imported mesh back into its file's own frame and vertex order."""

from dataclasses import dataclass

import numpy as np

from .labels_file import LabelsFile


@dataclass
class FileLayout:
    """A mesh as its file has it. Plain arrays, so that it can go to another process in an .npz."""

    vertices: np.ndarray  # (V, 3), in the file's frame and order
    faces: np.ndarray  # (F, 3)
    object_names: tuple[str, ...]
    object_offsets: tuple[int, ...]
    rows: np.ndarray  # (N,) the row in `vertices` of each imported vertex
    to_file: np.ndarray  # (4, 4) from the imported mesh's frame to the file's

    def labels_file(
        self,
        labels: np.ndarray,
        names: tuple[str, ...],
        *,
        joints: np.ndarray | None = None,
        rotation: np.ndarray | None = None,
        **by_vertex: np.ndarray | None,
    ) -> LabelsFile:
        """`labels` and `by_vertex` (`confidence`, `body`, `fine`) go by imported vertex; the rest is in their frame."""
        sources = self._sources()
        linear, shift = self.to_file[:3, :3], self.to_file[:3, 3]
        return LabelsFile(
            self.vertices,
            self.faces,
            labels[sources],
            names,
            object_names=tuple(map(str, self.object_names)),
            object_offsets=tuple(map(int, self.object_offsets)),
            joints=None if joints is None else joints @ linear.T + shift,
            rotation=None if rotation is None else rotation @ linear.T / np.linalg.norm(linear[0]),
            **{name: None if values is None else values[sources] for name, values in by_vertex.items()},
        )

    def _sources(self) -> np.ndarray:
        """The imported vertex for each of the file's: its own, or the nearest where the importer dropped it."""
        sources = np.full(len(self.vertices), -1)
        sources[self.rows] = np.arange(len(self.rows))
        if (dropped := sources < 0).any():
            from scipy.spatial import KDTree  # A stock Blender, which has no SciPy, imports this module.

            tree = KDTree(self.vertices[self.rows], balanced_tree=False)
            sources[dropped] = tree.query(self.vertices[dropped])[1]
        return sources
