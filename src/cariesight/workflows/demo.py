"""Try the product without a radiograph."""

import os

import PIL.Image

from cariesight.core.files import replacing
from cariesight.core.result import Result
from cariesight.core.teeth import Notation
from cariesight.datasets.drawn.panoramic import draw_panoramic
from cariesight.workflows.batches import writable_folder
from cariesight.workflows.detect import detect_all


def demo(
    out: str | os.PathLike[str] = "cariesight-demo", *, seed: int = 0, notation: Notation = "fdi"
) -> Result:
    """Draw a synthetic panoramic radiograph into `out`, and analyse it like any other file."""
    sample = writable_folder(out) / "synthetic-panoramic.png"
    with replacing(sample) as draft:
        PIL.Image.fromarray(draw_panoramic(seed).image.pixels).save(draft, compress_level=1)
    (result,) = detect_all(sample, out=out, notation=notation)
    return result
