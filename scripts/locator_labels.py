"""Assemble the locator's train.json, val.json and test.json from the public data sets.

    python scripts/locator_labels.py DATA OUT

Panoramic-caries marks no teeth, so its regions are model-labelled: the hull of the teeth that the
models in use find. Altered copies stay with their original; drawn pictures only train.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
from alterations import Marked, altered, cut_close

import cariesight
from cariesight.core import boxes
from cariesight.core.boxes import Box, Floats
from cariesight.core.case import Case, LabelSet
from cariesight.core.findings import Findings
from cariesight.datasets.drawn.bitewing import draw_bitewing
from cariesight.datasets.drawn.clutter import draw_non_dental
from cariesight.datasets.drawn.panoramic import draw_panoramic
from cariesight.datasets.splits import Pool
from cariesight.labels.reading import read_labels
from cariesight.labels.writing import write_labels

KINDS = ("panoramic", "intraoral", "photo")
PACKS = {
    "panoramic-teeth": "panoramic",
    "panoramic-caries": "panoramic",
    "bitewing-crowns": "intraoral",
    "photo-mouths": "photo",
    "photo-caries": "photo",
}
CREDITS = (
    "UFBA-425 (doi 10.6084/m9.figshare.29827475), Apache-2.0",
    "Dental Caries Detection v1 by disproje (Roboflow), CC BY 4.0; its regions are model-labelled",
    "Bitewings from the repository howard-hihihi/Teeth-Unet, CC BY 4.0",
    "DentalAI by Pawan Valluri, CC BY 4.0",
    "Mouth photos by the CAV-TEE Research Team, CC BY 4.0",
    "ImageNet and COCO samples, under their own terms, as background only",
    "Pictures drawn by cariesight, in training only",
)


def located(case: Case, kind: str | None, region: Box | Floats | None) -> Case:
    findings = Findings.empty(KINDS, case.size)
    if kind and region is not None:
        findings = Findings(
            np.array([region], float), np.array([KINDS.index(kind)]), KINDS, case.size
        )
    return replace(case, readings={"truth": findings}, subset=None, source_id=None)


def is_model_labelled(case: Case, pack: str) -> bool:
    """Panoramic-caries marks no teeth, and a toothless jaw has none to mark."""
    return pack == "panoramic-caries" or (pack == "panoramic-teeth" and not len(case.findings))


def region_of(case: Case, pack: str) -> Box | None:
    marks = case.findings.boxes
    if pack == "bitewing-crowns":
        return (0, 0, *case.size)
    if is_model_labelled(case, pack):
        result = cariesight.detect(case.path, assume="panoramic")
        marks = np.array([*marks, *(tooth.box for tooth in result.teeth)] or [result.region])
    return boxes.hull(marks) if len(marks) else None


def originals(data: Path, split: str, *, model_labelled: bool) -> LabelSet:
    cases = []
    for pack, kind in PACKS.items():
        for case in read_labels(data / pack / f"{split}.json").cases:
            if is_model_labelled(case, pack) != model_labelled:
                continue
            region = region_of(case, pack)
            if region or Path(case.name).name.startswith("other-"):
                cases.append(located(replace(case, name=f"{pack}/{case.name}"), kind, region))
    return LabelSet(KINDS, tuple(cases), credits=CREDITS)


def marked(case: Case) -> Marked:
    picture, findings = PIL.Image.open(case.path), case.findings
    return Marked(picture, *findings.names, *findings.boxes)


def drawn() -> Iterator[Marked]:
    for seed in range(240):
        yield Marked(PIL.Image.fromarray(draw_non_dental(seed).pixels))
    for seed in range(1000, 1030):  # The demo's seed is left out.
        phantom = draw_panoramic(seed)
        yield Marked(
            PIL.Image.fromarray(phantom.image.pixels), "panoramic", np.array(phantom.region)
        )
        pixels = draw_bitewing(seed, left=seed % 2 == 0).image.pixels
        bitewing = Marked(PIL.Image.fromarray(pixels), "intraoral")
        yield bitewing._replace(region=bitewing.frame)


def saved(pictures: Iterable[Marked], folder: Path) -> Iterator[Case]:
    folder.mkdir(parents=True, exist_ok=True)
    for number, (picture, kind, region) in enumerate(pictures):
        path = folder / f"{folder.name}-{number}.jpg"
        picture.save(path, quality=92)
        yield located(Case(path.name, {}, path, picture.size), kind, region)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    random = np.random.default_rng(0)

    # Copies of test images, which the photo packs have, are left out.
    test = originals(options.data, "test", model_labelled=False)
    split = Pool.of(originals(options.data, "train", model_labelled=False), test).three_ways(
        0.1, 0, seed=0
    )
    train, validation = split.train, split.val
    unmarked = originals(options.data, "train", model_labelled=True)
    train = train.with_cases([*train.cases, *unmarked.cases])
    copies = filter(None, (altered(marked(case), random) for case in train.cases))
    # The region of a panoramic must be the most exact, and they are the fewest.
    panoramics = [case for case in train.cases if case.findings.names == ["panoramic"]]
    reframed = (cut_close(marked(case), random, widest=1) for case in 3 * panoramics)
    added = [
        *saved(copies, options.out / "altered"),
        *saved(reframed, options.out / "reframed"),
        *saved(drawn(), options.out / "drawn"),
    ]
    write_labels(train.with_cases([*train.cases, *added]), options.out / "train.json")
    write_labels(validation, options.out / "val.json")
    write_labels(test, options.out / "test.json")


if __name__ == "__main__":
    main()
