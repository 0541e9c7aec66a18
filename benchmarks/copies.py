"""How many changed copies are found among real lookalikes, and which real images are joined.

python -m benchmarks.copies FOLDER...

For each folder, 20 evenly spaced images are copied once for each change. The copies of one change
are then searched for among all the folder's images.
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from cariesight.datasets.copies import sharing
from cariesight.datasets.likeness import SIDE, alike, thumbnail
from cariesight.imaging.discovery import find_images
from cariesight.imaging.reading import read_image

TRIALS = 20
RANDOM = np.random.default_rng(0)


def recropped(picture):
    cuts = RANDOM.uniform(0, 0.12, 4) * np.tile(picture.size, 2)
    return ImageOps.crop(picture, tuple(cuts.astype(int).tolist()))


def with_text(picture):
    picture = picture.copy()
    ImageDraw.Draw(picture).text((10, 10), "Name 2020", "white", font_size=picture.height // 14)
    return picture


CHANGES = {
    "squeezed to 224 px": lambda picture: picture.resize((224, 224)),
    "mirrored": ImageOps.mirror,
    "40% brighter": lambda picture: ImageEnhance.Brightness(picture).enhance(1.4),
    "up to 12% cut from each side": recropped,
    "text burnt in": with_text,
    "border added": lambda picture: ImageOps.expand(picture, picture.height // 16),
}


def small(source):
    return thumbnail(read_image(source, min_side=3 * SIDE))


def as_jpeg(picture):
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=60)
    return buffer.getvalue()


def measure(folder):
    paths = list(find_images([folder]))
    originals = [small(path) for path in paths]
    print(f"{folder}: {len(paths)} images")
    for group in sharing(alike(originals)):
        print("  joined:", *(paths[index].name for index in group))
    chosen = np.linspace(0, len(paths) - 1, TRIALS).astype(int)
    pictures = [Image.open(paths[index]).convert("RGB") for index in chosen]
    for name, change in CHANGES.items():
        groups = np.array(alike(originals + [small(as_jpeg(change(each))) for each in pictures]))
        print(f"  {name}: {(groups[chosen] == groups[-TRIALS:]).sum()} of {TRIALS} found")


if __name__ == "__main__":
    for name in sys.argv[1:] or sys.exit(__doc__):
        measure(Path(name))
