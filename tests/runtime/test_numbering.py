import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cariesight.core.findings import Findings
from cariesight.core.request import Request
from cariesight.core.teeth import ARCHES, LOWER_ARCH, NUMBERS, UNNUMBERED, UPPER_ARCH, mirrored
from cariesight.imaging.prepare import Scene
from cariesight.runtime.candidates import Candidates
from cariesight.runtime.charting import by_tooth
from cariesight.runtime.locating import narrowed
from cariesight.runtime.numbering import number_teeth, place_beliefs
from cariesight.runtime.registry import find_bundle

CLASSES = (*NUMBERS, UNNUMBERED)


def numbered(*teeth):
    """Each tooth is its chances by name, and stands to the right of the one before."""
    card = find_bundle("panoramic-caries").card.model_copy(update={"classes": CLASSES})
    places = np.array([[20 * n, 0, 20 * n + 18, 60] for n in range(len(teeth))], float)
    scores = np.array([[tooth.get(name, 1e-4) for name in CLASSES] for tooth in teeth])
    raw = Candidates(places.reshape(-1, 4), 0.9 * scores.reshape(-1, len(CLASSES)))
    return number_teeth(raw, card, 0.3).names


def test_flips_swap_quadrants():
    flips = itertools.product((False, True), repeat=2)
    assert [mirrored("16", across=a, down=d) for a, d in flips] == ["16", "46", "26", "36"]
    assert mirrored("caries", across=True, down=True) == "caries"


def test_beliefs_equal_a_count_over_all_numberings():
    random = np.random.default_rng(0)
    fits, strays = random.random((4, 5)), random.random(4)
    weights, total = np.zeros_like(fits), 0
    for places in itertools.product([None, *range(5)], repeat=4):
        taken = [(tooth, place) for tooth, place in enumerate(places) if place is not None]
        if all(a[1] < b[1] for a, b in itertools.pairwise(taken)):
            weight = np.prod([strays[t] if p is None else fits[t, p] for t, p in enumerate(places)])
            total += weight
            for pair in taken:
                weights[pair] += weight
    assert place_beliefs(fits, strays) == pytest.approx(weights / total)


def test_neighbours_settle_a_doubt():
    assert numbered({"17": 1}, {"17": 0.6, "16": 0.4}, {"15": 1}) == ["17", "16", "15"]


def test_a_doubt_that_nothing_settles_gives_no_number():
    assert numbered({"18": 0.5, "17": 0.5}, {"15": 1}) == [UNNUMBERED, "15"]


def test_a_childs_mouth_gets_no_number_at_all():
    milk_teeth = ({number: 0.1, UNNUMBERED: 0.9} for number in ("15", "14"))
    assert numbered({"16": 1}, *milk_teeth) == [UNNUMBERED] * 3


def test_a_tooth_that_may_be_a_milk_tooth_gets_no_number():
    assert numbered({"16": 1}, {"15": 0.6, UNNUMBERED: 0.4}, {"11": 1}) == ["16", UNNUMBERED, "11"]


def test_a_faint_tooth_counts_only_where_it_fills_a_place():
    assert numbered({"17": 1}, {"16": 0.3}, {"15": 1}) == ["17", "16", "15"]
    assert numbered({"17": 1}, {"16": 0.3}, {"16": 1}) == ["17", "16"]


def test_a_toothless_jaw_has_no_teeth():
    assert numbered() == []


@given(st.integers(0, 10_000), st.integers(1, 40))
def test_each_number_is_used_once_and_in_arch_order(seed, count):
    chances = np.random.default_rng(seed).dirichlet(np.full(len(NUMBERS), 0.03), count)
    names = numbered(*(dict(zip(NUMBERS, row, strict=True)) for row in chances))
    assert len(names) == count
    for arch in ARCHES:
        places = [arch.index(name) for name in names if name in arch]
        assert places == sorted(set(places))


# The roots of 37 and 36 lean away from the midline, so 36's box reaches under 37's crown.
MOUTH = {
    "46": (0, 100, 100, 200),
    "26": (300, 0, 380, 98),
    "36": (300, 100, 400, 200),
    "37": (375, 95, 475, 195),
    UNNUMBERED: (100, 100, 150, 200),
}


def marked(label, x, y):
    labels = np.array([CLASSES.index(name) for name in MOUTH])
    teeth = Findings(np.array([*MOUTH.values()], float), labels, CLASSES, scores=np.ones(5))
    box = np.array([[x - 12, y - 12, x + 12, y + 12]], float)
    return Findings(box, np.zeros(1, int), (label,), scores=np.ones(1)), teeth


def test_only_caries_is_dropped_beyond_the_roots():
    for label, y, count in (
        ("caries", 230, 0),
        ("caries", -20, 0),
        ("caries", 150, 1),
        ("cyst", 230, 1),
    ):
        assert len(by_tooth(*marked(label, 520, y), Request())[0]) == count
    assert len(by_tooth(*marked("caries", 900, 230), Request())[0]) == 1


@pytest.mark.parametrize(
    ("x", "y", "tooth"),
    [
        (330, 115, "36"),
        (388, 115, "37"),
        (375, 115, None),
        (340, 85, "26"),
        (125, 115, None),
        (230, 115, None),
    ],
)
def test_a_finding_takes_the_tooth_whose_crown_clearly_holds_it(x, y, tooth):
    found, teeth = marked("caries", x, y)
    (finding,), _ = by_tooth(found, teeth, Request())
    assert finding.tooth == tooth
    (finding,), seen = by_tooth(found, teeth, Request(mirrored=True))
    assert finding.tooth == {"36": "46", "37": "47", "26": "16", None: None}[tooth]
    assert [one.number for one in seen] == ["36", "16", "46", "47", None]


def test_the_arches_run_from_the_patients_right():
    assert (UPPER_ARCH[0], UPPER_ARCH[-1], LOWER_ARCH[0], LOWER_ARCH[-1]) == (
        "18",
        "28",
        "48",
        "38",
    )


def test_the_teeth_narrow_the_region_unless_they_disagree_or_the_user_chose_a_locator():
    locator, numberer = (find_bundle(name).card for name in ("locator", "panoramic-teeth"))
    _, teeth = marked("caries", 0, 0)

    def region(located, *cards):
        return narrowed(Scene((0, 0, 999, 999), located), teeth, cards, "panoramic").region

    assert region((10, 5, 500, 210), locator, numberer) == (0, 0, 475, 200)
    assert region((10, 5, 900, 210), locator, numberer) == (0, 0, 900, 210)
    assert region((10, 5, 500, 210), numberer, locator) == (10, 5, 500, 210)
