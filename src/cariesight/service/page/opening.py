"""An image as the page holds it: one reply serves every sensitivity, mirrored or not."""

import base64
import hashlib
import io
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import PIL.Image

from cariesight.core.boxes import Box
from cariesight.core.card import DentalKind, ModelCard
from cariesight.core.image import Image
from cariesight.core.request import Request
from cariesight.core.result import Finding, Result
from cariesight.core.teeth import LOWER_ARCH, NOTATION_NAMES, mirrored
from cariesight.imaging.display import viewable
from cariesight.imaging.reading import read_image
from cariesight.reports import tooth_chart, wording
from cariesight.reports.bearings import jaw_of, teeth_near
from cariesight.reports.model_card import numbering_accuracy
from cariesight.runtime.charting import tooth_at
from cariesight.runtime.pipeline import Pipeline
from cariesight.runtime.rejections import can_be_overruled, without_commands

LEVELS = range(-4, 5)
"""Of sensitivity. Level 0 is the model's own thresholds."""
_ODDS_PER_LEVEL = 1.3
_LEAST_SIDE, _MOST_SIDE, _THUMBNAIL_SIDE = 2000, 4096, 320


def opened(pipeline: Pipeline, file: bytes, assume: DentalKind | None = None) -> dict[str, Any]:
    """All that hints at a finding is under `opinion`, which the page hides from a blind reader."""
    detectors = [card for card in pipeline.cards if card.role == "detector"]
    own = [threshold for card in detectors for threshold in card.thresholds.values()]
    request = Request(cut_off(min(own, default=1), LEVELS[-1]), assume)
    result, image = pipeline.run(file, "image", request)
    card = wording.detector_of(result, detectors) if result.findings is not None else None
    labels = ("caries", *(card.classes if card else ()))
    unmarked = replace(result, findings=()) if card else result
    return {
        "sha256": hashlib.sha256(file).hexdigest(),
        "result": asdict(unmarked) | {"reason": result.reason and without_commands(result.reason)},
        "assumable": _assumable(result, image, detectors),
        "chart": _chart(unmarked) if result.teeth else None,
        "title": wording.KIND_NAMES.get(str(result.kind), "image").capitalize(),
        "names": [(label, wording.class_name(label, result.kind)) for label in labels],
        "opinion": _opinion(result, card, pipeline.cards) if card else None,
        **(_pictures(file, image) if image else {"picture": None, "thumbnail": None}),
    }


def cut_off(threshold: float, level: int) -> float:
    """Each level divides the threshold's odds, so that any threshold has room on both sides."""
    return threshold / (threshold + (1 - threshold) * _ODDS_PER_LEVEL**level)


def place_of(box: Box, result: Result) -> dict[str, Any]:
    """A box's tooth, and in each notation the words for where it is: plain, then mirrored."""
    return _place(Finding("", 0, box, tooth_at(box, result.teeth or ())), result)


def _assumable(
    result: Result, image: Image | None, detectors: Sequence[ModelCard]
) -> dict[str, str]:
    """The kinds, with their names, as which a reader may have a rejected image analysed."""
    if image is None or not can_be_overruled(result.reason or ""):
        return {}
    kinds = (card.kinds[0] for card in detectors if result.kind in ("other", card.kind))
    # The gate refuses a grey photo, assumed or not.
    return {
        kind: wording.KIND_NAMES[kind] for kind in kinds if kind != "photo" or not image.is_grey
    }


def _place(finding: Finding, result: Result) -> dict[str, Any]:
    views = (finding, result), (replace(finding, tooth=_opposite(finding.tooth)), _mirrored(result))
    words = {name: [wording.place(*view, name) for view in views] for name in NOTATION_NAMES}
    near = [] if finding.tooth else list(teeth_near(finding.box, result.teeth or ()))
    return {"tooth": finding.tooth, "near": near, "words": words}


def _chart(unmarked: Result) -> dict[str, Any]:
    """What the chart says before any mark, since the page adds those that stand."""
    arches, teeth = tooth_chart.chart(unmarked), unmarked.teeth or ()
    return {
        "lower": [
            tooth.number in LOWER_ARCH if tooth.number else jaw_of(tooth.box, teeth) == "lower"
            for tooth in teeth
        ],
        "signs": {number: sign for arch in arches for number, (sign,) in arch.items()},
        "omissions": tooth_chart.omissions(unmarked),
    }


def _mirrored(result: Result) -> Result:
    """The teeth as `Request.mirrored` numbers them, without running the models again."""
    teeth = (replace(tooth, number=_opposite(tooth.number)) for tooth in result.teeth or ())
    return replace(result, mirrored=True, teeth=tuple(teeth))


def _opposite(number: str | None) -> str | None:
    return number and mirrored(number, across=True, down=False)


def _opinion(result: Result, card: ModelCard, cards: Sequence[ModelCard]) -> dict[str, Any]:
    numberer = wording.card_of("numberer", result, cards)
    results = {level: _at(level, result, card) for level in LEVELS}
    first_levels = {
        finding: level for level in reversed(LEVELS) for finding in results[level].findings or ()
    }
    bare_teeth = (each for each in results[0].findings or () if wording.is_bare_tooth(each.label))
    return {
        "models": [card.id],
        "suggestions": [
            {
                "id": f"{finding.label} {finding.box}",
                "label": finding.label,
                "score": finding.score,
                "box": finding.box,
                "outline": finding.outline,
                "place": _place(finding, result),
                "level": first_levels[finding],
            }
            for _, finding in wording.numbered(results[LEVELS[-1]])
        ],
        "outlines": [tooth.outline for tooth in bare_teeth if tooth.outline],
        "levels": [_level(level, results[level]) for level in LEVELS],
        "cautions": wording.cautions(card),
        "assumption": wording.assumption(card) if result.assumed else None,
        "accuracy": [
            *wording.accuracy(card),
            *([numbering_accuracy(numberer)] if numberer else []),
            wording.scores(card),
        ],
    }


def _at(level: int, result: Result, card: ModelCard) -> Result:
    least = {name: round(cut_off(own, level), 4) for name, own in card.thresholds.items()}
    kept = (each for each in result.findings or () if each.score >= least[each.label])
    return replace(result, findings=tuple(kept))


def _level(level: int, result: Result) -> dict[str, Any]:
    way, cost = ("above", "makes more false marks") if level > 0 else ("below", "misses more")
    name = f"{wording.counted(abs(level), 'step')} {way} the model's own"
    caution = f"Sensitivity is {name}: it {cost}, and its measured accuracy does not apply."
    return {
        "level": level,
        "name": name if level else "the model's own",
        "summary": result.summary,
        "advice": wording.advice(result),
        "caution": caution if level else None,
    }


def _pictures(file: bytes, image: Image) -> dict[str, Any]:
    """Made from pixels alone, so no DICOM or EXIF field reaches the browser's storage."""
    if max(image.pixels.shape) < min(max(image.size), _LEAST_SIDE):
        image = read_image(file, min_side=_LEAST_SIDE)
    picture = viewable(image)
    picture.thumbnail((_MOST_SIDE, _MOST_SIDE))
    # A radiograph's contrast gets turned up, which would bring out the blocks of a JPEG.
    whole = _encoded(picture, "png" if image.is_grey else "jpeg")
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    return {"picture": whole, "thumbnail": _encoded(picture, "jpeg")}


def _encoded(picture: PIL.Image.Image, kind: str) -> dict[str, str]:
    file = io.BytesIO()
    picture.save(file, kind, quality=92, compress_level=1)
    return {"type": f"image/{kind}", "data": base64.b64encode(file.getvalue()).decode()}
