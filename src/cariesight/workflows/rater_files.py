"""From label files to raters who line up with a truth, saying whatever does not fit."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from cariesight.core.case import Case, LabelSet
from cariesight.core.errors import InputError, UsageError
from cariesight.core.findings import Findings
from cariesight.datasets.class_maps import DROP, DROP_IMAGE, ClassMap
from cariesight.evaluation.raters import Assessment, Rater, Readings
from cariesight.labels.joining import aligned, with_classes
from cariesight.labels.names import class_key, some
from cariesight.workflows.loading import load_labels


def name_of(labels: LabelSet) -> str:
    return some(labels.readers) or "the predictions"


def marks_of(labels: LabelSet, reader: str | None = None) -> list[Findings]:
    """The readings that hold a box: one reader's, or everybody's."""
    return [
        findings
        for case in labels.cases
        for who, findings in case.readings.items()
        if len(findings) and reader in (None, who)
    ]


def has_scores(labels: LabelSet) -> bool:
    return any(findings.scores is not None for findings in marks_of(labels))


def shared_case(labels: LabelSet) -> Case | None:
    """An image with several readings, if there is one."""
    return next((case for case in labels.cases if len(case.readings) > 1), None)


def without(labels: LabelSet, readers: Collection[str]) -> LabelSet:
    return labels.with_cases(
        replace(
            case,
            readings={who: found for who, found in case.readings.items() if who not in readers},
            rejected_by=case.rejected_by.difference(readers),
        )
        for case in labels.cases
    )


def mapped(labels: LabelSet, class_map: ClassMap | None, *, model: bool) -> LabelSet:
    """A model does not choose its images: where a rule would drop one, only the box goes."""
    if class_map and model:
        rules = {old: DROP if new == DROP_IMAGE else new for old, new in class_map.rules.items()}
        class_map = replace(class_map, rules=rules)
    return load_labels(labels, classes=class_map)


def with_some_classes(truth: LabelSet, raters: Sequence[LabelSet]) -> LabelSet:
    """A truth of healthy images may list no class. False positives on it count all the same."""
    if truth.classes:
        return truth
    names = {class_key(name): name for labels in raters for name in labels.classes}
    return with_classes(truth, [*names.values()])


@dataclass
class Lineup:
    """Gathers raters for one truth. `notes` are logged as they arise, and kept for the report."""

    truth: LabelSet
    masks: bool
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if unread := [case.name for case in self.truth.cases if not case.readings]:
            self.note("Left out, since the truth has no reading of them", unread)
            self.truth = self.truth.with_cases(c for c in self.truth.cases if c.readings)
        if not self.truth.cases:
            raise InputError("The truth has no image that anyone read.")
        if self.masks and not _has_outlines(marks_of(self.truth)):
            raise UsageError("The truth has no outlines to compare. Leave out --masks.")
        self._note_suggestions(self.truth, "{}, who helped to make the reference,")

    def note(self, text: str, images: Sequence[str] = ()) -> None:
        if images:
            text += f": {len(images):,} of the images ({some(images)})."
        self.notes.append(text)
        logging.getLogger("cariesight").warning("%s", text)

    def _note_suggestions(self, labels: LabelSet, subject: str = "{}") -> None:
        images, models = defaultdict(list), defaultdict[str, set[str]](set)
        for case in labels.cases:
            if case.readings and (viewing := case.viewing):
                for who, saw in viewing.saw_suggestions.items():
                    if saw and who not in case.rejected_by:
                        images[who].append(case.name)
                        models[who] |= viewing.suggested_by
        for who in sorted(images):
            self.note(
                f"{subject.format(who)} saw the suggestions of "
                f"{some(sorted(models[who])) or 'a model'}, which biases a comparison with it",
                images[who],
            )

    def note_strangers(self, who: str, images: Collection[str]) -> set[str]:
        """Those of a rater's images that the truth lacks."""
        known = {case.name for case in self.truth.cases}
        if strangers := [image for image in images if image not in known]:
            if len(strangers) == len(images):
                raise InputError(
                    f"The truth and {who} have no image name in common: one has "
                    f"{some(sorted(known))}, the other {some(strangers)}."
                )
            self.note(f"Not scored, being read by {who} but absent from the truth", strangers)
        return set(strangers)

    def fitted(self, labels: LabelSet) -> LabelSet:
        """A rater's file under the truth's names, less the images and classes that it lacks."""
        who = name_of(labels)
        own_classes, classes = labels.classes, self.truth.classes
        labels = aligned(labels, self.truth)
        strangers = self.note_strangers(who, [case.name for case in labels.cases])
        labels = labels.with_cases(case for case in labels.cases if case.name not in strangers)
        self._note_suggestions(labels)

        foreign = labels.classes[len(classes) :]
        if not foreign:
            return labels
        counts = Counter(name for findings in marks_of(labels) for name in findings.names)
        if counts and len(foreign) == len(own_classes):
            raise InputError(
                f"The truth and {who} have no class in common: one has {some(classes, 9)}, the "
                f'other {some(foreign, 9)}. Rename with --classes "{foreign[0]}={classes[0]}".'
            )
        if listed := [f"{name} ({counts[name]:,})" for name in foreign if counts[name]]:
            self.note(f"Not scored, since the truth lacks the class: {some(listed, 9)} by {who}.")
        return with_classes(labels, classes, [*classes, *[None] * len(foreign)])

    def rater(
        self,
        labels: LabelSet,
        readers: Collection[str],
        name: str,
        reference: Readings,
        *,
        human: bool,
    ) -> Rater:
        """The work of `readers` in a fitted file, where no two of them share an image."""
        by_name = {case.name: case for case in labels.cases}
        nothing = Findings.empty(self.truth.classes)
        findings: list[Findings | None] = []
        absent: list[str] = []
        refused: list[str] = []
        for image, true in zip(self.truth.cases, reference, strict=True):
            case = by_name.get(image.name) or Case(image.name, {})
            found = next((case.readings[who] for who in readers if who in case.readings), None)
            rejected = found is None and not case.rejected_by.isdisjoint(readers)
            if found is None and true is not None:
                (refused if rejected else absent).append(image.name)
            findings.append(nothing if found is None and not (human or rejected) else found)

        rater = Rater(name, human, tuple(findings), reference)
        if human and (absent or refused):
            self.note(f"Skipped or rejected by the reader {name}, so left out", absent + refused)
        if not human and refused:
            self.note(f"Not analysed by {name}, so their lesions count as misses", refused)
        if not human and absent:
            self.note(f"Not in the file of {name}, so taken to have no predictions", absent)
        marked = [found for found in findings if found]
        if self.masks and marked and not _has_outlines(marked):
            self.note(f"{name} has no outlines, so each box stands for its mask.")
        return rater

    def check(self, assessment: Assessment) -> None:
        """No hit at all is more often a misread file than a bad rater."""
        table = assessment.table
        if len(table.predictions) and len(table.truths) and not table.hit.any():
            self.note(
                f"No box of {assessment.rater.name} matches a true one. Check its class numbers "
                "and its form of box: COCO's is x, y, width, height, and YOLO's score comes last."
            )


def _has_outlines(readings: Sequence[Findings]) -> bool:
    return any(any(findings.outlines or ()) for findings in readings)
