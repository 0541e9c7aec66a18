from dataclasses import replace

import numpy as np
import pytest

from cariesight.core import boxes
from cariesight.core.case import Case
from cariesight.core.findings import Findings
from cariesight.core.image import Image
from cariesight.datasets.drawn.bitewing import CLASSES, DrawnBitewing
from cariesight.datasets.drawn.readers import Reader

SIZE = (640, 448)
BOXES = np.array([[100, 100, 140, 140], [300, 100, 340, 140], [500, 100, 540, 140]], float)
SOUND_CONTACTS = [(x, 300) for x in range(50, 600, 60)]
BITEWING = DrawnBitewing(
    Image(np.zeros(SIZE[::-1], np.uint8), SIZE),
    Findings(BOXES, np.arange(3), CLASSES, SIZE),
    np.array([(120, 120), *SOUND_CONTACTS], float),
)
TRIALS = 1000


def readings(bitewing=BITEWING, **habits):
    rng, reader = np.random.default_rng(0), Reader("r", **habits)
    return [reader.marks(bitewing, rng) for _ in range(TRIALS)]


def test_a_flawless_reader_marks_the_truth():
    marks = Reader("r").marks(BITEWING, np.random.default_rng(0))
    assert np.array_equal(marks.boxes, BOXES)
    assert marks.names == list(CLASSES)


def test_enamel_lesions_are_missed_most():
    found = np.bincount(np.concatenate([marks.labels for marks in readings(sensitivity=0.7)]))
    assert found / TRIALS == pytest.approx([0.49, 0.7, 0.7], abs=0.05)


def test_false_marks_fall_on_sound_contacts():
    marks = np.concatenate([marks.boxes for marks in readings(sensitivity=0, false_marks=1.5)])
    assert len(marks) / TRIALS == pytest.approx(1.5, abs=0.15)
    assert set(map(tuple, boxes.centres(marks).tolist())) == set(SOUND_CONTACTS)


def test_a_healthy_image_draws_false_marks_too():
    healthy = replace(BITEWING, findings=Findings.empty(CLASSES, SIZE))
    counts = [len(marks) for marks in readings(healthy, false_marks=0.5)]
    assert np.mean(counts) == pytest.approx(0.5, abs=0.1)


def test_boxes_scatter_about_the_lesion_at_the_readers_own_size():
    marks = np.array([marks.boxes for marks in readings(jitter=0.1, size_bias=1.25)])
    offsets = boxes.centres(marks) - boxes.centres(BOXES)
    assert offsets.mean() == pytest.approx(0, abs=0.3)
    assert offsets.std() == pytest.approx(4, abs=0.3)
    assert np.median(boxes.sides(marks)) == pytest.approx(50, abs=1)


def test_grades_are_confused_with_their_neighbours():
    labels = np.array([marks.labels for marks in readings(confusion=0.2)])
    assert (labels != np.arange(3)).mean() == pytest.approx(0.2, abs=0.03)
    assert [set(column) for column in labels.T.tolist()] == [{0, 1}, {0, 1}, {1, 2}]


@pytest.mark.parametrize(
    ("habits", "read_by", "rejected_by"),
    [({}, {"r"}, set()), ({"skips": 1}, set(), set()), ({"rejects": 1}, set(), {"r"})],
)
def test_reading_skipping_and_rejecting_stay_apart(habits, read_by, rejected_by):
    case = Case("a.jpg", {"consensus": BITEWING.findings})
    read = Reader("r", **habits).read(case, BITEWING, np.random.default_rng(0))
    assert (set(read.readings), read.rejected_by) == (read_by, rejected_by)
