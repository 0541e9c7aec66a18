"""The real pipeline, but for two kinds of picture whose results the tests know in advance."""

import asyncio

import numpy as np
import PIL.Image

from cariesight.core.findings import Findings
from cariesight.core.gate import GateResult
from cariesight.core.result import Result
from cariesight.imaging.reading import read_image
from cariesight.runtime.charting import by_tooth
from cariesight.runtime.pipeline import Pipeline
from cariesight.runtime.registry import bundles_in_use
from tests.reports.examples import card
from tests.service.forms import encoded

SIZE = (1000, 500)
CARD = card()  # Its thresholds are 0.3.
ON_46, ON_26 = [220, 280, 260, 320], [720, 150, 760, 190]
MARKS = [
    ("caries", 0.8, ON_46),
    ("caries", 0.33, ON_26),
    ("restoration", 0.9, [410, 140, 460, 190]),
    ("caries", 0.22, [840, 400, 870, 430]),
]
TEETH = {
    "unnumbered": [400, 80, 480, 230],
    "26": [700, 80, 780, 230],
    "46": [200, 260, 280, 420],
    "36": [700, 260, 780, 420],
}


def panoramic(shade=0):
    return encoded(PIL.Image.linear_gradient("L").resize(SIZE).point(lambda x: x // 2 + shade))


def mouth():
    return encoded(PIL.Image.new("RGB", (400, 300), "red"), "JPEG")


def is_mouth(image):
    return not image.is_grey and image.pixels[..., 0].mean() > 200 > image.pixels[..., 1].mean()


class Scripted(Pipeline):
    def __init__(self):
        super().__init__(bundles_in_use(()), 1)
        photo = CARD.model_copy(update={"kind": "photo", "name": "spots"})
        self.cards = [CARD, photo]

    def analyse(self, picture, name, request):
        width, height = picture.image.size
        about = {"image": name, "width": width, "height": height, "status": "analysed"}
        if is_mouth(picture.image):
            return Result(**about, kind="photo", findings=(), teeth=(), models=("spots@1",))
        if picture.image.size != SIZE and not request.assume:
            return super().analyse(picture, name, request)
        labels, scores, boxes = map(np.array, zip(*MARKS, strict=True))
        outlines = ((np.array([(222, 282), (258, 282), (240, 318)]),), (), (), ())
        indices = np.array([*map(CARD.classes.index, labels)])
        found = Findings(boxes * 1.0, indices, CARD.classes, SIZE, scores, outlines=outlines)
        seen = np.array([*TEETH.values()], float)
        teeth = Findings(seen, np.arange(4), (*TEETH,), SIZE, np.ones(4))
        findings, teeth = by_tooth(found.select(scores >= request.threshold), teeth, request)
        about |= {"kind": "panoramic", "models": (CARD.id,), "mirrored": request.mirrored}
        return Result(**about, findings=findings, teeth=teeth, assumed=bool(request.assume))

    def gate(self, source, name, limits):
        if is_mouth(read_image(source)):
            return GateResult(image=name, score=1)
        return super().gate(source, name, limits)


class ScriptedWorkers:
    def __init__(self):
        self.pipeline = Scripted()
        self.cards = self.pipeline.cards

    async def run(self, work):
        return await asyncio.to_thread(work, self.pipeline)
