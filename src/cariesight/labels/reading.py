"""Reading labels of any format."""

from functools import partial
from pathlib import Path

from cariesight.core.case import LabelSet
from cariesight.core.errors import InputError
from cariesight.labels.assembly import assemble
from cariesight.labels.builder import Builder
from cariesight.labels.collector import collector_paused
from cariesight.labels.joining import join
from cariesight.labels.recognition import read_source


def read_labels(
    path: Path,
    *,
    images: Path | None = None,
    readers_from_classes: bool = False,
    like: LabelSet | None = None,
    check_sizes: bool = True,
) -> LabelSet:
    """Read a label file or an export's folder, whose format is recognised from its content.

    Args:
        images: Where the images are, if they are not beside the labels.
        readers_from_classes: Each class is really a reader, who saw every image and marked caries.
        like: Labels of the same images. They give a COCO results list its ids, and formats that
            store shares of the image's size their sizes.
        check_sizes: Compare each declared size with the image's header. Without this, an image
            is opened only if no size is declared, or one that differs from that in `like`.

    A file that names no reader gets one named after it. What was mended or left out is in the
    set's `notes`; what cannot be understood is an InputError that names the file and the entry.
    """
    if images is not None and not images.is_dir():
        raise InputError(f"{images} is not a folder. --images takes the folder of the images.")
    builder = Builder(path, images, like)
    with collector_paused():
        read_source(builder)
        builders = [Builder(file, images, like) for file in builder.separate_files]
        for each in builders:
            each.notes, builder.notes = builder.notes, []
            read_source(each)
        finish = partial(
            assemble, readers_from_classes=readers_from_classes, check_sizes=check_sizes
        )
        return join([finish(each) for each in builders or [builder]])
