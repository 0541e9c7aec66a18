"""A film on which bone and teeth cast their shadows, which add up as X-ray attenuation does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import PIL.Image
from numpy.random import Generator
from numpy.typing import ArrayLike
from PIL import ImageDraw, ImageFilter, ImageFont

from cariesight.core import boxes
from cariesight.core.boxes import Box, Floats
from cariesight.core.findings import Findings
from cariesight.core.image import Image
from cariesight.core.warp import Warp
from cariesight.datasets.drawn.anatomy import Tooth
from cariesight.datasets.drawn.texture import Field, as_bytes, clouds, ramp, resized
from cariesight.datasets.drawn.tooth import ToothShadow

NOTICE = "SYNTHETIC - drawn, not a patient"


@dataclass(frozen=True, slots=True)
class Extents:
    """Tight boxes around what the film shows of a tooth, its lesion and its filling."""

    tooth: Box | None = None
    lesion: Box | None = None
    filling: Box | None = None


def _extent(cover: Field, left: int, top: int) -> Box | None:
    columns, rows = (np.flatnonzero((cover > 0.4).any(axis)) for axis in (0, 1))
    if not len(rows):
        return None
    corners = np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1], float)
    return boxes.as_box(corners + np.array([left, top, left, top]))


def _rounded(points: Floats) -> Floats:
    """Chaikin's corner cutting, which keeps the two ends."""
    for _ in range(3):
        step = np.diff(points, axis=0) / 4
        cuts = np.stack([points[:-1] + step, points[1:] - step], axis=1).reshape(-1, 2)
        points = np.concatenate([points[:1], cuts, points[-1:]])
    return points


