"""Join several detectors into one bundle."""

import re
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from cariesight.core.card import ModelCard
from cariesight.core.errors import UsageError
from cariesight.imaging.reading import PathLike
from cariesight.runtime.bundle import CARD, Bundle
from cariesight.runtime.ensemble import Ensemble
from cariesight.runtime.registry import find_bundle, load_before
from cariesight.runtime.session import usable_cores
from cariesight.training.data import for_measuring
from cariesight.training.measuring import measured_card
from cariesight.training.survey import survey
from cariesight.workflows.batches import Paths, listed
from cariesight.workflows.loading import LabelSource, load_labels, name_of_labels

_IOUS = (0.3, 0.5)


def ensemble(
    models: Paths,
    out: PathLike,
    *,
    val: LabelSource | None = None,
    test: LabelSource | None = None,
    images: Path | None = None,
    classes: str | None = None,
    patients: str | None = None,
) -> Bundle:
    """Write a bundle that runs all these detectors and fuses their findings.

    `val` chooses its thresholds, which are otherwise the mean of the members'. `test` is only
    reported on the card. No member may have trained on either.
    """
    folder, bundles = Path(out), [find_bundle(name) for name in listed(models)]
    if (folder / CARD).exists():
        raise UsageError(f"{folder} already holds a model. Choose another --out.")
    if test is not None and val is None:
        raise UsageError("--test needs --val, which chooses the thresholds.")
    card = _joined([bundle.card for bundle in bundles], folder.resolve().name)
    members = [one for bundle in bundles for one in bundle.load_detector(usable_cores()).members]
    if val is not None:
        load = partial(load_labels, images=images, classes=classes, patients=patients)
        given = {name: load(one) for name, one in (("val", val), ("test", test)) if one is not None}
        locators = load_before("detector")
        parts = [survey(p.cases, locators, card.kind) for p in for_measuring(card.classes, given)]
        sources = name_of_labels(val), name_of_labels(test or val)
        card = measured_card(Ensemble(card, tuple(members)), _IOUS, sources, *parts)
    return Bundle.write(folder, card, None, bundles)


def _joined(cards: Sequence[ModelCard], name: str) -> ModelCard:
    members = [member for card in cards for member in card.members or (card,)]
    if len({(m.all_weights, m.preparation) for m in members}) < max(len(members), 2):
        raise UsageError("An ensemble needs two or more models, all different.")
    if len({(m.role, m.kind, m.boxes, frozenset(m.classes)) for m in members}) > 1 or (
        members[0].role != "detector"
    ):
        raise UsageError(
            "An ensemble joins detectors with the same kind of image, boxes and classes. "
            + " ".join(
                f"{m.name}: {m.kind or 'any'} {m.role}, {m.boxes} boxes, {', '.join(m.classes)}."
                for m in members
            )
        )
    # The pipeline decodes an image for the card's scale, so the finest member speaks for all.
    finest = max(members, key=lambda member: member.preparation.span)
    return ModelCard(
        **finest.model_dump(include={"role", "kind", "classes", "boxes", "preparation", "nms_iou"}),
        name=re.sub(r"\W+", "-", name).strip("-") or "ensemble",
        exclusive=tuple(dict.fromkeys(name for member in members for name in member.exclusive)),
        thresholds={n: round(fmean(m.thresholds[n] for m in members), 4) for n in finest.classes},
        thresholds_from="the mean of the members' thresholds",
        members=tuple(members),
        parameters=sum(member.parameters for member in members),
        backbone=", ".join(dict.fromkeys(member.backbone for member in members)),
        credits=tuple(dict.fromkeys(credit for member in members for credit in member.credits)),
        licence=" and ".join(dict.fromkeys(member.licence for member in members)),
        command=shlex.join(["cariesight", "ensemble", *(card.name for card in cards)]),
    )
