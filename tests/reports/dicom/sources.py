"""Source images of every kind, each with a bright spot on a ramp, and results that mark it."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from pydicom import dcmread, uid

from cariesight.core.result import Finding
from cariesight.imaging.reading import read_image
from cariesight.workflows.dicom_results import write_dicom_results
from tests.imaging.dicoms import dataset_of, written
from tests.reports.examples import analysed, card

SPOT = (30, 10, 44, 18)
"""In stored pixels."""
STUDY = {"StudyInstanceUID": "1.2.3.1", "SeriesInstanceUID": "1.2.3.2"}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def samples(top=4095):
    down, across = np.mgrid[:60, :100]
    values = (across + 2 * down) / 300 * top
    values[SPOT[1] : SPOT[3], SPOT[0] : SPOT[2]] = top
    return values.astype(np.min_scalar_type(top))


def colour_samples():
    return np.dstack([samples(255), samples(255) // 2, samples(255) // 3])


def source_of(pixels=None, syntax=uid.ExplicitVRLittleEndian, **elements):
    return dataset_of(samples() if pixels is None else pixels, syntax, **STUDY | elements)


def spot_in(image):
    """The box of the brightest pixels, in the upright image."""
    grey = np.atleast_3d(image.pixels)[..., 0]
    rows, columns = np.nonzero(grey == grey.max())
    return tuple(map(float, (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)))


def results_for(source, folder, result=None, cards=None, **finding):
    """The objects that are written, by name. By default the spot is caries on tooth 36."""
    path = folder / "source.dcm"
    path.write_bytes(written(source))
    image = read_image(path)
    mark = replace(Finding("caries", 0.83, spot_in(image), "36"), **finding)
    result = result or analysed(mark, width=image.size[0], height=image.size[1], region=None)
    paths = write_dicom_results(path, result, image, folder / "out", cards or [card()])
    return {path.suffixes[-2][1:]: dcmread(path) for path in paths}


def errors_in(path):
    """What dicom3tools' validator objects to."""
    said = subprocess.run(["dciodvfy", path], capture_output=True).stderr.decode(errors="replace")
    assert any(name in said for name in ("ComprehensiveSR", "PresentationState", "SCImage")), said
    return [line for line in said.splitlines() if "Error" in line]
