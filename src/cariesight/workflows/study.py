"""Models and readers side by side, against a consensus or against each other."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, combinations, count, cycle, product
from pathlib import Path

from cariesight.core.case import Case, LabelSet
from cariesight.core.errors import InputError, UsageError
from cariesight.datasets.class_maps import ClassMap
from cariesight.datasets.fusion_settings import FusionSettings
from cariesight.evaluation.protocols import Protocol, ProtocolName
from cariesight.evaluation.raters import Examiner, Method, Rater, Readings
from cariesight.evaluation.results import Study
from cariesight.labels.joining import counterparts, join
from cariesight.labels.names import some
from cariesight.workflows.cutoffs import Threshold, cutoffs
from cariesight.workflows.loading import (
    LabelSource,
    as_class_map,
    as_sources,
    files_among,
    load_labels,
    refuse_repeats,
)
from cariesight.workflows.rater_files import (
    Lineup,
    mapped,
    marks_of,
    shared_case,
    with_some_classes,
    without,
)

_MAX_RATERS = 64


def study(
    truth: LabelSource,
    raters: Sequence[LabelSource] = (),
    *,
    protocol: ProtocolName = "voc",
    iou: float | None = None,
    masks: bool = False,
    threshold: Threshold | list[Threshold] | None = None,
    bootstrap: int = 1000,
    seed: int = 0,
    as_models: Collection[str] = (),
    leave_one_out: bool = False,
    fusion: FusionSettings | None = None,
    readers_from_classes: bool = False,
    images: str | os.PathLike[str] | None = None,
    classes: str | None = None,
    patients: str | None = None,
    show: Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
) -> Study:
    """Score every rater, and compare each pair. Arguments not named here are as for `evaluate`.

    Args:
        truth: A consensus; or several readers, each of whom is then scored against the fusion of
            the others.
        raters: Files of one or more raters each. Those with scores are models, the rest readers.
        threshold: One for all models, or a list with one for each, in their order.
        as_models: The names of raters who are models although they give no scores.
        leave_one_out: `truth` is one reader among those in `raters`, not a consensus.
        fusion: How the other readers are fused; by default as `fuse` does.
        readers_from_classes: In files with several classes and no scores, each class is a reader.
        show: The images to show side by side in the report; by default the most disputed.
    """
    method = Method(Protocol(protocol, iou, masks), bootstrap, seed)
    class_map = as_class_map(classes)
    sources = [truth, *(as_sources(raters) if raters else ())]
    if leave_one_out:
        refuse_repeats(sources)
    load = partial(
        load_labels, images=images, readers_from_classes=readers_from_classes and "where plausible"
    )
    true = load(truth)
    files = [load(source, like=true) for source in sources[1:]]
    true, files = _divided(true, files, as_models, leave_one_out)
    # The map comes after the join: one reader's `drop-image` class drops the image for all.
    true = load_labels(true, classes=class_map, patients=patients)
    models_in = [_models(labels, as_models) for labels in files]
    files = [mapped(f, class_map, model=bool(m)) for f, m in zip(files, models_in, strict=True)]
    _check_count(sum(len(one.readers) for one in ([true, *files] if shared_case(true) else files)))
    lineup = Lineup(with_some_classes(true, files), masks)
    shown = _positions(show, lineup.truth)

    entrants, reference, described = _start(lineup, fusion, alone=leave_one_out or not files)
    for labels, models in zip(files, models_in, strict=True):
        fitted = lineup.fitted(labels)
        for who in labels.readers:
            name = _unused(who, {rater.name for rater in entrants})
            entrants.append(lineup.rater(fitted, [who], name, reference, human=who not in models))
    readers = [rater for rater in entrants if rater.human]
    machines = _with_thresholds([r for r in entrants if not r.human], threshold, lineup, class_map)
    result = _examine(lineup, method, described, machines, readers)
    if out is not None:
        from cariesight.reports.score_reports import write_study

        write_study(result, Path(out), files_among(sources), shown)
    return result


def _divided(
    true: LabelSet, files: list[LabelSet], as_models: Collection[str], leave_one_out: bool
) -> tuple[LabelSet, list[LabelSet]]:
    """Those who make the reference, and the files of the rest. Models have no vote."""
    if unknown := set(as_models).difference(*(one.readers for one in (true, *files))):
        raise UsageError(f"No file has a rater named {some(sorted(unknown))}.")
    if leave_one_out:
        # Here a file without a box is a reader who saw nothing, and that is a vote.
        people = [f for f in files if not marks_of(f) or set(f.readers) != _models(f, as_models)]
        true, files = join([true, *people]), [one for one in files if one not in people]
    if shared_case(true) and (models := _models(true, as_models)):
        return without(true, models), [without(true, set(true.readers) - models), *files]
    return true, files


def _models(labels: LabelSet, named: Collection[str]) -> set[str]:
    """Some tools need a score on every box, so readers' files often give them all 1."""
    if len(labels.readers) == 1 and not marks_of(labels):
        return set(labels.readers)
    return {
        who
        for who in labels.readers
        if who in named
        or any(one.scores is not None and (one.scores != 1).any() for one in marks_of(labels, who))
    }


