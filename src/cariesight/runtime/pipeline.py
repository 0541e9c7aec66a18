"""The one way through for every image: read, locate, number the teeth, crop, detect, map back."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar, cast

from cariesight.core import boxes
from cariesight.core.card import DentalKind, ModelCard
from cariesight.core.errors import InputError
from cariesight.core.findings import Findings
from cariesight.core.gate import GateLimits, GateResult
from cariesight.core.image import Image
from cariesight.core.request import Request
from cariesight.core.result import Result
from cariesight.imaging.prepare import Scene
from cariesight.imaging.reading import ImageSource, read_size
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.charting import by_tooth
from cariesight.runtime.ensemble import Ensemble
from cariesight.runtime.gate import GATE_SIDE, explain_absence, judge_mouth
from cariesight.runtime.locating import Location, locate, narrowed
from cariesight.runtime.model import Model
from cariesight.runtime.picture import Picture, full_crop
from cariesight.runtime.rejections import why_unfit, why_unrecognised

T = TypeVar("T")

# A radiograph is never reduced below this, so that any usual one is decoded whole.
_LEAST_DECODED_SIDE = 2000
# Few radiographs are as long as a phone camera's 8 megapixels, and those are decoded again.
_CAMERA_SIDE = 3200


class Pipeline:
    """A locator and a detector for each kind that has one. Threads may share it."""

    def __init__(self, bundles: Sequence[Bundle], threads: int) -> None:
        self.cards = [bundle.card for bundle in bundles]
        self._locators = [bundle for bundle in bundles if bundle.card.role == "locator"]
        self._detectors, self._numberers = (
            {bundle.card.kinds[0]: bundle for bundle in bundles if bundle.card.role == role}
            for role in ("detector", "numberer")
        )
        self._threads = threads
        self._models: dict[Bundle, object] = {}
        self._loading = threading.Lock()
        self._min_side = max(_LEAST_DECODED_SIDE, *(2 * c.preparation.span for c in self.cards))

    @property
    def fingerprint(self) -> str:
        """Changes whenever a model or its card does."""
        return hashlib.sha256(repr(self.cards).encode()).hexdigest()

    def run(self, source: ImageSource, name: str, request: Request) -> tuple[Result, Image | None]:
        """The result, and the image if it could be read."""
        try:
            picture = Picture(source, GATE_SIDE if _is_camera_sized(source) else self._min_side)
        except InputError as error:
            return Result(image=name, status="error", reason=_sentence(error)), None
        return self.analyse(picture, name, request), picture.image

    def gate(self, source: ImageSource, name: str, limits: GateLimits) -> GateResult:
        """Only the first stage: is this a mouth photo that is fit to examine?"""
        try:
            picture = Picture(source, GATE_SIDE)
        except InputError as error:
            return unreadable(name, error)
        size, location = picture.image.size, self._locate(picture.image)
        if location and location.kind == "photo":
            verdict = judge_mouth(picture, location.scene.region, limits)
            box = boxes.rounded(location.scene.region)
        else:
            verdict, box = explain_absence(picture.image, location, limits, self._locate), None
        return GateResult(
            image=name,
            score=round(location.scores.get("photo", 0.0), 4) if location else 0.0,
            box=box,
            reason=verdict.reason,
            problem=verdict.problem,
            width=size[0],
            height=size[1],
            quality=verdict.quality,
            cropper=partial(full_crop, source, size, box) if box and not verdict.problem else None,
        )

    def analyse(self, picture: Picture, name: str, request: Request) -> Result:
        assume = request.assume
        width, height = picture.image.size
        models = tuple(bundle.card.id for bundle in self._locators)
        result = partial(
            Result, image=name, width=width, height=height, models=models, mirrored=request.mirrored
        )
        location = self._locate(picture.image, assume)
        if location is None or location.kind == "other":
            reason = why_unrecognised(picture.image, location, self._locate)
            return result(status="rejected", kind="other", reason=reason)

        kind, scene = location.kind, location.scene
        result = partial(
            result, kind=kind, region=boxes.rounded(scene.region), assumed=bool(assume)
        )
        card = self._detectors[kind].card if kind in self._detectors else None
        if reason := why_unfit(picture, kind, scene, card, assumed=bool(assume)):
            return result(status="rejected", reason=reason)

        detector = self._detector(kind)
        image = self._detailed(picture, detector.card, scene)
        scene, teeth = self._teeth(image, scene, kind)
        findings, seen = by_tooth(detector.find(image, scene, request.threshold), teeth, request)
        models += tuple(
            job[kind].card.id for job in (self._detectors, self._numberers) if kind in job
        )
        region = boxes.rounded(scene.region)
        return result(
            status="analysed", region=region, findings=findings, teeth=seen, models=models
        )

    def detector_and_scene(self, image: Image, result: Result) -> tuple[Model | Ensemble, Scene]:
        """What made the findings of an analysed image, and where it looked."""
        kind = cast(DentalKind, result.kind)
        location = self._locate(image, kind)
        assert location is not None
        return self._detector(kind), self._teeth(image, location.scene, kind)[0]

    def warm(self) -> None:
        """Load every model now, not when the first image needs it."""
        for bundle in (*self._locators, *self._numberers.values()):
            self._loaded(bundle, Bundle.load)
        for kind in self._detectors:
            self._detector(kind)

    def _locate(self, image: Image, assume: DentalKind | None = None) -> Location | None:
        return locate(
            [self._loaded(bundle, Bundle.load) for bundle in self._locators], image, assume
        )

    def _teeth(self, image: Image, scene: Scene, kind: DentalKind) -> tuple[Scene, Findings]:
        if kind not in self._numberers:
            return scene, Findings.empty(())
        teeth = self._loaded(self._numberers[kind], Bundle.load).teeth(image, scene)
        return narrowed(scene, teeth, self.cards, kind), teeth

    def _detailed(self, picture: Picture, detector: ModelCard, scene: Scene) -> Image:
        if detector.kind != "photo":
            return picture.showing((0, 0, *picture.image.size), self._min_side)
        seen = boxes.as_box(scene.grown(detector.preparation.min_share))
        return picture.showing(seen, detector.preparation.span)

    def _detector(self, kind: DentalKind) -> Model | Ensemble:
        return self._loaded(self._detectors[kind], Bundle.load_detector)

    def _loaded(self, bundle: Bundle, load: Callable[[Bundle, int], T]) -> T:
        """Loaded on first use, so that one image waits only for the models that it needs."""
        with self._loading:
            if bundle not in self._models:
                self._models[bundle] = load(bundle, self._threads)
            return cast(T, self._models[bundle])


def unreadable(name: str, error: InputError) -> GateResult:
    return GateResult(image=name, problem="unreadable", reason=_sentence(error))


def _sentence(error: InputError) -> str:
    cause = str(error)
    return f"{cause[:1].upper()}{cause[1:].rstrip('.')}."


def _is_camera_sized(source: ImageSource) -> bool:
    with suppress(InputError):  # Decoding it will name the cause.
        if isinstance(source, str | os.PathLike | bytes):
            return max(read_size(source)) >= _CAMERA_SIDE
    return False
