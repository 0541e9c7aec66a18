from itertools import combinations
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cariesight import InputError, UsageError
from cariesight.core.boxes import iou
from cariesight.core.case import Case, LabelSet
from cariesight.core.findings import Findings
from cariesight.datasets.fusion import fuse_images, fuse_labels
from cariesight.datasets.fusion_settings import FusionSettings
from cariesight.datasets.grouping import Marks, group_by_linkage
from cariesight.datasets.severity import severity_order

CLASSES = ("enamel", "dentine", "secondary")
LESION = (10, 10, 30, 30)
KEEP_ALL = FusionSettings(min_votes=1)
METHODS = ["mixture", "nms"]


def marked(*boxes, names=None, classes=CLASSES, **columns):
    labels = [classes.index(name) for name in names or ["enamel"] * len(boxes)]
    corners = np.array(boxes, float).reshape(-1, 4)
    return Findings(corners, np.array(labels, np.int64), classes, **columns)


def fuse_readings(readings, settings):
    return fuse_images([readings], settings).findings[0]


def panel(*readings):
    return {f"reader {number}": findings for number, findings in enumerate(readings)}


def described(findings):
    return list(zip(findings.boxes.tolist(), findings.names, findings.votes.tolist(), strict=True))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("readers", [1, 4])
def test_a_lone_box_and_identical_boxes_come_back_exactly(method, readers):
    box = [10.1, 20.2, 33.3, 44.7]
    fused = fuse_readings(panel(*[marked(box)] * readers), FusionSettings(method=method))
    assert described(fused) == [(box, "enamel", readers)]


def test_two_shifted_boxes_give_the_hand_worked_edges():
    # With z = 1 the sigmas are 10 and the means 10 and 20. The left edge x solves
    # Phi((x - 10) / 10) + Phi((x - 20) / 10) = 2 Phi(-1) = 0.3173. From a table, x = 3.8 gives
    # 0.2676 + 0.0526 = 0.3202 and x = 3.7 gives 0.2643 + 0.0516 = 0.3159, so x = 3.733.
    readings = panel(marked((0, 5, 20, 25)), marked((10, 5, 30, 25)))
    fused = fuse_readings(readings, FusionSettings(p=0.682689, iou=0.3))
    assert fused.boxes[0] == pytest.approx([3.733, 5, 30 - 3.733, 25], abs=0.003)


@pytest.mark.parametrize("p", [0.3, 0.7, 0.99])
def test_fused_edges_are_the_quantiles_of_the_mixture(p):
    boxes = [(10, 12, 50, 40), (14, 8, 44, 46), (5, 15, 48, 38)]
    (fused,) = fuse_readings(panel(*map(marked, boxes)), FusionSettings(p=p)).boxes
    z = NormalDist().inv_cdf((1 + p) / 2)
    for edge, value in enumerate(fused):
        spans = [box[edge % 2 :: 2] for box in boxes]
        mass = np.mean([NormalDist((a + b) / 2, (b - a) / (2 * z)).cdf(value) for a, b in spans])
        assert mass == pytest.approx((1 - p) / 2 if edge < 2 else (1 + p) / 2, abs=1e-6)


def test_nms_keeps_the_box_that_the_others_support_and_counts_each_reader_once():
    twice = marked((0, 0, 20, 20), (1, 0, 20, 20))
    readings = panel(twice, marked((4, 0, 24, 20)), marked((8, 0, 28, 20)))
    fused = fuse_readings(readings, FusionSettings(method="nms"))
    assert described(fused) == [([4, 0, 24, 20], "enamel", 3)]


def test_a_wide_box_does_not_chain_the_lesions_of_two_touching_teeth():
    left, wide, right = (0, 0, 20, 20), (2, 0, 40, 20), (20, 0, 40, 20)
    fused = fuse_readings(panel(*map(marked, [left, left, wide, right, right])), KEEP_ALL)
    assert fused.votes.tolist() == [2, 3]
    assert fused.boxes[0].tolist() == list(left)


def test_tight_and_loose_boxes_on_one_lesion_meet():
    tight, usual, loose = (12, 12, 28, 28), (7, 7, 33, 33), (0, 0, 40, 40)
    assert iou(np.array(tight), np.array(loose)) < KEEP_ALL.iou
    fused = fuse_readings(panel(*map(marked, [tight, usual, loose])), KEEP_ALL)
    assert fused.votes.tolist() == [3]


@pytest.mark.parametrize(("readers", "needed"), [(1, 1), (2, 1), (3, 2), (6, 3), (7, 4)])
def test_by_default_half_of_the_readers_keep_a_box(readers, needed):
    for votes in (needed - 1, needed):
        readings = panel(*[marked(LESION)] * votes, *[marked()] * (readers - votes))
        assert len(fuse_readings(readings, FusionSettings())) == (votes == needed)


def test_two_overlapping_boxes_of_one_reader_stay_two_lesions():
    both = marked((0, 0, 20, 20), (8, 0, 28, 20))
    assert fuse_readings(panel(both, both), KEEP_ALL).votes.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("votes", "severity", "winner"),
    [
        (["enamel", "enamel", "dentine"], (), "enamel"),
        (["enamel", "dentine"], (), "dentine"),
        (["secondary", "dentine", "enamel"], (), "secondary"),
        (["secondary", "dentine"], ("Enamel", "Secondary", "Dentine"), "dentine"),
    ],
)
@pytest.mark.parametrize("classes", [CLASSES, CLASSES[::-1], ("dentine", "secondary", "enamel")])
def test_the_majority_names_the_class_and_severity_breaks_ties(votes, severity, winner, classes):
    readings = panel(*(marked(LESION, names=[name], classes=classes) for name in votes))
    assert fuse_readings(readings, FusionSettings(severity=severity)).names == [winner]


