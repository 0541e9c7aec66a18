"""The evidence for the defaults of `fuse`, and its speed.

    python -m benchmarks.fusion evidence READERS.json
    python -m benchmarks.fusion speed [IMAGES]

For the evidence, each reader in turn is left out, and the fusion of the others is scored against
them. READERS.json is the eight-reader set of Tichy et al. (doi 10.17632/4fbdxs7s7w.1), in which a
category is a reader. Intervals resample images, with all their readers.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.simulated_raters import CLASSES, SIZE, random_findings, rate
from cariesight.cli.console import say_tables
from cariesight.core.boxes import iou, nms_groups
from cariesight.core.case import Case, LabelSet
from cariesight.core.findings import Findings
from cariesight.datasets.fusion import FusionSettings, fuse_images
from cariesight.evaluation.bootstrap import replicate
from cariesight.evaluation.matching import Protocol, match
from cariesight.evaluation.scores import Metrics
from cariesight.labels.reading import read_labels
from cariesight.labels.writing import write_labels
from cariesight.reports.tables import Table

DEFAULT = FusionSettings()
GROUPING_IOUS, PROBABILITIES, SCORING_IOUS = (0.1, 0.2, 0.3, 0.5), (0.3, 0.5, 0.7, 0.9), (0.3, 0.5)


class Trials:
    """For each image and reader: that reader's boxes, and `size` of the others in random order."""

    def __init__(self, labels, size):
        random = np.random.default_rng(0)
        self.size, self.images, self.left_out, self.panels = size, [], [], []
        for case in labels.cases:
            for reader, findings in sorted(case.readings.items()):
                others = random.permutation(sorted(case.readings.keys() - {reader}))[:size]
                self.images.append(case.name)
                self.left_out.append(findings)
                self.panels.append({other: case.readings[other] for other in others})

    def fused(self, **settings):
        """Every lesion, with its votes as its score, so that a threshold is a minimum of votes."""
        fusion = fuse_images(self.panels, FusionSettings(min_votes=1, **settings))
        return [replace(each, scores=each.votes.astype(float)) for each in fusion.findings]

    def first_box_wins(self, least):
        """NMS as the paper describes it: with equal scores, the first reader's box is kept."""
        for panel in self.panels:
            readings = list(panel.values())
            boxes = np.concatenate([each.boxes for each in readings])
            reader = np.repeat(np.arange(len(panel)), list(map(len, readings)))
            groups = nms_groups(boxes, np.ones(len(boxes)), least)
            votes = np.array([len(set(reader[group])) for group in groups], float)
            kept = boxes[[group[0] for group in groups]]
            yield Findings(kept, np.zeros(len(kept), int), readings[0].classes, scores=votes)

    def measure(self, fused, votes, scoring_iou=0.3, metric="f1", resamples=0):
        table = match(self.left_out, fused, Protocol("voc", scoring_iou))
        metrics = Metrics(table, {"caries": votes})
        return replicate(metrics, self.images, resamples, seed=0)[0, metrics.columns[metric]]


def grid(trials):
    """The table, and each method's boxes and votes at its best settings by F1 at IoU 0.3."""
    rows, best = [], {}
    for least in GROUPING_IOUS:
        candidates = [
            *(("mixture", p, trials.fused(iou=least, p=p)) for p in PROBABILITIES),
            ("NMS, best supported", None, trials.fused(method="nms", iou=least)),
            ("NMS, first reader", None, list(trials.first_box_wins(least))),
        ]
        for method, p, fused in candidates:
            f1 = [float(trials.measure(fused, votes).value) for votes in range(1, trials.size)]
            votes = int(np.argmax(f1)) + 1
            rows.append((method, least, p, *f1, float(trials.measure(fused, votes, 0.5).value)))
            if method not in best or max(f1) > best[method][0]:
                best[method] = max(f1), least, votes, fused
    votes = (f"{votes}+ votes" for votes in range(1, trials.size))
    header = ("Method", "Grouping IoU", "p", *votes, "Best, scored at 0.5")
    return Table("F1 against the left-out reader at IoU 0.3", header, rows), best


def paired(trials, best):
    votes = DEFAULT.votes_needed(trials.size)
    default = [trials.measure(trials.fused(), votes, at, resamples=1000) for at in SCORING_IOUS]
    rows = [("defaults", DEFAULT.iou, votes, *(each.estimate() for each in default), None, None)]
    for method, (_, least, votes, fused) in best.items():
        own = [trials.measure(fused, votes, at, resamples=1000) for at in SCORING_IOUS]
        gains = [ours - theirs for ours, theirs in zip(default, own, strict=True)]
        rows.append((f"best {method}", least, votes, *(each.estimate() for each in own + gains)))
    columns = [f"{name} at {at}" for name in ("F1", "Defaults' gain") for at in SCORING_IOUS]
    return Table("Paired comparison", ("Method", "Grouping IoU", "Votes", *columns), rows)


def by_panel_size(labels):
    rows = []
    for size in range(2, len(labels.readers)):
        trials = Trials(labels, size)
        fused = trials.fused()
        for votes in range(1, size + 1):
            values = (trials.measure(fused, votes, metric=name) for name in ("f1", "sensitivity"))
            default = "default" * (votes == DEFAULT.votes_needed(size))
            rows.append((size, votes, *(float(each.value) for each in values), default))
    return Table("Fewer readers", ("Readers", "Votes", "F1", "Sensitivity", ""), rows)


def neighbours(labels):
    """Two boxes by one reader are two lesions. Their overlap shows what the IoU must tell apart."""
    readings = (each.boxes for case in labels.cases for each in case.readings.values())
    overlaps = np.concatenate([np.triu(iou(each[:, None], each), 1).ravel() for each in readings])
    rows = [(least, int((overlaps >= least).sum())) for least in (1e-9, *GROUPING_IOUS)]
    return Table("Neighbouring lesions that overlap", ("IoU from", "Pairs"), rows)


def evidence(path):
    labels = read_labels(Path(path), readers_from_classes=True)
    trials = Trials(labels, len(labels.readers) - 1)
    table, best = grid(trials)
    say_tables([table, paired(trials, best), by_panel_size(labels), neighbours(labels)])


def write_readers(folder, images):
    """Six files. An image has four lesions on average, as in the paper's data."""
    random = np.random.default_rng(0)
    truths = [random_findings(random, random.poisson(4)) for _ in range(images)]
    for reader in "abcdef":
        readings = (
            rate(random, truth, sensitivity=0.8, false_alarms=0.5, scored=False) for truth in truths
        )
        cases = (Case(f"{n}.png", {reader: own}, size=SIZE) for n, own in enumerate(readings))
        write_labels(LabelSet(CLASSES, tuple(cases)), folder / f"{reader}.json")
    return sorted(folder.glob("?.json"))


def speed(images=15_000):
    with tempfile.TemporaryDirectory() as name:
        files = write_readers(Path(name), int(images))
        for method in ("mixture", "nms"):
            options = ["--method", method, "--out", Path(name) / "fused.json"]
            start = time.perf_counter()
            command = [sys.executable, "-m", "cariesight", "fuse", *files, *options]
            subprocess.run(command, check=True, capture_output=True)
            print(f"{method}: {int(images):,} images in {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    job = {"evidence": evidence, "speed": speed}.get(next(iter(sys.argv[1:]), None))
    sys.exit(job(*sys.argv[2:]) if job else __doc__)
