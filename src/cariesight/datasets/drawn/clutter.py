"""Pictures that a locator must never take for dental ones."""

import string

import numpy as np
import PIL.Image
from numpy.random import Generator
from PIL import ImageDraw, ImageFont
from scipy import ndimage

from cariesight.core.image import Image
from cariesight.datasets.drawn.texture import Field, as_bytes, clouds


class _Sheet:
    """Coordinates from -1 to 1 over a picture, and shapes in them."""

    def __init__(self, rng: Generator) -> None:
        width = int(rng.integers(320, 512))
        height = int(width * rng.choice([0.5, 0.56, 0.7, 0.75, 1, 1]))
        self.size = (height, width) if rng.random() < 0.2 else (width, height)
        self.x, self.y = np.meshgrid(*(np.linspace(-1, 1, n, dtype=np.float32) for n in self.size))
        self.rng = rng

    def clouds(self, grain: float) -> Field:
        return clouds(self.rng, self.size, grain)

    def ripple(self, strength: float) -> None:
        """Bend the coordinates, so that the shapes that follow look grown, not constructed."""
        self.x = self.x + strength * self.clouds(70)
        self.y = self.y + strength * self.clouds(70)

    def oval(self, x: float, y: float, across: float, down: float, edge: float = 0.05) -> Field:
        radius = np.hypot((self.x - x) / across, (self.y - y) / down)
        return np.asarray(np.clip((1 - radius) / edge, 0, 1))

    def colour(self, low: int = 0, high: int = 256) -> tuple[int, ...]:
        return tuple(self.rng.integers(low, high, 3).tolist())

    def paper(self) -> tuple[PIL.Image.Image, ImageDraw.ImageDraw, tuple[int, ...]]:
        """A light or dark page, a pen on it and an ink that shows."""
        light, dark = self.colour(225, 256), self.colour(0, 40)
        ground, ink = (light, dark) if self.rng.random() < 0.55 else (dark, light)
        page = PIL.Image.new("RGB", self.size, ground)
        return page, ImageDraw.Draw(page), ink

    def words(self, letters: int) -> str:
        return "".join(self.rng.choice(list(string.ascii_lowercase + "AEHMT0123.     "), letters))


def _brightness(page: PIL.Image.Image) -> Field:
    return np.asarray(np.asarray(page) / 255)


def _text(sheet: _Sheet) -> Field:
    rng, (width, height), (page, pen, ink) = sheet.rng, sheet.size, sheet.paper()
    for _ in range(rng.choice([0, 0, 3, 8])):  # A screenshot's bars and panels.
        corners = np.sort(rng.uniform(-0.2, 1.2, (2, 2)), axis=0) * sheet.size
        pen.rectangle(corners.ravel().tolist(), sheet.colour(), ink)
    points, margin = int(rng.choice([7, 9, 12, 16, 28, 48])), int(rng.integers(5, 60))
    font = ImageFont.load_default(points)
    for top in range(margin, height - margin, int(points * rng.uniform(1.3, 2.2))):
        letters = int(rng.uniform(0.9, 1.9) * (width - 2 * margin) / points)
        pen.text((margin, top), sheet.words(letters * (rng.random() < 0.88)), ink, font)
    return _brightness(page)


def _chart(sheet: _Sheet) -> Field:
    rng, (width, height), (page, pen, ink) = sheet.rng, sheet.size, sheet.paper()
    xs, floor, style = np.linspace(50, width - 25, rng.integers(5, 30)), height - 30, rng.random()
    for top in range(20, floor, 35):
        pen.line([35, top, rng.choice([40, width - 10]), top], (128, 128, 128))
        pen.text((8, top - 5), str(floor - top), ink)
    pen.line([35, 10, 35, floor, width - 10, floor], ink, 2)
    for _ in range(1 if style < 0.4 else rng.integers(1, 5)):
        colour, half = sheet.colour() if rng.random() < 0.7 else ink, (xs[1] - xs[0]) * 0.38
        points = list(zip(xs, np.sort(rng.uniform(20, floor, (len(xs), 2)))[:, 0], strict=True))
        for x, y in points:
            if style < 0.4:
                pen.rectangle([x - half, y, x + half, floor], colour)
            else:
                pen.circle((x, y), 3, colour)
        if style > 0.65:
            pen.line(points, colour, 2)
    return _brightness(page)


