import json

import numpy as np
import pytest
from scipy import stats

import cariesight
from cariesight.core import boxes
from cariesight.core.case import Case
from cariesight.core.findings import Findings
from cariesight.evaluation.gate import Verdict, score_gate
from cariesight.evaluation.proportions import Confusion, proportion
from tests.evaluation.files import write_coco

MOUTH = (0, 0, 10, 10)
GATE = ("--protocol", "gate")


@pytest.mark.parametrize(
    ("tn", "fp", "fn", "tp", "table_8"),
    [
        (4902, 37, 253, 4770, (0.9709, 0.9923, 0.9496, 0.9705)),
        (4938, 1, 132, 4891, (0.9866, 0.9998, 0.9737, 0.9866)),
        (4910, 29, 71, 4952, (0.9900, 0.9942, 0.9859, 0.9900)),
        (4927, 12, 8, 5015, (0.9980, 0.9976, 0.9984, 0.9980)),
    ],
)
def test_the_papers_table_7_gives_its_table_8(tn, fp, fn, tp, table_8):
    metrics = Confusion(tp, fn, fp, tn).metrics()
    for name, printed in zip(("accuracy", "precision", "recall", "f1"), table_8, strict=True):
        assert metrics[name].value == pytest.approx(printed, abs=5e-5)
        assert metrics[name].low < metrics[name].value < metrics[name].high


@pytest.mark.parametrize(("part", "whole"), [(0, 1000), (20, 9962), (7, 7)])
def test_proportions_have_exact_intervals(part, whole):
    ours, theirs = proportion(part, whole), stats.binomtest(part, whole).proportion_ci()
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs))


def test_a_clean_sheet_keeps_its_doubt():
    recall = 0.025 ** (1 / 50)
    assert Confusion(50, 0, 0, 50).metrics()["f1"].low == pytest.approx(2 * recall / (1 + recall))


@pytest.mark.parametrize(
    ("other", "giou"),
    [(MOUTH, 1), ((5, 5, 15, 15), 25 / 175 - 50 / 225), ((20, 0, 30, 10), -1 / 3)],
)
def test_giou_by_hand(other, giou):
    assert boxes.giou(np.array(MOUTH, float), np.array(other, float)) == pytest.approx(giou)


def test_auc_and_spreads_agree_with_scipy_where_scores_tie():
    random = np.random.default_rng(0)
    mouths, anomalies = random.beta(4, 2, 40).round(1), random.beta(2, 4, 70).round(1)
    mouth = Findings(np.array([MOUTH], float), np.array([0]), ("mouth",))
    judged = [
        (Case(f"{len(truth)}-{n:02}", {"truth": truth}), Verdict(score > 0.5, score, None))
        for truth, side in ((mouth, mouths), (Findings.empty(("mouth",)), anomalies))
        for n, score in enumerate(side)
    ]
    scores = score_gate(judged, 0.5, {}, 500, seed=1)
    auc, (x, y) = scores.metrics["auc"], np.transpose(scores.roc)
    assert auc.value == pytest.approx(stats.mannwhitneyu(mouths, anomalies).statistic / 40 / 70)
    assert auc.low < auc.value == pytest.approx(np.trapezoid(y, x))
    theirs = stats.bootstrap(
        [mouths], lambda x, axis: x.std(axis, ddof=1), n_resamples=500, rng=np.random.default_rng(1)
    )
    ours = scores.spreads["mouth_score"].deviation
    assert ours.value == pytest.approx(mouths.std(ddof=1))
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=1e-3)


@pytest.fixture
def truth(tmp_path):
    images = {name: [("smile", MOUTH)] for name in ("a.jpg", "b.jpg", "dark.jpg")}
    images |= {"piano.jpg": [], "corn.jpg": [], "cat.jpg": []}
    return write_coco(tmp_path / "truth.json", images, ("smile",))


VERDICTS = [
    ("a.jpg", True, 0.9, MOUTH),
    ("b.jpg", True, 0.8, (0, 0, 10, 5)),
    ("dark.jpg", False, 0.7, None),
    ("piano.jpg", True, 0.75, MOUTH),
    ("corn.jpg", False, 0.2, None),
    ("cat.jpg", False, 0.1, None),
]


