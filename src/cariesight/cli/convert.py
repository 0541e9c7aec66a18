"""`cariesight convert`."""

from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli.console import say
from cariesight.cli.options import Classes, Images, Patients, ReadersFromClasses
from cariesight.reports.wording import counted


def command(
    labels: Annotated[Path, typer.Argument(help="A label file, or the folder of an export.")],
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="NAME.json for COCO, NAME.csv, or a folder for YOLO."),
    ],
    like: Annotated[
        Path | None,
        typer.Option(metavar="LABELS", help="The COCO file whose ids a results list uses."),
    ] = None,
    whole_teeth: Annotated[
        bool,
        typer.Option(
            "--whole-teeth", help="Turn teeth and lesions into whole teeth, normal or caries."
        ),
    ] = False,
    images: Images = None,
    classes: Classes = None,
    patients: Patients = None,
    readers_from_classes: ReadersFromClasses = False,
) -> None:
    """Convert labels to COCO, YOLO or CSV.

    Reads those, VOC, CVAT, Label Studio, LabelMe, AnnotationWeb, DENTEX, masks and detect's JSON.
    """
    written = cariesight.convert(
        labels,
        out,
        images=images,
        classes=classes,
        patients=patients,
        readers_from_classes=readers_from_classes,
        like=like,
        whole_teeth=whole_teeth,
    )
    objects = sum(len(findings) for case in written.cases for findings in case.readings.values())
    say(
        f"Converted {counted(len(written.cases), 'image')}, with {counted(objects, 'object')} by "
        f"{counted(len(written.readers), 'reader')}, to {out}. "
        f"Classes: {', '.join(written.classes) or 'none'}."
    )
