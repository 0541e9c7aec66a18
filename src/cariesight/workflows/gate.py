"""Accept or refuse photos as pictures of teeth, and crop those that are accepted."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cariesight.core.errors import InputError
from cariesight.core.gate import DEFAULT_LIMITS, GateLimits, GateResult, check_margin
from cariesight.imaging.reading import ImageSource, PathLike
from cariesight.runtime.pipeline import unreadable
from cariesight.workflows.batches import Batch, Paths, name_of, pipeline_for_one, writable_folder


def gate(
    image: ImageSource,
    *,
    models: Paths = (),
    limits: GateLimits = DEFAULT_LIMITS,
    name: str | None = None,
) -> GateResult:
    """Check one photo: a path, a file's bytes, a NumPy array or a Pillow image.

    An image that cannot be read is refused like any other; nothing is raised. `models` are bundle
    folders or names that take over from the bundled locator.
    """
    return pipeline_for_one(models).gate(image, name_of(image, name), limits)


def gate_all(
    paths: Paths,
    *,
    out: PathLike | None = None,
    models: Paths = (),
    limits: GateLimits = DEFAULT_LIMITS,
    margin: float = 0,
) -> Iterator[GateResult]:
    """Yield a result for each image in these files and folders, in order, in constant memory.

    With `out`, the crop of each accepted photo is written there as the results are drawn, with
    `margin` around it as a share of its longer side. No file is ever replaced.
    """
    check_margin(margin)
    batch = Batch(paths, models, skip=None if out is None else Path(out))
    folder = None if out is None else writable_folder(out)

    def checked(path: Path) -> GateResult:
        result = batch.pipeline.gate(path, str(path), limits)
        if folder is None or not result.accepted:
            return result
        from cariesight.reports.crops import write_crop

        try:
            crop = result.crop(margin)
        except InputError as error:
            return unreadable(result.image, error)
        return replace(result, crop_file=str(write_crop(folder, path, crop)))

    return batch.map(checked)