def _start(
    lineup: Lineup, fusion: FusionSettings | None, *, alone: bool
) -> tuple[list[Rater], Readings, str | None]:
    """The truth's own readers as raters, the reference for all others, and how it was fused."""
    if shared_case(lineup.truth):
        from cariesight.workflows.reader_panel import panel_of

        panel = panel_of(lineup, fusion)
        return panel.readers, panel.reference, panel.description
    if alone:
        raise UsageError(
            "No image in the truth has two readers, so there is nobody to compare. Give the "
            "raters' files too, or --readers-from-classes if each class is a reader."
        )
    return [], tuple(case.findings for case in lineup.truth.cases), None


def _with_thresholds(
    models: list[Rater],
    threshold: Threshold | list[Threshold] | None,
    lineup: Lineup,
    class_map: ClassMap | None,
) -> list[Rater]:
    given = threshold if isinstance(threshold, list) else [threshold]
    if len(given) not in (1, len(models)):
        names = some([model.name for model in models], 9) or "none"
        raise UsageError(f"Give one threshold, or one for each model. The models are: {names}.")
    chosen = [cutoffs(one, lineup.truth.classes, class_map) for one in given]
    return [replace(model, thresholds=cuts) for model, cuts in zip(models, cycle(chosen))]


def _examine(
    lineup: Lineup, method: Method, fusion: str | None, models: list[Rater], readers: list[Rater]
) -> Study:
    raters = [*models, *readers]
    if not raters:
        raise InputError("Nobody read any image in the raters' files.")
    examiner = Examiner(lineup.truth, method)
    assessments = {rater.name: examiner.assess(rater) for rater in raters}
    for assessment in assessments.values():
        lineup.check(assessment)
    differences = (examiner.difference(*pair) for pair in combinations(raters, 2))
    at_reader_rate = (examiner.at_reader_rate(*pair) for pair in product(models, readers))
    return Study(
        lineup.truth,
        method,
        tuple(lineup.notes),
        fusion,
        assessments,
        tuple(pair for pair in differences if pair.images),
        tuple(pair for pair in at_reader_rate if pair.images),
    )


def _check_count(raters: int) -> None:
    if raters > _MAX_RATERS:
        raise InputError(f"A study takes up to {_MAX_RATERS} raters; these files name {raters:,}.")


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name} ({number})" for number in count(2))
    return next(option for option in chain([name], numbered) if option not in taken)


def _positions(names: Sequence[str], truth: LabelSet) -> list[int]:
    positions = []
    for name in names:
        (position,) = counterparts([Case(name.replace("\\", "/"), {})], truth.cases)
        if position is None:
            raise UsageError(f"The truth has no image named {name} to show.")
        positions.append(position)
    return positions
