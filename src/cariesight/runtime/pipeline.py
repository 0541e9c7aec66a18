"""The one way through for every image: read, locate, crop, detect, map back."""

import hashlib
import os
import threading
from collections.abc import Sequence
from functools import partial
from typing import get_args

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Box, Floats
from cariesight.core.card import DentalKind
from cariesight.core.errors import InputError, UsageError
from cariesight.core.gate import DEFAULT_LIMITS, GateLimits, GateResult
from cariesight.core.image import Image
from cariesight.core.result import Finding, Result
from cariesight.imaging.reading import ImageSource, read_size
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.gate import GATE_SIDE, explain_absence, judge_mouth
from cariesight.runtime.locating import Location, locate
from cariesight.runtime.model import Model
from cariesight.runtime.picture import Picture, full_crop

# A radiograph is never reduced below this, so that any usual one is decoded whole.
_LEAST_DECODED_SIDE = 2000
# Few radiographs are as long as a phone camera's 8 megapixels, and those are decoded again.
_CAMERA_SIDE = 3200
_MOST_ENLARGEMENT = 4

_BLANK = "The image is blank. Check the exposure or the export."
_NOT_DENTAL = (
    "This was not recognised as a mouth photo or a dental radiograph. For a photo, show your "
    "teeth, move close and take it again. For a radiograph, check that it is whole and upright, "
    "with the teeth bright, or name its kind with --assume."
)
_TOO_SMALL = "The teeth have too few pixels to show a lesion. Export the image at its full size."
_NO_MODEL = (
    "This is {}, for which no model is installed. Make one with `cariesight train`, and give it "
    "with --model or `cariesight models add`."
)
_KINDS = {
    "panoramic": "a panoramic radiograph",
    "intraoral": "an intraoral radiograph (a bitewing or periapical)",
    "photo": "a mouth photo",
}


class Pipeline:
    """A locator and a detector for each kind that has one. Threads may share it."""

    def __init__(self, bundles: Sequence[Bundle], threads: int) -> None:
        self.cards = [bundle.card for bundle in bundles]
        self._locators = [bundle for bundle in bundles if bundle.card.role == "locator"]
        self._detectors = {b.card.kind: b for b in bundles if b.card.role == "detector"}
        self._threads = threads
        self._models: dict[Bundle, Model] = {}
        self._loading = threading.Lock()
        self._min_side = max(_LEAST_DECODED_SIDE, *(2 * c.preparation.span for c in self.cards))

    @property
    def fingerprint(self) -> str:
        """Changes whenever a model or its card does."""
        return hashlib.sha256(repr(self.cards).encode()).hexdigest()

    def run(
        self, source: ImageSource, name: str, threshold: float | None, assume: DentalKind | None
    ) -> tuple[Result, Image | None]:
        """The result, and the image if it could be read."""
        try:
            picture = Picture(source, GATE_SIDE if _is_camera_sized(source) else self._min_side)
        except InputError as error:
            return Result(image=name, status="error", reason=_sentence(error)), None
        return self.analyse(picture, name, threshold, assume), picture.image

    def gate(self, source: ImageSource, name: str, limits: GateLimits) -> GateResult:
        """Only the first stage: is this a mouth photo that is fit to examine?"""
        try:
            picture = Picture(source, GATE_SIDE)
        except InputError as error:
            return unreadable(name, error)
        size, location = picture.image.size, self.locate(picture.image)
        if location and location.kind == "photo":
            verdict = judge_mouth(picture, location.scene.region, limits)
            box = _rounded(np.array(location.scene.region))
        else:
            verdict, box = explain_absence(picture.image, location, limits, self.locate), None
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

    def analyse(
        self, picture: Picture, name: str, threshold: float | None, assume: DentalKind | None
    ) -> Result:
        width, height = picture.image.size
        result = partial(Result, image=name, width=width, height=height)
        location = self.locate(picture.image, assume)
        located_by = tuple(bundle.card.id for bundle in self._locators)
        if location is None or location.kind == "other":
            reason = self._why_unrecognised(picture.image, location)
            return result(status="rejected", kind="other", reason=reason, models=located_by)

        kind, scene = location.kind, location.scene
        result = partial(
            result, kind=kind, region=_rounded(np.array(scene.region)), assumed=bool(assume)
        )
        rejected = partial(result, status="rejected", models=located_by)
        if kind == "photo":
            verdict = judge_mouth(picture, scene.region, DEFAULT_LIMITS)
            if verdict.problem:
                return rejected(reason=verdict.reason)
        if kind not in self._detectors:
            return rejected(reason=_NO_MODEL.format(_KINDS[kind]))
        detector = self._model(self._detectors[kind])
        preparation = detector.card.preparation
        seen = scene.grown(preparation.min_share)
        if kind == "photo":
            image = picture.showing(boxes.as_box(seen), preparation.span)
        elif boxes.sides(seen).max() * _MOST_ENLARGEMENT < preparation.span:
            return rejected(reason=_TOO_SMALL)
        else:
            image = picture.showing((0, 0, width, height), self._min_side)

        found = detector.find(image, scene, threshold)
        assert found.scores is not None
        findings = tuple(
            Finding(label, round(score, 4), _rounded(box))
            for label, score, box in zip(
                found.names, found.scores.tolist(), found.boxes, strict=True
            )
        )
        models = (*located_by, detector.card.id)
        return result(status="analysed", findings=findings, teeth=(), models=models)

    def locate(self, image: Image, assume: DentalKind | None = None) -> Location | None:
        return locate([self._model(bundle) for bundle in self._locators], image, assume)

    def _why_unrecognised(self, image: Image, location: Location | None) -> str | None:
        # Advice on light and focus is no use to someone who exported a radiograph.
        if not image.is_grey:
            verdict = explain_absence(image, location, DEFAULT_LIMITS, self.locate)
            if verdict.problem != "no_mouth":
                return verdict.reason
        return _NOT_DENTAL if location else _BLANK

    def _model(self, bundle: Bundle) -> Model:
        """Loaded on first use, so that one image waits only for the models that it needs."""
        with self._loading:
            if bundle not in self._models:
                self._models[bundle] = bundle.load(self._threads)
            return self._models[bundle]


def check_options(threshold: float | None, assume: str | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise UsageError(f"The threshold is a score from 0 to 1, not {threshold:g}.")
    if assume not in (None, *get_args(DentalKind)):
        raise UsageError(f"The kind to assume is one of: {', '.join(get_args(DentalKind))}.")


def unreadable(name: str, error: InputError) -> GateResult:
    return GateResult(image=name, problem="unreadable", reason=_sentence(error))


def _sentence(error: InputError) -> str:
    cause = str(error)
    return f"{cause[:1].upper()}{cause[1:].rstrip('.')}."


def _is_camera_sized(source: ImageSource) -> bool:
    if not isinstance(source, str | os.PathLike | bytes):
        return False
    try:
        return max(read_size(source)) >= _CAMERA_SIDE  # type: ignore[arg-type]
    except InputError:
        return False  # Decoding it will name the cause.


def _rounded(box: Floats) -> Box:
    # Adding zero turns -0.0 into 0.0.
    return boxes.as_box(box.round(1) + 0.0)