@pytest.mark.parametrize(
    "order",
    [
        ["No caries", "restoration", "unknown grade", "Enamel caries", "caries", "Deep Caries"],
        ["grade 1", "Grade 2", "grade 10", "secondary"],
        ["E1", "E2", "D1", "D3"],
        ["mild", "moderate", "severe"],
        ["apple", "pear"],
    ],
)
def test_severity_is_read_from_the_names(order):
    assert severity_order(order[::-1]) == severity_order(sorted(order)) == order


def test_a_misspelt_severity_is_refused_but_an_absent_class_is_not():
    with pytest.raises(UsageError, match="dentin, but the classes are"):
        severity_order(CLASSES, ["enamel", "dentin", "secondary"])
    assert severity_order(["a", "b"], ["b", "c", "a"]) == ["b", "a"]


def test_only_readers_who_read_the_image_count_against_a_box():
    found, nothing = {"a": marked(LESION)}, dict.fromkeys("bcdef", marked())
    cases = (
        Case("skipped", found),
        Case("empty", found | nothing),
        Case("rejected", found, rejected_by=frozenset(nothing)),
        Case("all rejected", {}, rejected_by=frozenset(nothing)),
        Case("unread", {}),
    )

    def boxes(**settings):
        fused = fuse_labels(LabelSet(CLASSES, cases), FusionSettings(**settings))
        return {case.name: len(case.findings) for case in fused.cases}

    assert boxes() == {"skipped": 1, "empty": 0}
    assert boxes(keep_rejected=True) == {"skipped": 1, "empty": 0, "rejected": 1}
    assert boxes(min_votes=2) == {"empty": 0}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("classes", [CLASSES, ()])
def test_an_image_where_nobody_found_anything_stays(method, classes):
    readings = panel(Findings.empty(classes, (40, 30)), Findings.empty(classes))
    fused = fuse_readings(readings, FusionSettings(method=method))
    assert (len(fused), fused.size) == (0, (40, 30))


def test_outlines_and_difficult_flags_survive():
    def outlined(x, ignored):
        polygon = np.array([[x, 0], [x + 20, 0], [x, 20]], float)
        return marked((x, 0, x + 20, 20), outlines=((polygon,),), ignored=np.array([ignored]))

    readings = panel(outlined(4, True), outlined(2, True), marked((0, 0, 20, 20)))
    fused = fuse_readings(readings, KEEP_ALL)
    assert fused.outlines[0][0][0].tolist() == [2, 0]
    assert fused.ignored.tolist() == [True]


def test_dissent_counts_lost_verdicts():
    calm = panel(*[marked(LESION)] * 3)
    torn = panel(marked(LESION, (50, 50, 60, 60)), marked(LESION, names=["dentine"]), marked())
    fusion = fuse_images([calm, torn], FusionSettings(min_votes=2))
    assert fusion.dissent.tolist() == [0, 3]
    assert (fusion.marks, fusion.outvoted, fusion.ties) == (6, 1, 1)


def test_a_pile_of_boxes_is_refused():
    with pytest.raises(InputError, match="limit is 1000"):
        fuse_readings(panel(*[marked(*[LESION] * 501)] * 2), KEEP_ALL)


@pytest.mark.parametrize("wrong", [{"p": 1}, {"iou": 0}, {"min_votes": 0}, {"method": "mean"}])
def test_senseless_settings_are_refused(wrong):
    with pytest.raises(UsageError):
        FusionSettings(**wrong)


# A coarse grid, so that overlaps and exact ties are common.
_corner, _side = st.integers(0, 4), st.integers(2, 4)
_mark = st.tuples(_corner, _corner, _side, _side, st.sampled_from(CLASSES))
_image = st.lists(st.lists(_mark, max_size=4, unique_by=lambda m: m[:4]), min_size=1, max_size=5)


def drawn(image, classes=CLASSES):
    return panel(
        *(
            marked(
                *[(x, y, x + w, y + h) for x, y, w, h, _ in marks],
                names=[mark[4] for mark in marks],
                classes=classes,
            )
            for marks in image
        )
    )


@given(_image, st.sampled_from(METHODS), st.randoms())
def test_the_order_of_readers_boxes_and_classes_decides_nothing(image, method, random):
    settings = FusionSettings(method=method, min_votes=1)
    shuffled = [random.sample(marks, len(marks)) for marks in random.sample(image, len(image))]
    again = fuse_readings(drawn(shuffled, tuple(random.sample(CLASSES, 3))), settings)
    assert described(again) == described(fuse_readings(drawn(image), settings))


@given(st.lists(_image, min_size=2, max_size=4), st.sampled_from(METHODS))
def test_images_fused_together_equal_images_fused_alone(images, method):
    settings = FusionSettings(method=method)
    together = fuse_images([drawn(image) for image in images], settings).findings
    for image, fused in zip(images, together, strict=True):
        assert described(fused) == described(fuse_readings(drawn(image), settings))


@given(_image)
def test_a_group_has_one_box_by_each_reader_and_all_of_them_overlap(image):
    marks = Marks.of([drawn(image)], np.arange(3))
    leaders = group_by_linkage(marks, 0.1)
    for a, b in combinations(range(len(marks)), 2):
        if leaders[a] == leaders[b]:
            assert marks.reading[a] != marks.reading[b]
            assert iou(marks.boxes[a], marks.boxes[b]) > 0
