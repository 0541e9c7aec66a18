"""Telling the format from the content, and handing each file to its reader."""

from cariesight.labels.builder import Builder
from cariesight.labels.documents import read_json
from cariesight.labels.formats import coco, detections
from cariesight.labels.names import subset_in


def read_source(builder: Builder) -> None:
    source = builder.source
    builder.reader = source.stem
    for path in sorted(source.glob("*.json")) if source.is_dir() else [source]:
        if source.is_dir():
            builder.subset = subset_in(path.stem)
            if not builder.subset:
                continue
        document = read_json(path)
        with builder.parsing(path, "COCO"):
            if isinstance(document, dict) and "images" in document:
                coco.read(builder, document)
            elif isinstance(document, dict):
                detections.read(builder, [document])
            elif document and "status" in document[0]:
                detections.read(builder, document)
            else:
                coco.read_results(builder, document)
