"""Find caries in one image, or in files and folders."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from cariesight.core.card import DentalKind
from cariesight.core.errors import UsageError
from cariesight.core.request import Request
from cariesight.core.result import Result
from cariesight.core.teeth import NOTATION_NAMES, Notation
from cariesight.imaging.reading import ImageSource, PathLike
from cariesight.workflows.batches import Batch, Paths, name_of, pipeline_for_one, writable_folder
from cariesight.workflows.extras import require_dicom_extra


def detect(
    image: ImageSource,
    *,
    models: Paths = (),
    threshold: float | None = None,
    assume: DentalKind | None = None,
    mirrored: bool = False,
    name: str | None = None,
) -> Result:
    """Analyse one image: a path, a file's bytes, a NumPy array or a Pillow image.

    An image that cannot be read or is not dental gives a result that says so; nothing is raised.
    `models` are bundle folders or names that take over their role and kind, `threshold` replaces
    the models' own score cut-offs, and `assume` overrides the locator's verdict. With
    `mirrored`, the patient's right is taken to be on the image's right.
    """
    request = Request(threshold, assume, mirrored)
    return pipeline_for_one(models).run(image, name_of(image, name), request)[0]


def detect_all(
    paths: Paths,
    *,
    out: PathLike | None = None,
    models: Paths = (),
    threshold: float | None = None,
    assume: DentalKind | None = None,
    mirrored: bool = False,
    notation: Notation = "fdi",
    explain: bool = False,
    dicom: bool = False,
) -> Iterator[Result]:
    """Yield a result for each image in these files and folders, in order, in constant memory.

    With `out`, overlays and reports are written there as the results are drawn, and images that
    an earlier call finished are not analysed again. The folder's index is written at the end.
    Those outputs number teeth in `notation`; `explain` adds a heat map for each lesion, and `dicom`
    adds DICOM objects for each DICOM file.
    """
    request = Request(threshold, assume, mirrored)
    if notation not in NOTATION_NAMES:
        raise UsageError(f"The notation is one of: {', '.join(NOTATION_NAMES)}.")
    if out is None and (explain or dicom):
        raise UsageError(f"--{'dicom' if dicom else 'explain'} needs --out, a folder to write to.")
    if dicom:
        require_dicom_extra()
    batch = Batch(paths, models)
    if out is None:
        return batch.map(lambda path: batch.pipeline.run(path, str(path), request)[0])
    return _into_folder(writable_folder(out), batch, request, notation, explain, dicom)


def _into_folder(
    out: Path, batch: Batch, request: Request, notation: Notation, explain: bool, dicom: bool
) -> Iterator[Result]:
    from cariesight.reports.results_folder import ResultsFolder
    from cariesight.workflows.explain import heat_maps

    pipeline, write_dicom = batch.pipeline, None
    if dicom:
        from cariesight.workflows.dicom_results import write_dicom_results

        write_dicom = partial(
            write_dicom_results,
            cards=pipeline.cards,
            threshold=request.threshold,
            notation=notation,
        )
    with ResultsFolder(
        out,
        cards=pipeline.cards,
        threshold=request.threshold,
        settings=f"{pipeline.fingerprint} {request} {explain}",
        notation=notation,
        write_dicom=write_dicom,
    ) as folder:

        def saved(path: Path) -> Result:
            result = folder.finished(path)
            if result is None:
                result, image = pipeline.run(path, str(path), request)
                heat = heat_maps(pipeline, result, image) if explain else None
                folder.save(path, result, image, heat)
            return result

        for result in batch.map(saved):
            folder.add(Path(result.image), result)
            yield result
