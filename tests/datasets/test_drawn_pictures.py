from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from cariesight.core import boxes
from cariesight.datasets.drawn import film
from cariesight.datasets.drawn.bitewing import draw_bitewing
from cariesight.datasets.drawn.clutter import draw_non_dental
from cariesight.datasets.drawn.panoramic import draw_panoramic
from cariesight.datasets.drawn.tooth import ToothShadow


@pytest.fixture(scope="module")
def bitewings():
    return [draw_bitewing(seed, left=seed % 2 == 0) for seed in range(30)]


@pytest.fixture(scope="module")
def panoramics():
    return [draw_panoramic(seed) for seed in range(3)]


def inside(pixels, box):
    x0, y0, x1, y1 = box.astype(int)
    return pixels[y0:y1, x0:x1]


def test_a_seed_fixes_the_picture_and_its_labels(panoramics, bitewings):
    for drawn, again in ((panoramics, draw_panoramic(0)), (bitewings, draw_bitewing(0))):
        assert np.array_equal(drawn[0].image.pixels, again.image.pixels)
        assert np.array_equal(drawn[0].findings.boxes, again.findings.boxes)
        assert not np.array_equal(drawn[1].image.pixels, again.image.pixels)


def test_clutter_is_seeded_varied_and_never_blank():
    images = [draw_non_dental(seed) for seed in range(40)]
    assert {image.is_grey for image in images} == {True, False}
    assert len({image.size for image in images}) > 30
    for seed, image in enumerate(images):
        assert image.pixels.dtype == np.uint8
        assert image.pixels.shape[1::-1] == image.size
        assert np.ptp(image.pixels) > 10
        assert np.array_equal(image.pixels, draw_non_dental(seed).pixels)


def test_a_panoramic_has_lesions_and_restorations_among_its_teeth(panoramics):
    for drawn in panoramics:
        assert drawn.image.pixels.shape == (1000, 2000)
        assert drawn.image.pixels.dtype == np.uint8
        counts = Counter(drawn.findings.names)
        assert 2 <= counts["caries"] <= 4
        assert counts["restoration"] >= 2
        centres = boxes.centres(drawn.findings.boxes)
        assert ((centres > drawn.region[:2]) & (centres < drawn.region[2:])).all()
        assert 1000 < drawn.region[2] - drawn.region[0] < 1500


def test_restorations_are_the_brightest_things_among_the_teeth(panoramics):
    for drawn in panoramics:
        rest = drawn.image.pixels.copy()
        peaks = []
        for box in drawn.findings.boxes[drawn.findings.labels == 1]:
            peaks.append(np.percentile(inside(drawn.image.pixels, box), 90))
            inside(rest, box)[:] = 0
        assert min(peaks) > np.percentile(inside(rest, np.array(drawn.region)), 99.5)


@pytest.mark.parametrize(
    ("draw", "seed"), [(draw_panoramic, 1), *((draw_bitewing, seed) for seed in (1, 2, 5))]
)
def test_lesions_darken_their_boxes_and_nothing_else(draw, seed, monkeypatch):
    decayed = draw(seed)
    lesion = ToothShadow.lesion
    monkeypatch.setattr(ToothShadow, "lesion", lambda shadow: lesion(shadow) * 0)
    # Labels come last from the random stream, so the sound twin has the same grain.
    loss = draw(seed).image.pixels.astype(int) - decayed.image.pixels
    lesions = decayed.findings.boxes[np.array(decayed.findings.names) != "restoration"]
    assert len(lesions)
    for box in lesions:
        assert np.percentile(inside(loss, box), 90) > 20
    for box in lesions:
        inside(loss, box)[:] = 0
    assert np.abs(loss).max() < 20


@pytest.mark.parametrize("draw", [draw_panoramic, draw_bitewing])
def test_the_notice_is_burnt_in(draw, monkeypatch):
    marked = draw(0).image.pixels
    assert "SYNTHETIC" in film.NOTICE
    monkeypatch.setattr(film, "NOTICE", "")
    assert (marked[marked != draw(0).image.pixels] > 200).sum() > 100


def test_bitewings_show_every_class_and_some_are_healthy(bitewings):
    counts = Counter(name for drawn in bitewings for name in drawn.findings.names)
    assert min(counts[name] for name in ("enamel", "dentine", "secondary")) >= 15
    assert 1 <= sum(len(drawn.findings) == 0 for drawn in bitewings) <= 10


def test_dentine_lesions_are_larger_than_enamel_lesions(bitewings):
    areas = np.concatenate([boxes.areas(drawn.findings.boxes) for drawn in bitewings])
    labels = np.concatenate([drawn.findings.labels for drawn in bitewings])
    assert np.percentile(areas[labels == 0], 90) < np.percentile(areas[labels == 1], 10)


def test_no_two_bitewings_look_like_copies(bitewings):
    edges = [np.diff(drawn.image.pixels[::8, ::8].astype(float)).ravel() for drawn in bitewings]
    assert max(np.corrcoef(a, b)[0, 1] for a, b in combinations(edges, 2)) < 0.5
