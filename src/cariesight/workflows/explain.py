"""Show what a model's findings rest on."""

from dataclasses import dataclass, field

import PIL.Image

from cariesight.core.card import DentalKind
from cariesight.core.image import Image
from cariesight.core.request import Request
from cariesight.core.result import Finding, Result
from cariesight.core.summary import is_context
from cariesight.imaging.display import viewable
from cariesight.imaging.reading import ImageSource
from cariesight.reports.close_ups import heated
from cariesight.runtime.explaining import HeatMap, heat_map
from cariesight.runtime.pipeline import Pipeline
from cariesight.workflows.batches import Paths, name_of, pipeline_for_one


@dataclass(frozen=True, slots=True, eq=False)
class Explanation:
    result: Result
    heat_maps: dict[Finding, HeatMap]
    """One for each suspected lesion, best first."""
    image: Image | None = field(repr=False)

    def picture(self, finding: Finding) -> PIL.Image.Image:
        """A close-up of one of the lesions under its heat map."""
        heat = self.heat_maps[finding]
        assert self.image is not None
        return heated(viewable(self.image), self.image.size, heat)


def explain(
    image: ImageSource,
    *,
    models: Paths = (),
    threshold: float | None = None,
    assume: DentalKind | None = None,
    mirrored: bool = False,
    name: str | None = None,
) -> Explanation:
    """Analyse one image as `detect` does, and map what each suspected lesion's score rests on."""
    pipeline = pipeline_for_one(models)
    result, read = pipeline.run(image, name_of(image, name), Request(threshold, assume, mirrored))
    return Explanation(result, heat_maps(pipeline, result, read), read)


def heat_maps(pipeline: Pipeline, result: Result, image: Image | None) -> dict[Finding, HeatMap]:
    lesions = [finding for finding in result.findings or () if not is_context(finding.label)]
    if image is None or not lesions:
        return {}
    detector, scene = pipeline.detector_and_scene(image, result)
    return {finding: heat_map(detector, image, scene, finding) for finding in lesions}
