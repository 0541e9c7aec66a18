import numpy as np
import PIL.Image
import PIL.ImageDraw
import pytest
import torch

from cariesight.core.card import Preparation
from cariesight.core.case import Case
from cariesight.core.findings import Findings
from cariesight.imaging.prepare import Scene, prepare, view_of
from cariesight.training.masks import mask_of
from cariesight.training.recipe import load_recipe
from cariesight.training.region import cropped
from cariesight.training.sampling import Batches
from cariesight.training.store import store_views
from cariesight.training.survey import Example, open_case

STILL = {"zoom": 1, "stretch": 1, "degrees": 0, "flip_across": 0, "flip_down": 0}
PLAIN = {"gamma": 1, "contrast": 1, "sharpness": 0, "noise": 0}
TRIANGLE = np.array([[300.0, 60], [390, 60], [300, 140]])


def example(folder, size=(500, 300), polygon=TRIANGLE, classes=("caries",), region=None):
    """A dark shape on a light ground."""
    path = folder / f"{size}.png"
    picture = PIL.Image.new("L", size, 200)
    PIL.ImageDraw.Draw(picture).polygon(polygon.ravel().tolist(), fill=20)
    picture.save(path)
    box = np.r_[polygon.min(axis=0), polygon.max(axis=0)][None]
    truth = Findings(box, np.array([0]), classes, outlines=((polygon,),))
    scene = Scene((0, 0, *size), region or (0, 0, *size))
    return Example(Case(path.name, {"truth": truth}, path), scene, None, True)


def batches(examples, channels=1, part=slice(None), **settings):
    recipe = load_recipe("default").changed(settings)
    file = examples[0].case.path.with_name("store")
    preparation = Preparation(channels=channels, span=256, multiple=16)
    return Batches(store_views(examples, preparation, file, outlines=recipe.masks), recipe, part)


@pytest.mark.parametrize("channels", [1, 3])
def test_boxes_follow_their_pixels_through_augmentation(tmp_path, channels):
    square = np.array([[330.0, 60], [390, 60], [390, 100], [330, 100]])
    examples = [example(tmp_path, polygon=square, region=(100, 0, 500, 250))]
    drawn = batches(examples, channels, patch=96, on_object=1, on_site=0, batch=32)

    batch = drawn[0]
    assert batch.images.shape == (32, channels, 96, 96)
    assert batch.masks is None
    for image, (box,) in zip(batch.images, batch.boxes, strict=True):
        x0, y0, x1, y1 = box.round().int().tolist()
        assert (image[:, y0:y1, x0:x1] < -2).float().mean() > 0.8
    assert batch.images.equal(drawn[0].images)
    assert not batch.images.equal(drawn[1].images)


@pytest.mark.parametrize(("patch", "mosaic"), [(96, 0), ("whole", 0), (192, 1), ("whole", 1)])
def test_masks_follow_their_pixels_through_turns_and_mosaics(tmp_path, patch, mosaic):
    settings = PLAIN | {"on_object": 1, "on_site": 0, "degrees": 40, "masks": True}
    batch = batches([example(tmp_path)], patch=patch, mosaic=mosaic, **settings)[0]
    learnt = (batch.labels >= 0) & ~batch.ignored
    assert learnt.sum(1).max() == (4 if mosaic else 1)
    agreement, reach = [], []
    for row, column in learnt.nonzero().tolist():
        image, mask = batch.images[row, 0].numpy(), batch.masks[row, column].numpy()
        box = batch.boxes[row, column].tolist()
        dark = np.asarray(PIL.Image.fromarray(image).resize(mask.shape, box=box)) < -3
        agreement.append((dark == mask).mean())
        reach.append(min(mask.any(axis=0).mean(), mask.any(axis=1).mean()))
    assert np.median(agreement) > 0.95
    assert np.median(reach) > 0.9  # The box is the turned outline's own.


