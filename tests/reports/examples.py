"""Cards and results to report on."""

from cariesight.core.card import ClassAccuracy, Measurement, ModelCard, Preparation
from cariesight.core.estimate import Estimate
from cariesight.core.result import Finding, Result, Tooth
from cariesight.core.teeth import ARCHES, NUMBERS, UNNUMBERED

CARIES = Finding("caries", 0.6, (60.0, 90.0, 80.0, 110.0))
RESTORATION = Finding("restoration", 0.9, (280.0, 90.0, 310.0, 120.0))
MEASURED = ClassAccuracy(
    truths=71,
    ap=Estimate(0.4),
    sensitivity=Estimate(0.48, 0.35, 0.6),
    precision=Estimate(0.5),
    false_positives_per_image=Estimate(0.92, 0.6, 1.3),
)


def card(classes=("restoration", "caries"), split="test", measured=MEASURED):
    about = {"data": "a clinic", "rule": "IoU 0.3", "images": 39, "unit": "image"}
    figures = {"classes": {classes[-1]: measured}}
    return ModelCard(
        name="finder",
        role="detector",
        kind="panoramic",
        classes=classes,
        boxes="lesion",
        preparation=Preparation(channels=1, span=640),
        nms_iou=0.3,
        thresholds=dict.fromkeys(classes, 0.3),
        thresholds_from="validation",
        parameters=1,
        measurements=(Measurement(split=split, **about, **figures),) if split else (),
        backbone="none",
        licence="Apache-2.0",
        command="cariesight train",
    )


def analysed(*findings, image="a.png", **changes):
    fields = {
        "width": 400,
        "height": 200,
        "kind": "panoramic",
        "models": ("locator@1", "finder@1"),
        "region": (40.0, 50.0, 360.0, 170.0),
    }
    return Result(
        image=str(image),
        status="analysed",
        findings=findings,
        **fields | changes,
    )


def not_analysed(status, image="a.png"):
    return Result(image=str(image), status=status, reason="Export it again.", models=("finder@1",))


def mouth(absent=(), unnumbered=(), mirrored=False):
    """Teeth 20 wide from x 40 to 360, which meet at y 110."""
    return tuple(
        Tooth(None if number in unnumbered else number, 0.9, (x, y, x + 20.0, y + 60.0))
        for arch, y in zip(ARCHES, (50.0, 110.0), strict=True)
        for number, x in zip(arch[:: -1 if mirrored else 1], range(40, 360, 20), strict=True)
        if number not in absent
    )


def numberer():
    classes = (*NUMBERS, UNNUMBERED)
    changes = {"name": "counter", "role": "numberer", "boxes": "tooth"}
    return card(classes).model_copy(update=changes | {"measurements": card(["teeth"]).measurements})
