import numpy as np
import PIL.Image
import pytest

from cariesight.core.card import Preparation
from cariesight.core.case import Case
from cariesight.core.findings import Findings
from cariesight.imaging.prepare import Scene
from cariesight.training.recipe import load_recipe
from cariesight.training.sampling import PatchBatches
from cariesight.training.store import store_views
from cariesight.training.survey import Example


@pytest.mark.parametrize("channels", [1, 3])
def test_boxes_follow_their_pixels_through_augmentation(tmp_path, channels):
    pixels = np.full((300, 500), 200, np.uint8)
    pixels[60:100, 330:390] = 20
    PIL.Image.fromarray(pixels).save(tmp_path / "a.png")
    truth = Findings(np.array([[330.0, 60, 390, 100]]), np.array([0]), ("caries",))
    scene = Scene((0, 0, 500, 300), (100, 0, 500, 250))
    example = Example(Case("a.png", {"truth": truth}, tmp_path / "a.png"), scene, None, True)
    views = store_views([example], Preparation(channels=channels, span=256), tmp_path / "store")
    recipe = load_recipe("default").changed(
        {"patch": 96, "on_object": 1, "on_site": 0, "batch": 32}
    )
    batches = PatchBatches(views, recipe)

    batch = batches[0]
    assert batch.images.shape == (32, channels, 96, 96)
    for image, (box,) in zip(batch.images, batch.boxes, strict=True):
        x0, y0, x1, y1 = box.round().int().tolist()
        assert (image[:, y0:y1, x0:x1] < -2).float().mean() > 0.8
    assert batch.images.equal(batches[0].images)
    assert not batch.images.equal(batches[1].images)
