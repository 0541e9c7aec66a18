"""The files that `gate --out` writes."""

import io
from pathlib import Path

import PIL.Image

from cariesight.core.files import write_atomically
from cariesight.reports.results_folder import output_name


def write_crop(folder: Path, source: Path, crop: PIL.Image.Image) -> Path:
    """Name the crop after its source, and number it if another file already has that name."""
    buffer = io.BytesIO()
    # Small lesions are specks of colour, which the usual subsampling would smear.
    crop.save(buffer, "JPEG", quality=95, subsampling=0)
    stem, number = output_name(source), 1
    path = folder / f"{stem}.jpg"
    while path.exists():
        if path.is_file() and path.read_bytes() == buffer.getvalue():
            return path
        number += 1
        path = folder / f"{stem}-{number}.jpg"
    write_atomically(path, buffer.getvalue())
    return path