class Film:
    """`pose` takes millimetres in the jaws to pixels."""

    def __init__(self, rng: Generator, pose: Warp) -> None:
        self.rng, self.pose, self.size = rng, pose, pose.target
        self.scale = float(np.sqrt(abs(np.linalg.det(pose.matrix))))
        """Pixels per millimetre."""
        self.coarse_size = self.size[0] // 2, self.size[1] // 2
        self._wobble = self._noise(1.3)
        self._teeth, self._metal, self._space, self._lamina = np.zeros(
            (4, *self.size[::-1]), np.float32
        )

    def _noise(self, across: float, down: float | None = None) -> Field:
        """Smooth noise with blotches of so many millimetres."""
        return clouds(self.rng, self.size, across * self.scale, (down or across) * self.scale)

    def mottle(self, across: float, down: float) -> Field:
        """Such noise at `coarse_size`."""
        return clouds(self.rng, self.coarse_size, across * self.scale / 2, down * self.scale / 2)

    def shape(self, outlines: Sequence[ArrayLike], blur: float, line: float = 0) -> Field:
        """Smooth outlines at `coarse_size`, filled, or traced with a `line` of this width."""
        mask = PIL.Image.new("L", self.coarse_size)
        pen = ImageDraw.Draw(mask)
        for outline in outlines:
            path = (self.pose.points(_rounded(np.asarray(outline, float))) / 2).ravel().tolist()
            if line:
                pen.line(path, 255, max(1, round(line * self.scale / 2)), "curve")
            else:
                pen.polygon(path, 255)
        blurred = mask.filter(ImageFilter.GaussianBlur(blur * self.scale / 2))
        return np.asarray(blurred, np.float32) / np.float32(255)

    def add(self, tooth: Tooth, *, decay: float) -> Extents:
        """Cast a tooth's shadow. A lesion takes away the share `decay` of it."""
        to_film = Warp(self.pose.matrix @ tooth.frame, self.size, self.size)
        half, length = tooth.form.width / 2 + 1.5, tooth.form.crown + tooth.form.root + 2
        bounds = [(u, v) for u in (-half, half + 1) for v in (-1, length)]
        hull = np.array(boxes.hull(to_film.points(np.array(bounds))))
        left, top, right, bottom = boxes.clip(hull, (0, 0, *self.size)).astype(int).tolist()
        if tooth.missing or left == right or top == bottom:
            return Extents()
        patch = np.s_[top:bottom, left:right]
        y, x = (axis.astype(np.float32) + 0.5 for axis in np.ogrid[patch])
        u, v = (a * x + b * y + c for a, b, c in to_film.inverse().matrix[:2].tolist())
        shadow = ToothShadow(self.rng, tooth, u, v, self._wobble[patch])

        tissue, lesion, filling = shadow.tissue(), np.zeros_like(u), np.zeros_like(u)
        if tooth.filling:
            filling = shadow.filling()
            self._metal[patch] += filling * self.rng.uniform(0.7, 1.5)
        if tooth.filling == "crown":
            self._metal[patch] += 0.3 * shadow.root_filling()
        if tooth.lesion:
            lesion = shadow.lesion() * (1 - filling)
        self._teeth[patch] += tissue * (1 - decay * lesion)
        for layer, part in zip((self._space, self._lamina), shadow.socket(), strict=True):
            np.maximum(layer[patch], part, out=layer[patch])
        body = ramp(shadow.depth, 0.15)
        return Extents(*(_extent(cover, left, top) for cover in (body, lesion, filling)))

    def attenuation(self, backdrop: Field, bone: Field, *, teeth: float) -> Field:
        """Everything summed. `bone` is the spongy bone that holds the teeth; both are coarse."""
        struts = ramp(0.35 - np.abs(self._noise(1.3, 0.9)), 0.7)
        trabeculae = 1.8 * (struts - 0.3) + 0.45 * self._noise(0.5)
        sockets = 0.3 * self._lamina - 0.4 * self._space
        displaced = 1 - 0.75 * np.minimum(self._teeth * 1.6, 1)
        spongy = resized(bone, self.size) * (displaced * (1 + 0.16 * trabeculae) + sockets)
        return np.asarray(resized(backdrop, self.size) + spongy + teeth * self._teeth + self._metal)

    def developed(self, attenuation: Field, *, blur: float, grain: float, sided: bool) -> Image:
        """The picture with the notice burnt in, and with R and L if it is `sided`."""
        exposure = np.maximum(attenuation, 0) * self.rng.uniform(0.92, 1.15)
        sharp = PIL.Image.fromarray(as_bytes(np.tanh(exposure) ** self.rng.uniform(0.92, 1.12)))
        soft = np.asarray(sharp.filter(ImageFilter.GaussianBlur(blur * self.scale)), np.float32)
        grainy = soft / 255 + grain * clouds(self.rng, self.size, 1.5)
        picture = PIL.Image.fromarray(as_bytes(grainy))
        (width, height), pen = self.size, ImageDraw.Draw(picture)
        small, large = (ImageFont.load_default(height // share) for share in (36, 14))
        corner = height / 40, height * 0.98
        pen.text(corner, NOTICE, 255, small, "ls", stroke_width=1, stroke_fill=0)
        if sided:
            pen.text((width * 0.015, height * 0.87), "R", 255, large, "ls")
            pen.text((width * 0.985, height * 0.87), "L", 255, large, "rs")
        return Image(np.array(picture), self.size)

    def findings(
        self, marked: Sequence[tuple[str, Box]], classes: tuple[str, ...], margin: float
    ) -> Findings:
        """Boxes as loose as a person's: each side moves out by about `margin` millimetres."""
        tight = np.array([box for _, box in marked], float).reshape(-1, 4)
        outwards = self.rng.uniform(0.5, 1.5, tight.shape) * np.array([-1, -1, 1, 1])
        loose = boxes.clip((tight + outwards * margin * self.scale).round(), (0, 0, *self.size))
        labels = np.array([classes.index(name) for name, _ in marked], np.int64)
        return Findings(loose, labels, classes, self.size)