def write_verdicts(path, verdicts=VERDICTS, encoding="utf-8"):
    lines = (
        json.dumps({"image": f"photos\\{name}", "accepted": accepted, "score": score, "box": box})
        for name, accepted, score, box in verdicts
    )
    path.write_text("\n".join(lines), encoding=encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_gates_own_verdicts_by_hand(truth, tmp_path, cli, encoding):
    found = write_verdicts(tmp_path / "gate.jsonl", encoding=encoding)
    result = json.loads(
        cli("evaluate", truth, found, *GATE, "--json", "--group=x=PIA*, corn.*").out
    )
    assert list(result["confusion"].values()) == [2, 1, 1, 2]
    assert result["errors"] == ["dark.jpg", "piano.jpg"]
    assert result["metrics"]["auc"]["value"] == pytest.approx(8 / 9)
    assert result["spreads"]["iou"]["mean"]["value"] == pytest.approx((1 + 0.5) / 2)
    assert result["spreads"]["giou"]["count"] == 2
    assert result["spreads"]["anomaly_score"]["highest"] == 0.75
    assert not result["calibration"]["separable"]
    assert list(result["groups"]["x"]["confusion"].values()) == [0, 0, 1, 1]
    assert result["groups"]["x"]["metrics"]["auc"]["value"] is None


def test_verdicts_on_a_resized_copy_are_refused(truth, tmp_path):
    line = {"image": "a.jpg", "accepted": True, "score": 1, "width": 100, "height": 80}
    (tmp_path / "gate.jsonl").write_text(json.dumps(line))
    with pytest.raises(cariesight.InputError, match="100 x 80"):
        cariesight.evaluate(truth, tmp_path / "gate.jsonl", protocol="gate")


def test_a_threshold_overrules_the_verdicts(truth, tmp_path):
    found = write_verdicts(tmp_path / "gate.jsonl")
    result = cariesight.evaluate(truth, found, protocol="gate", threshold=0.7)
    assert result.scores.confusion == Confusion(3, 0, 1, 2)


def test_an_image_that_was_not_analysed_is_never_a_right_refusal(truth, tmp_path):
    found = write_verdicts(tmp_path / "gate.jsonl", [VERDICTS[0], ("cat.jpg", False, None, None)])
    result = cariesight.evaluate(truth, found, protocol="gate")
    assert result.scores.confusion == Confusion(1, 2, 0, 0)
    assert "5 of the images" in result.notes[0]


def test_any_labels_with_scores_are_judged_by_their_best_box(truth, tmp_path, cli):
    images = {
        "a.jpg": [("photo", (50, 50, 60, 60), 0.6), ("photo", MOUTH, 0.9)],
        "piano.jpg": [("photo", MOUTH, 0.3)],
    }
    found = write_coco(tmp_path / "found.json", images, ("photo",))
    scores = cariesight.evaluate(truth, found, protocol="gate", threshold=0.5).scores
    assert (scores.confusion, scores.spreads["iou"].highest) == (Confusion(1, 2, 0, 3), 1)
    outcome = cli("evaluate", truth, found, *GATE)
    assert (outcome.status, "--threshold" in outcome.err) == (2, True)


def test_the_report_holds_the_tables_and_the_plot(truth, tmp_path, cli):
    found = write_verdicts(tmp_path / "gate.jsonl")
    outcome = cli("evaluate", truth, found, *GATE, "--out", tmp_path, "--group", "<b>=cat.jpg")
    page = (tmp_path / "gate-evaluation.html").read_text(encoding="utf-8")
    assert "0.889" in outcome.out
    assert all(part in page for part in ("0.889", "&lt;b&gt;", "piano.jpg", "image/png"))
    assert (tmp_path / "gate-evaluation-roc.pdf").exists()


@pytest.mark.parametrize(
    "options",
    [(*GATE, "--group=x"), (*GATE, "--group=x=no*"), (*GATE, "--iou=0.5"), ("--group=x=a*",)],
)
def test_options_that_cannot_apply_are_refused(truth, tmp_path, cli, options):
    assert cli("evaluate", truth, write_verdicts(tmp_path / "gate.jsonl"), *options).status == 2


@pytest.mark.parametrize(
    ("verdicts", "cause"),
    [
        ([("a.jpg", True, float("nan"), None)], "result 1"),
        ([("a.jpg", True, 0.5, (1, 2))], "result 1"),
        ([VERDICTS[0], ("a.jpg", False, 0.1, None)], "another verdict"),
        ([("z.jpg", True, 0.5, None)], "no image name in common"),
    ],
)
def test_broken_verdicts_name_the_cause(truth, tmp_path, verdicts, cause):
    with pytest.raises(cariesight.InputError, match=cause):
        cariesight.evaluate(truth, write_verdicts(tmp_path / "g.jsonl", verdicts), protocol="gate")
