"""`cariesight.split`: train, validation and test sets, or folds of them, without leaks."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.datasets.census import Contents, contents_table, count_contents
from cariesight.datasets.exclusions import Exclusion, exclusion_table, exclusions
from cariesight.datasets.splits import Pool, Split
from cariesight.labels.joining import counterparts
from cariesight.labels.writing import write_labels
from cariesight.reports.pages import write_page
from cariesight.reports.tables import Table
from cariesight.reports.wording import counted
from cariesight.workflows.loading import LabelSource, load_labels

_SHARE = 0.15
_PAGE = "split.html"


@dataclass(frozen=True, slots=True, kw_only=True)
class SplitSummary:
    seed: int
    unit: Literal["patient", "image"]
    listed: int
    exclusions: list[Exclusion]
    kept_out: list[str]
    """The consensus images among the labels, their patients' other images, and their copies."""
    copy_groups: int
    parts: dict[str, Contents]
    """Under each file's name without its suffix, such as `train` or `fold-1/train`."""
    caveats: list[str]

    def tables(self) -> dict[str, Table]:
        method = f"Split by {self.unit} with seed {self.seed}."
        if self.copy_groups:
            method += f" {counted(self.copy_groups, 'group')} of near copies stayed together."
        return {
            "exclusions": exclusion_table(self.listed, self.exclusions),
            "parts": contents_table(self.parts, [method]),
        }


@dataclass(frozen=True, slots=True)
class Splits:
    folds: list[Split] = field(repr=False)
    """Just one, unless folds were asked for."""
    summary: SplitSummary


def split(
    labels: LabelSource,
    out: str | os.PathLike[str] | None = None,
    *,
    folds: int | None = None,
    val: float | None = None,
    test: float | None = None,
    seed: int = 0,
    consensus: LabelSource | None = None,
    images: str | os.PathLike[str] | None = None,
    classes: str | None = None,
    patients: str | None = None,
    readers_from_classes: bool = False,
) -> Splits:
    """Split by patient, with near copies together and each class in proportion.

    Args:
        out: A folder for train.json, val.json, test.json and split.html. With `folds`, the
            three files go in each of fold-1, fold-2 and so on.
        folds: Cross-validate: each fold tests on one part, validates on one and trains on the rest.
        val: The share of the images for validation, without `folds`; 0.15 by default.
        test: Likewise for the test.
        consensus: A test set whose images, patients and near copies stay out of every part.

    The other arguments are those of `load_labels`.
    """
    if folds is not None and (val, test) != (None, None):
        raise UsageError("--folds sets the shares itself: leave out --val and --test.")

    def load(source: LabelSource, patients: str | None = None) -> LabelSet:
        return load_labels(
            source, images=images, patients=patients, readers_from_classes=readers_from_classes
        )

    listed = load(labels, patients)
    mapped = load_labels(listed, classes=classes)
    guarded = None if consensus is None else _with_patients(load(consensus), listed, patients)
    pool = Pool.of(mapped, guarded)
    if folds is None:
        val, test = (_SHARE if share is None else share for share in (val, test))
        splits = {"": pool.three_ways(val, test, seed)}
    else:
        splits = {f"fold-{n}/": each for n, each in enumerate(pool.folds(folds, seed), 1)}
    parts = {
        folder + role: part for folder, each in splits.items() for role, part in each.parts.items()
    }

    reasons = ["rejected or read by nobody" for case in mapped.cases if not case.readings]
    reasons += ["in the consensus set, or tied to it by a patient or a copy"] * len(pool.kept_out)
    summary = SplitSummary(
        seed=seed,
        unit="patient" if all(case.patient for case in mapped.cases) else "image",
        listed=len(listed.cases),
        exclusions=exclusions(len(listed.cases), len(mapped.cases), reasons),
        kept_out=[case.name for case in pool.kept_out],
        copy_groups=sum(group[1] < len(mapped.cases) for group in pool.copies.groups),
        parts={name: count_contents(part) for name, part in parts.items()},
        caveats=_caveats(pool, guarded),
    )
    if out is not None:
        _write(Path(out), parts, summary, [labels, consensus])
    for caveat in summary.caveats:
        logging.getLogger("cariesight").warning(caveat)
    return Splits(list(splits.values()), summary)


def _with_patients(consensus: LabelSet, labels: LabelSet, source: str | None) -> LabelSet:
    """An image's patient is that of the same image in the labels or, failing that, the source's."""
    twins = counterparts(consensus.cases, labels.cases)
    cases = [
        case if twin is None else replace(case, patient=labels.cases[twin].patient or case.patient)
        for case, twin in zip(consensus.cases, twins, strict=True)
    ]
    consensus = consensus.with_cases(cases)
    return load_labels(consensus, patients=None if all(c.patient for c in cases) else source)


def _caveats(pool: Pool, consensus: LabelSet | None) -> list[str]:
    caveats = pool.copies.caveats
    for noun, labels in (("image", pool.labels), ("consensus image", consensus)):
        if nameless := labels and sum(case.patient is None for case in labels.cases):
            caveats.append(
                f"No patient is known for {counted(nameless, noun)}, so one patient may be in two "
                "parts. --patients gives the ids."
            )
    if len({case.subset for case in pool.labels.cases} - {None}) > 1:
        caveats.append("The labels' own split was set aside: its test images may now train.")
    return caveats


def _write(
    out: Path,
    parts: Mapping[str, LabelSet],
    summary: SplitSummary,
    sources: Sequence[LabelSource | None],
) -> None:
    """Replace an earlier split only as a whole: two splits' files side by side would leak."""
    targets = {out / f"{name}.json": part for name, part in parts.items()}
    inputs = {Path(each).resolve() for each in sources if isinstance(each, str | os.PathLike)}
    is_ours = (out / _PAGE).exists()
    for role in ("train", "val", "test"):
        for path in sorted([*out.glob(f"{role}.json"), *out.glob(f"fold-*/{role}.json")]):
            if not is_ours or path not in targets or path.resolve() in inputs:
                raise UsageError(
                    f"{path} is an input or belongs to another split. Choose another folder."
                )
    # Training sets go first and come back last, so a kill leaves none without its own test set.
    ordered = sorted(targets, key=lambda path: path.stem == "train")
    for path in reversed(ordered):
        path.unlink(missing_ok=True)
    write_page(out / _PAGE, "split.html", summary=summary)
    for path in ordered:
        write_labels(targets[path], path)