def test_a_mask_is_cut_with_its_box():
    left_half = (np.array([[0.0, 0], [50, 0], [50, 10], [0, 10]]),)
    mask = mask_of(left_half, np.array([25.0, 0, 125, 10]))
    assert mask[:, :14].all()
    assert not mask[:, 14:].any()
    assert not mask_of((), np.array([0.0, 0, 1, 1])).any()


def test_a_mosaic_ignores_what_a_quarter_barely_shows(tmp_path):
    batch = batches([example(tmp_path)], patch=64, mosaic=1, on_object=1, **STILL)[0]
    present = batch.labels >= 0
    shown = (batch.boxes[..., 2:] - batch.boxes[..., :2]).prod(-1) / (90 * 80 * 0.512 * 160 / 300)
    assert batch.ignored[present].equal(shown[present] < 0.5)
    assert 0 < batch.ignored.sum() < present.sum()


def test_whole_views_of_any_shape_come_once_an_epoch_and_are_padded(tmp_path):
    examples = [example(tmp_path, size) for size in ((500, 250), (400, 800), (400, 400))]
    drawn = batches(examples, patch="whole", batch=3, **STILL, **PLAIN)
    for batch in (drawn[0], drawn[1]):
        assert batch.images.shape == (3, 1, 256, 256)
        filled = batch.images[:, 0] != 0
        sizes = sorted((int(one.any(0).sum()), int(one.any(1).sum())) for one in filled)
        assert sizes == [(128, 256), (256, 128), (256, 256)]


def test_a_plain_whole_view_is_what_the_runtime_prepares(tmp_path):
    one = example(tmp_path)
    noise = np.random.default_rng(0).integers(0, 60, (6, 10), np.uint8) + np.uint8(90)
    noise[0, 0] = 255
    PIL.Image.fromarray(noise).resize((500, 300)).save(one.case.path)
    preparation, image = Preparation(channels=1, span=256, clahe=8), open_case(one.case)
    recipe = load_recipe("default").changed({"patch": "whole", **STILL, **PLAIN})
    learnt = Batches(store_views([one], preparation, tmp_path / "store"), recipe)[0].images[0]
    view = view_of(image, one.scene, preparation)
    errors = [np.abs(learnt.numpy() - prepare(image, view, 1, clip)).mean() for clip in (8, None)]
    assert errors[0] < 0.05 < errors[1]


def test_brightness_can_part_from_contrast(tmp_path):
    def spread(**settings):
        drawn = batches([example(tmp_path)], patch="whole", **STILL | PLAIN | settings)
        return drawn[0].images.mean((1, 2, 3)).std()

    assert spread(contrast=1.5, brightness=0) < 0.01
    assert min(spread(contrast=1.5), spread(brightness=0.5)) > 0.1


@pytest.mark.parametrize(
    ("classes", "label", "ignored"), [(("11", "21"), 1, False), (("11", "12"), 0, True)]
)
def test_a_flipped_tooth_is_its_twin_or_else_ignored(tmp_path, classes, label, ignored):
    settings = STILL | {"flip_across": 1, "patch": "whole", "batch": 2}
    batch = batches([example(tmp_path, classes=classes)], **settings)[0]
    assert (batch.labels[0].tolist(), batch.ignored[0].tolist()) == ([label], [ignored])


@pytest.mark.parametrize("patch", [96, "whole"])
def test_a_batch_is_the_same_however_it_is_divided(tmp_path, patch):
    examples = [example(tmp_path, size) for size in ((500, 250), (400, 800))]
    whole, half = (
        batches(examples, part=part, patch=patch, mosaic=0.5, batch=4)[3]
        for part in (slice(None), slice(2, 4))
    )
    torch.testing.assert_close(half.images, whole.images[2:])


def test_objects_outside_the_crop_are_not_learnt_on_blank_pixels(tmp_path):
    outside = example(tmp_path, region=(0, 0, 250, 300))
    batch = batches([cropped(outside, Preparation(channels=1, span=256))], patch=96)[0]
    assert (batch.labels < 0).all()
    assert len(outside.case.findings) == 1