def _slice(sheet: _Sheet) -> Field:
    """An axial CT or MR slice, of a head or a trunk."""
    rng = sheet.rng
    sheet.ripple(0.015)
    across, down = rng.uniform(0.6, 0.92, 2)
    inside = sheet.oval(0, 0, across * 0.9, down * 0.9)
    wall = (sheet.oval(0, 0, across, down) - inside) * rng.uniform(0.35, 1)
    tissue = rng.uniform(0.25, 0.5) + rng.uniform(0, 0.2) * np.abs(sheet.clouds(rng.uniform(6, 25)))
    for _ in range(rng.integers(1, 6)):
        x, y, *radii = *rng.uniform([0, -0.4], [0.4, 0.4]), *rng.uniform(0.05, 0.4, 2)
        organ = np.maximum(sheet.oval(x, y, *radii), sheet.oval(-x, y, *radii))
        tissue += organ * (rng.choice([0.03, 0.3, 0.6, 0.9]) - tissue)
    return wall + inside * (tissue + 0.03 * sheet.clouds(1.5))


def _chest(sheet: _Sheet) -> Field:
    rng = sheet.rng
    sheet.ripple(0.012)
    side, arch = np.abs(sheet.x), rng.uniform(0.5, 1.2)
    lungs = sum(sheet.oval(x, -0.1, 0.32, rng.uniform(0.6, 0.8), 0.25) for x in (-0.4, 0.4))
    lungs = lungs * (1 - sheet.oval(0.15, 0.35, 0.35, 0.35, 0.2))
    ribs = np.sin(rng.uniform(24, 36) * (sheet.y - arch * (side - 0.25) ** 2)).clip(0, 0.6)
    spine = (side < 0.09) * (0.13 + 0.05 * np.sin(45 * sheet.y).clip(-1, 0))
    body = 0.62 + spine + ribs * (0.05 + 0.25 * lungs) + lungs * (0.04 * sheet.clouds(6) - 0.48)
    return np.asarray(body * sheet.oval(0, 0.3, 0.98, 1.7, 0.2) + 0.015 * sheet.clouds(1.5))


def _limb(sheet: _Sheet) -> Field:
    """Long bones with joints: one or two make a limb, five a hand."""
    rng = sheet.rng
    sheet.ripple(0.01)
    count, turn = int(rng.choice([1, 2, 2, 5])), rng.choice([0, np.pi / 2]) + rng.normal(0, 0.25)
    along = sheet.y * np.cos(turn) + sheet.x * np.sin(turn)
    aside = sheet.x * np.cos(turn) - sheet.y * np.sin(turn)
    radius, picture = rng.uniform(0.13, 0.22) / count**0.7, 0.04 + 0.012 * sheet.clouds(1.5)
    for place in np.arange(count) - (count - 1) / 2:
        joint = np.abs(np.sin((along + rng.normal(0, 0.05) + 0.2) * (0.6 + 0.7 * count)))
        offset = (aside - place * radius * (4 - (count > 2) * 1.5 * along)) / radius
        bone = np.abs(offset) / (1 + 0.7 * (1 - joint) ** 3)
        picture += 0.22 * np.sqrt(np.clip(1 - (offset / (2.2 if count > 2 else 3.5)) ** 2, 0, 1))
        picture += (bone < 1) * (joint > 0.04) * (0.3 + 0.2 * bone**2 + 0.03 * sheet.clouds(3))
    return picture


