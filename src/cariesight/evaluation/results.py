"""What `evaluate` and `study` return."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from cariesight.core.case import LabelSet
from cariesight.core.estimate import Estimate
from cariesight.evaluation.curves import Curve, Ranking
from cariesight.evaluation.raters import Assessment, Comparison, Method
from cariesight.evaluation.reliability import Reliability, reliability
from cariesight.evaluation.scores import ByMetric
from cariesight.evaluation.thresholds import Peak, peak


@dataclass(frozen=True, slots=True, eq=False)
class Outcome:
    """What was scored, and how."""

    truth: LabelSet
    method: Method
    notes: tuple[str, ...]
    """What did not fit between the files, and what was done about it."""

    def to_dict(self) -> dict[str, Any]:
        protocol = self.method.protocol
        return {
            "protocol": asdict(protocol)
            | {
                "description": str(protocol),
                "images": len(self.truth.cases),
                "unit": self.truth.unit,
                "units": len(set(self.truth.units)),
                "resamples": self.method.resamples,
                "seed": self.method.seed,
            },
            "notes": list(self.notes),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)


@dataclass(frozen=True, slots=True, eq=False)
class Evaluation(Outcome):
    assessment: Assessment

    @property
    def mean(self) -> ByMetric:
        return self.assessment.scores.mean

    @property
    def classes(self) -> dict[str, ByMetric]:
        return self.assessment.scores.classes

    @property
    def best_f1(self) -> dict[str, Peak | None]:
        """Chosen on the test data, so it flatters. Empty for predictions without scores."""
        if self.assessment.rater.human:
            return {}
        return {name: peak(curve) for name, curve in curves(self.assessment).items()}

    @property
    def reliability(self) -> dict[str, Reliability]:
        """How often findings are right, by score. Empty for predictions without scores."""
        table = self.assessment.table
        return {} if (table.predictions.score == 1).all() else reliability(table)

    def to_dict(self) -> dict[str, Any]:
        peaks = {name: best and asdict(best) for name, best in self.best_f1.items()}
        best_f1 = {"best_f1": {"chosen_on": "test data", "classes": peaks}}
        bands = {"reliability": {name: asdict(one) for name, one in self.reliability.items()}}
        return Outcome.to_dict(self) | _described(self.assessment) | best_f1 | bands


@dataclass(frozen=True, slots=True, eq=False)
class Study(Outcome):
    fusion: str | None
    """How the other readers were fused into each reader's reference. None with a consensus."""
    raters: dict[str, Assessment]
    """Models first."""
    differences: tuple[Comparison, ...]
    """First minus second, for each pair of raters who share an image."""
    at_reader_rate: tuple[Comparison, ...]
    """Each model (first) at each reader's (second) false-positive rate."""

    def overlaps(self, pair: Comparison) -> dict[str, bool | None]:
        """The bitewing paper's test: do the two raters' own intervals of each mean overlap?"""
        first, second = (self.raters[name].scores.mean for name in (pair.first, pair.second))
        return {metric: _overlap(first[metric], second[metric]) for metric in pair.mean}

    def to_dict(self) -> dict[str, Any]:
        return Outcome.to_dict(self) | {
            "reference": "consensus" if self.fusion is None else "other readers",
            "fusion": self.fusion,
            "raters": {name: _described(one) for name, one in self.raters.items()},
            "differences": [
                asdict(pair) | {"intervals_overlap": self.overlaps(pair)}
                for pair in self.differences
            ],
            "at_reader_rate": [asdict(pair) for pair in self.at_reader_rate],
        }


def curves(assessment: Assessment) -> dict[str, Curve]:
    table = assessment.table
    return {name: Ranking.of(table, label).curve() for label, name in enumerate(table.classes)}


def _described(assessment: Assessment) -> dict[str, Any]:
    rater = assessment.rater
    return asdict(assessment.scores) | {
        "kind": "reader" if rater.human else "model",
        "thresholds": rater.thresholds and dict(rater.thresholds),
        "images": assessment.table.images,
        "not_read": list(assessment.unread) if rater.human else [],
        "not_analysed": [] if rater.human else list(assessment.unread),
    }


def _overlap(first: Estimate, second: Estimate) -> bool | None:
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return None
    return first.low <= second.high and second.low <= first.high
