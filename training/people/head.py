"""What is in and on the head: eyes, teeth, hair, beards, hats and glasses."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.mesh import unit
from ...core.neighbours import kd_tree
from .figure import Figure
from .makehuman import BODY_VERTICES
from .shapes import angles, blob, choose, column, curve, hang, loft, log_uniform, noise, outward, ramp, tube, wrap

_CENTRE = np.array([0, -0.05, 0.75])  # of the neutral skull


class Head:
    def __init__(self, figure: Figure) -> None:
        self.figure, self.rng, template = figure, figure.rng, figure.template
        offsets = template.vertices - _CENTRE
        self.z = template.vertices[:, 2]
        self.round = np.abs(np.arctan2(offsets[:, 0], -offsets[:, 1]))  # 0 at the face, pi at the back
        skull = figure.skin[:BODY_VERTICES][self.z[:BODY_VERTICES] > 0.76]
        low, high = skull.min(axis=0), skull.max(axis=0)
        self.size = float(high[1] - low[1]) / 0.19  # 1 for the neutral head
        self.centre = np.append((low + high)[:2] / 2, high[2] - 0.095 * self.size)
        self.radii = np.array([(high[0] - low[0]) / 2, (high[1] - low[1]) / 2, 0.095 * self.size])

    def add_face_parts(self) -> None:
        figure, groups = self.figure, self.figure.template.groups

        def fill(label: str, group: str, colour: tuple[float, ...], shrink: float) -> None:
            points = figure.base[groups[group]]
            low, high = points.min(axis=0), points.max(axis=0)
            piece = figure.bound(label, blob((high - low) / 2 * shrink, 2, 12) + (low + high) / 2, groups[group])
            figure.add(replace(piece, colours=np.full(piece.vertices.shape, colour, np.float32)))

        for side in "lr":
            fill("face", f"helper-{side}-eye", (0.35, 0.3, 0.28), 0.95)
        if figure.body.mouth_open:
            if teeth := figure.wearable("teeth", 1):
                figure.add(teeth.pieces(figure.base)[0].decimated(1500))
            else:
                for jaw in ("upper", "lower"):
                    fill("teeth", f"helper-{jaw}-teeth", (0.92, 0.9, 0.84), 1)
            fill("tongue", "helper-tongue", (0.7, 0.3, 0.32), 1)

    def _hairline(self, covers_ears: bool) -> np.ndarray:
        rng = self.rng
        front, nape = rng.uniform(0.765, 0.815), rng.uniform(0.645, 0.69)
        ear = rng.uniform(0.66, 0.72) if covers_ears else 0.752
        line = np.interp(self.round, [0, 0.6, 1.05, 1.3, 1.75, 2.3, np.pi], [front, front, 0.75, ear, ear, nape, nape])
        return line + noise(rng, self.figure.template.vertices, 0.08) * rng.uniform(0, 0.005) - self.z

    def _texture(self, points: np.ndarray, curls: float, strands: float) -> np.ndarray:
        rng = self.rng
        combed = unit(points - self.centre) * 0.1
        return (
            curls * (np.abs(noise(rng, points, rng.uniform(0.025, 0.07), 12)) - 0.6)
            + strands * noise(rng, combed, rng.permutation([0.025, 0.03, 0.2]), 12)
            + (curls + strands) * 0.6 * noise(rng, points, 0.14)
        )

    def add_hair(self, under_hat: bool) -> None:
        figure, rng = self.figure, self.rng
        if not under_hat and (wearable := figure.wearable("hair", 0.35)):
            figure.add_shell("hair", self._hairline(False) + 0.012, 0.002)
            piece = wearable.pieces(figure.base)[0]
            scale = 1 + rng.uniform(0, 0.12, 3).astype(np.float32)
            figure.add(replace(piece, vertices=(piece.vertices - self.centre) * scale + self.centre))
            return
        long = 5 if figure.body.female else 0.6
        kind = choose(rng, short=4 if long < 1 else 1, long=long, tied=long * 0.6, big=0.5)
        thickness = rng.uniform(0.025, 0.07) if kind == "big" else log_uniform(rng, 0.005, 0.03)
        thickness = min(thickness, 0.008) if under_hat else thickness
        curls = log_uniform(rng, 0.002, 0.016) * figure.chance(0.35)
        strands = log_uniform(rng, 0.0005, 0.004)
        field = self._hairline(kind == "long" or figure.chance(0.15))
        volume = ramp(field, 0.004, -rng.uniform(0.008, 0.045)) * (1 - rng.uniform(0, 0.7) * ramp(self.z, 0.82, 0.7))
        away = unit(figure.skin - self.centre)
        piece = figure.shell("hair", field, figure.smooth_skin + away * (0.002 + thickness * volume)[:, None])
        piece = piece.subdivided() if figure.fine and curls else piece
        lift = self._texture(piece.vertices, curls, strands) * (piece.bind @ volume) * min(1, thickness / 0.012)
        piece.vertices += (unit(piece.vertices - self.centre) * lift[:, None]).astype(np.float32)
        figure.add(piece.with_rim(piece.bind @ figure.skin), field, 0.002 + thickness * volume)
        if kind == "long":
            self._add_curtain(curls, strands)
        elif kind == "tied":
            self._add_tied(thickness, strands)
        if not figure.fine and not under_hat and figure.chance(0.4):
            self._add_locks(thickness)

    def add_veil(self) -> None:
        self.add_hood("scarf")
        self._add_curtain(0, self.rng.uniform(0.0005, 0.003), "scarf")

    def _add_curtain(self, curls: float, strands: float, label: str = "hair") -> None:
        """Hair or a veil that falls from the skull, round the neck and over the shoulders and back."""
        figure, rng, template = self.figure, self.rng, self.figure.template
        rings, around = (36, 72) if figure.fine else (14, 32)
        end = rng.uniform(0.55, 0.68) if figure.chance(0.55) else rng.uniform(0.3, 0.55)
        centres = column(self.centre, np.linspace(self.centre[2] + 0.06 * self.size, figure.level(end), rings))
        fall = np.linspace(0, 1, rings)[:, None]
        under = (self.z > end - 0.03) & (np.abs(template.vertices[:, 0]) < rng.uniform(0.09, 0.13))
        radii = hang(wrap(figure.outside(under), centres, around), rng.uniform(0, 0.002))
        volume = log_uniform(rng, 0.005, 0.04) + curls * rng.uniform(0, 9)
        radii += volume * np.sin(np.pi * fall * rng.uniform(0.55, 0.95)) + 0.008 * ramp(fall, 0, 0.2) - 0.003
        theta, grid = angles(around), loft(centres, radii)
        ring = outward(theta)
        waves = noise(rng, grid, (0.04, 0.04, rng.uniform(0.1, 0.6)), 12) * strands * 1.5
        grid += ring * ((self._texture(grid, curls, 0) + waves) * ramp(fall, 0, 0.2))[..., None]
        grid[..., 2] += noise(rng, ring, 0.6) * fall**2 * rng.uniform(0, 0.015)
        opening = rng.uniform(0.75, 1.4) + ramp(fall, 0.3, 0.9) * (end < 0.56) * rng.uniform(0, 1.3)
        piece = figure.bound(label, grid, np.flatnonzero(under[:BODY_VERTICES] & (template.arms[:BODY_VERTICES] < 0.1)))
        cell = kd_tree(grid.reshape(-1, 3)).query(piece.vertices)[1]
        inward = (ring * np.minimum(radii * 0.6, volume + 0.02)[..., None]).reshape(-1, 3)[cell]
        kept = (np.abs(theta) > opening).ravel()[cell][piece.faces].all(axis=1)
        figure.add(piece.keep(kept).with_rim(replace(piece, vertices=piece.vertices - inward).keep(kept).vertices))

    def _add_tied(self, thickness: float, strands: float) -> None:
        figure, rng = self.figure, self.rng
        rise, spread = rng.uniform(-0.6, 1.2), rng.uniform(0.7, 1.4) * figure.chance(0.2)
        bun, radius, length = figure.chance(0.4), rng.uniform(0.018, 0.045), rng.uniform(0.1, 0.4)
        for x in {spread, -spread}:
            direction = unit(np.array([x, np.cos(rise), np.sin(rise)]))
            root = self.centre + direction * (self.radii + thickness / 2)
            if bun:
                grid = blob(rng.uniform(0.03, 0.055, 3)) + root + direction * 0.02
            else:
                out = direction * [1, 1, 0] * rng.uniform(0.04, 0.09) + [0, 0.02, 0]
                path = curve(root, root + out + [0, 0, 0.03], root + out * 1.2 - [0, 0, length], 20)
                grid = tube(path, radius * np.sin(np.linspace(0.5, 2.9, 20)), 14)
            figure.add_rigid("hair", grid + noise(rng, grid, (0.03, 0.03, 0.08))[..., None] * strands, "head")

    def _add_locks(self, thickness: float) -> None:
        """The spikes and chunks of a game character's hair."""
        rng = self.rng
        length, droop, crest = rng.uniform(0.03, 0.12), rng.uniform(-0.5, 1.5), self.figure.chance(0.2)
        for _ in range(rng.integers(6, 22)):
            direction = unit(rng.normal([0, 0.3, 0.9], [0.03 if crest else 0.6, 0.7, 0.3]))
            root = self.centre + direction * (self.radii + thickness - 0.01)
            tip = root + length * unit(direction + np.array([0, 0.3, -droop * (not crest)]))
            path = curve(root, root + direction * length / 3, tip, 4)
            self.figure.add_rigid("hair", tube(path, np.array([1, 0.9, 0.55, 0.05]) * 0.025, 5), "head")

    def add_beard(self) -> None:
        """A beard is part of the face."""
        field = np.maximum(np.abs(self.z - 0.635) - 0.035 - 0.03 * ramp(self.round, 0.3, 1.1), (self.round - 1.3) / 9)
        field = np.maximum(field, 0.05 * (0.5 - self.figure.template.share("head")))
        field = np.maximum(field, 0.02 * (self.figure.template.lips - 0.3) + 0.1 * np.minimum(field, 0))
        lumps = 1 + 0.25 * noise(self.rng, self.figure.template.vertices, 0.03)
        self.figure.add_shell(
            "face", field, 0.001 + log_uniform(self.rng, 0.004, 0.025) * ramp(field, 0, -0.008) * lumps
        )

    def add_hat(self) -> None:
        figure, rng = self.figure, self.rng
        if wearable := figure.wearable("hat", 0.35):
            figure.wear(wearable)
            return
        kind = choose(rng, tight=2, beanie=2, cap=3, helmet=1.5, brimmed=4)
        y = figure.template.vertices[:, 1] - _CENTRE[1]
        tilt = rng.uniform(0.05, 0.25) if kind in ("cap", "brimmed") else rng.uniform(0.25, 0.55)
        field = rng.uniform(0.745, 0.765) + 0.015 * (kind in ("cap", "brimmed")) - tilt * y - self.z
        field = np.where(self.z > 0.62, field, 0.1)
        gap = {"tight": rng.uniform(0.002, 0.005), "helmet": rng.uniform(0.015, 0.035)}.get(
            kind, rng.uniform(0.005, 0.014)
        )
        height = figure.height.clip(0, 0.012) * (self.z > 0.62) + gap
        height = height + ramp(self.z, 0.79, 0.85) * rng.uniform(0, 0.04) * (kind in ("beanie", "cap"))
        height += (field > -0.035) * rng.uniform(0, 0.008) * (kind == "beanie")
        height += noise(rng, figure.template.vertices, 0.07) * rng.uniform(0, 0.001)
        figure.add_shell("hat", field, height)
        theta = angles(32)
        oval = 1 / np.hypot(np.sin(theta) / self.radii[0], np.cos(theta) / self.radii[1]) + gap + 0.004
        if kind == "brimmed" or (kind == "helmet" and figure.chance(0.5)):
            brim = np.full(32, log_uniform(rng, 0.025, 0.16) if kind == "brimmed" else 0.025)
        elif kind == "cap":
            brim = rng.uniform(0.05, 0.09) * ramp(np.cos(theta), 0.3, 0.9)
            brim = np.roll(brim, 16) if figure.chance(0.15) else brim
        else:
            return
        crown, taper = rng.uniform(0.09, 0.15), rng.uniform(0.7, 1.05)
        if figure.chance(0.2):
            crown, taper = rng.uniform(0.15, 0.3), rng.choice([0.05, 1])
        profile = [(0, crown), (taper * 0.8, crown), (taper, crown * 0.88), (1.02, 0.03)] if kind == "brimmed" else []
        rows = [(oval * scale, z) for scale, z in profile]
        rows += [(oval - 0.01, 0.006), (oval + brim / 2, 0.005), (oval + brim, 0.003), (oval + brim, -0.003)]
        rows += [(oval + brim / 2, -0.003), (oval - 0.02, -0.004)]
        radii = np.array([radius for radius, _ in rows])
        grid = loft(column(np.zeros(2), np.array([z for _, z in rows])), radii)
        bend = rng.normal(-0.1, 0.2) + rng.normal(0, 0.3) * np.sin(theta) ** 2
        grid[..., 2] += np.maximum(radii - oval - 0.005, 0) * bend
        grid = grid @ Rotation.from_euler("x", -tilt).as_matrix().T
        figure.add_rigid("hat", grid + self.centre + [0, 0, 0.018 * self.size], "head")

    def add_headband(self) -> None:
        _, y, z = (self.figure.template.vertices - _CENTRE).T
        field = np.abs(unit(np.array([self.rng.uniform(0.3, 2), 1])) @ np.stack([y, z]) - 0.035) - 0.012
        self.figure.add_shell("accessory", np.where(self.z > 0.7, field, 0.1), self.figure.height + 0.008)

    def add_hood(self, label: str) -> None:
        face = 0.05 * (1 - np.hypot(self.round / self.rng.uniform(0.9, 1.3), (self.z - 0.7) / 0.1))
        field = np.maximum(face, 0.55 - self.z)
        gap = self.rng.uniform(0.012, 0.035) + 0.03 * ramp(self.z, 0.72, 0.64) * ramp(self.z, 0.54, 0.6)
        self.figure.add_shell(label, field, self.figure.height + gap)

    def add_glasses(self) -> None:
        figure, rng = self.figure, self.rng
        if wearable := figure.wearable("glasses", 0.2):
            figure.add(wearable.pieces(figure.base)[0].decimated(2000))
            return
        lens = np.array([rng.uniform(0.024, 0.031), 0.003, rng.uniform(0.015, 0.026)]) * self.size
        wire = rng.uniform(0.002, 0.005)
        for side, sign in (("l", 1), ("r", -1)):
            eye = figure.base[figure.template.groups[f"helper-{side}-eye"]].mean(axis=0) - [0, 0.03 * self.size, 0]
            figure.add_rigid("glasses", blob(lens, 3, 16) + eye, "head")
            ear = np.array([sign * (self.radii[0] + 0.004), self.centre[1] + 0.01, eye[2]])
            path = curve(eye * [0, 1, 1] + [0, 0, 0.01], [ear[0] * 1.25, eye[1] - 0.012, eye[2] + 0.015], ear)
            figure.add_rigid("glasses", tube(path, wire, 5), "head")
