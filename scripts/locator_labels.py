"""Assemble the locator's train.json, val.json and test.json from the public data sets.

    python scripts/locator_labels.py DATA OUT [--teacher BUNDLE]

Panoramic-caries marks no teeth, so it joins only when a first locator is there to model-label
its regions. Altered copies stay with their original; drawn pictures only train.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps
from alterations import Marked, altered

from cariesight.core import boxes
from cariesight.core.boxes import Box, Floats
from cariesight.core.case import Case, LabelSet
from cariesight.core.findings import Findings
from cariesight.datasets.drawn.bitewing import draw_bitewing
from cariesight.datasets.drawn.clutter import draw_non_dental
from cariesight.datasets.drawn.panoramic import draw_panoramic
from cariesight.datasets.splits import Pool
from cariesight.imaging.borders import content_frame
from cariesight.imaging.prepare import Scene
from cariesight.imaging.reading import read_image
from cariesight.labels.reading import read_labels
from cariesight.labels.writing import write_labels
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.model import Model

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


def region_of(case: Case, pack: str, teacher: Model | None) -> Box | None:
    marks = case.findings.boxes
    if pack == "bitewing-crowns":
        return (0, 0, *case.size)
    if teacher and is_model_labelled(case, pack):
        image = read_image(case.path)
        frame = content_frame(image)
        found = teacher.find(image, Scene(frame, frame), threshold=0.001)
        marks = np.concatenate([marks, found.boxes[found.labels == KINDS.index("panoramic")][:1]])
    return boxes.hull(marks) if len(marks) else None


def originals(data: Path, split: str, teacher: Model | None) -> LabelSet:
    """With a teacher, the images that it must label; without one, all the others."""
    cases = []
    for pack, kind in PACKS.items():
        for case in read_labels(data / pack / f"{split}.json").cases:
            if is_model_labelled(case, pack) != bool(teacher):
                continue
            region = region_of(case, pack, teacher)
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
    parser.add_argument("--teacher", type=Path)
    options = parser.parse_args()
    teacher = Bundle.open(options.teacher).load(threads=1) if options.teacher else None
    random = np.random.default_rng(0)

    # Copies of test images, which the photo packs have, are left out.
    test = originals(options.data, "test", None)
    split = Pool.of(originals(options.data, "train", None), test).three_ways(0.1, 0, seed=0)
    train, validation = split.train, split.val
    if teacher:
        train = train.with_cases([*train.cases, *originals(options.data, "train", teacher).cases])
    copies = filter(None, (altered(marked(case), random) for case in train.cases))
    added = [*saved(copies, options.out / "altered"), *saved(drawn(), options.out / "drawn")]
    write_labels(train.with_cases([*train.cases, *added]), options.out / "train.json")
    write_labels(validation, options.out / "val.json")
    write_labels(test, options.out / "test.json")


if __name__ == "__main__":
    main()