def _ultrasound(sheet: _Sheet) -> Field:
    rng, depth = sheet.rng, sheet.y + 1.15
    reach = np.hypot(sheet.x, depth)
    fan = (np.abs(sheet.x) < depth * rng.uniform(0.5, 1)) & (reach > 0.35) & (reach < 2)
    echo = 0.35 + 0.14 * sheet.clouds(45) + 0.1 * np.sin(reach * 14 + sheet.clouds(60))
    cyst = sheet.oval(rng.uniform(-0.3, 0.3), rng.uniform(-0.3, 0.3), 0.3, 0.2, 0.3)
    return np.asarray(fan * echo * (1 - cyst) * (1 + 0.4 * clouds(rng, sheet.size, 5, 1.5)))


def _noise(sheet: _Sheet) -> Field:
    rng, grain = sheet.rng, sheet.rng.choice([1, 1, 2, 5, 15, 50])
    planes = [sheet.clouds(grain) + rng.random() * sheet.clouds(grain * 4) for _ in range(3)]
    noise = np.dstack(planes) if rng.random() < 0.35 else planes[0]
    if rng.random() < 0.2:
        return (noise > rng.uniform(0, 2)).astype(float)
    return np.asarray(rng.uniform(0.1, 0.8) + rng.uniform(0.02, 0.3) * noise)


def _waves(sheet: _Sheet) -> Field:
    """Gradients, stripes, rings and chequers."""
    rng, (a, b) = sheet.rng, sheet.rng.choice([0, 1, sheet.rng.normal()], 2, replace=False)
    phase = np.hypot(sheet.x, sheet.y) if rng.random() < 0.2 else a * sheet.x + b * sheet.y
    pitch = rng.choice([0.7, 1.5, 8, 20, 45])
    wave = np.sin(pitch * phase) * (np.sin(pitch * sheet.y) if rng.random() < 0.25 else 1)
    blend = np.clip(0.5 + wave * rng.choice([0.5, 10]), 0, 1)[..., None]
    return np.asarray((blend * sheet.colour(110) + (1 - blend) * sheet.colour(0, 110)) / 255)


def _keys(sheet: _Sheet) -> Field:
    """Rows of bright things on a dark ground: the crudest likeness of teeth."""
    rng, (width, height) = sheet.rng, sheet.size
    page = PIL.Image.new("RGB", sheet.size, sheet.colour(0, 50))
    pen, rows, columns = ImageDraw.Draw(page), rng.choice([1, 2, 2, 3, 5]), rng.integers(4, 18)
    step = np.array([width / (columns + 1), height * rng.uniform(0.4, 0.9) / rows])
    half, rounding, bow = step * rng.uniform(0.25, 0.47, 2), rng.random(), rng.choice([0, 0, 0.4])
    for cell in np.ndindex(columns, rows):
        x, y = (cell - np.array([columns - 1, rows - 1]) / 2) * step
        centre = np.array([width / 2 + x, height / 2 + y - bow * x**2 / width])
        box, fill = [*centre - half, *centre + half], (int(rng.integers(170, 256)),) * 3
        if rounding > 0.6:
            pen.ellipse(box, fill)
        else:
            pen.rounded_rectangle(np.round(box).tolist(), int(rounding * half.min()), fill)
    return _brightness(page)


_SUBJECTS = (_text, _chart, _slice, _chest, _limb, _ultrasound, _noise, _waves, _keys, _text)


def draw_non_dental(seed: int) -> Image:
    """A grey or colour picture up to 512 pixels long. Consecutive seeds go through the subjects."""
    rng = np.random.default_rng(seed)
    sheet = _Sheet(rng)
    picture = _SUBJECTS[seed % len(_SUBJECTS)](sheet)
    if picture.ndim == 3 and rng.random() < 0.5:
        picture = picture.mean(axis=2)
    picture = ndimage.gaussian_filter(picture, rng.choice([0, 0.5, 1]), axes=(0, 1))
    return Image(as_bytes(picture), sheet.size)
