"""The three objects, read back by highdicom, checked by dicom3tools and rendered by dcmtk."""

import json
import subprocess

import highdicom
import numpy as np
import PIL.Image
import pytest
from pydicom import dcmread, uid
from pydicom.sr.codedict import codes

import cariesight
from cariesight.core.teeth import NUMBERS
from cariesight.datasets.drawn.panoramic import draw_panoramic
from cariesight.imaging.reading import read_image
from cariesight.reports.dicom.codes import TOOTH_CODES
from cariesight.workflows.dicom_results import write_dicom_results
from tests.imaging.dicoms import lut, written
from tests.reports.dicom.sources import (
    SPOT,
    colour_samples,
    errors_in,
    needs,
    results_for,
    samples,
    source_of,
)
from tests.reports.examples import RESTORATION, analysed, card, not_analysed

ORIENTATIONS = ["L\\F", "R\\F", "L\\H", "R\\H", "F\\L", "F\\R", "H\\L", "H\\R", "A\\H"]
KINDS = {
    "panoramic": {"PatientOrientation": "H\\R", "PixelSpacing": [0.1, 0.2]},
    "intraoral": {
        "SOPClassUID": uid.DigitalIntraOralXRayImageStorageForPresentation,
        "syntax": uid.JPEGLSLossless,
        "VOILUTSequence": lut(0, np.sqrt(np.arange(4096)) * 1000),
    },
    "computed": {
        "SOPClassUID": uid.ComputedRadiographyImageStorage,
        "syntax": uid.ImplicitVRLittleEndian,
        "pixels": 4095 - samples(),
        "PhotometricInterpretation": "MONOCHROME1",
    },
    "scanned": {"SOPClassUID": uid.SecondaryCaptureImageStorage, "pixels": samples(255)},
    "one frame": {
        "SOPClassUID": uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
        "NumberOfFrames": 1,
        "syntax": uid.ExplicitVRBigEndian,
    },
    "photo": {"SOPClassUID": uid.VLPhotographicImageStorage, "pixels": colour_samples()},
}
GREYS = {
    "no window": {},
    "window": {"WindowCenter": 1500, "WindowWidth": 2000},
    "window for other values": {"WindowCenter": 40000, "WindowWidth": 100},
    "sigmoid table": {"WindowCenter": 1500, "WindowWidth": 2000, "VOILUTFunction": "SIGMOID"},
    "table": {"VOILUTSequence": KINDS["intraoral"]["VOILUTSequence"]},
    "rescaled": {"RescaleSlope": -2, "RescaleIntercept": 9000, "RescaleType": "US"},
    "signed": {"pixels": samples().astype(np.int16) - 2000},
    "inverted": KINDS["computed"],
    "inverted table": KINDS["computed"] | {"VOILUTSequence": KINDS["intraoral"]["VOILUTSequence"]},
    "padded table": {
        "pixels": np.pad(samples().astype(np.int16), ((0, 0), (3, 3)), constant_values=-32000),
        "PixelPaddingValue": -32000,
        "PhotometricInterpretation": "MONOCHROME1",
    },
    "inverse shape": {"PresentationLUTShape": "INVERSE"},
    "8 bits": KINDS["scanned"],
} | {name: {"PatientOrientation": name} for name in ORIENTATIONS[1:]}


def groups_of(report):
    return highdicom.sr.srread(report.filename).content.get_planar_roi_measurement_groups()


def evaluations_of(report):
    items = report.ContentSequence[-1].ContentSequence
    return [item.get("TextValue") or item.ConceptCodeSequence[0].CodeMeaning for item in items]


def test_every_tooth_has_the_code_that_cid_4018_gives_its_name():
    meanings = {code.value: code.meaning.lower() for code in codes.cid4018.concepts.values()}
    sides = ["maxillary right", "maxillary left", "mandibular left", "mandibular right"]
    places = ["central", "lateral", "canine", "first premolar", "second premolar"]
    places += ["first molar", "second molar", "third molar"]
    assert sorted(TOOTH_CODES) == sorted(NUMBERS)
    for (quadrant, place), code in TOOTH_CODES.items():
        assert f"{sides[int(quadrant) - 1]} {places[int(place) - 1]} " in meanings[code.value]


@pytest.mark.parametrize(
    "elements", [*KINDS.values(), *({"PatientOrientation": each} for each in ORIENTATIONS)]
)
def test_a_box_reads_back_on_the_stored_pixels_that_it_marks(tmp_path, elements):
    objects = results_for(source_of(**elements), tmp_path)
    x0, y0, x1, y1 = SPOT
    frame = [x0, y0, x1, y0, x1, y1, x0, y1, x0, y0]
    (group,) = groups_of(objects["report"])
    assert group.roi.value.ravel().tolist() == frame
    assert group.roi.ContentSequence[0].referenced_sop_instance_uid == "1.2.3.4"
    (line,) = objects["presentation"].GraphicAnnotationSequence[0].GraphicObjectSequence
    assert (line.GraphicType, line.GraphicData) == ("POLYLINE", frame)


def test_a_finding_has_its_code_tooth_score_and_outline(tmp_path):
    outline = (((60.0, 10.0), (70.0, 10.0), (65.0, 18.0)),)
    objects = results_for(source_of(PatientOrientation="R\\F"), tmp_path, outline=outline)
    box, shape = groups_of(objects["report"])
    assert (box.finding_type.value, box.finding_type.scheme_designator) == ("80967001", "SCT")
    assert box.finding_sites[0].value == codes.cid4018.MandibularLeftFirstMolarTooth
    assert box.get_measurements()[0].value == 0.83
    assert shape.tracking_uid == box.tracking_uid
    assert shape.roi.value.tolist() == [[40, 10], [30, 10], [35, 18], [40, 10]]
    line = objects["presentation"].GraphicAnnotationSequence[0].GraphicObjectSequence[1]
    assert line.GraphicData == shape.roi.GraphicData
    said = evaluations_of(objects["report"])
    assert said[:4] == ["cariesight", cariesight.__version__, "model locator@1", "model finder@1"]
    assert objects["report"].VerificationFlag == "UNVERIFIED"
    assert all("not a medical device" in each.to_json() for each in objects.values())


@needs("dciodvfy")
@pytest.mark.parametrize("kind", KINDS)
def test_dciodvfy_finds_no_error(tmp_path, kind):
    outline = (((31.0, 11.0), (40.0, 11.0), (35.0, 17.0)),)
    objects = results_for(source_of(**KINDS[kind]), tmp_path, outline=outline)
    assert [errors_in(each.filename) for each in objects.values()] == [[], [], []]
    is_colour = objects["presentation"].SOPClassUID == uid.ColorSoftcopyPresentationStateStorage
    assert is_colour == (kind == "photo")


@needs("dciodvfy")
@pytest.mark.parametrize(
    "result", [analysed(), analysed(RESTORATION), not_analysed("rejected"), not_analysed("error")]
)
def test_other_results_are_valid_too_even_without_a_patient(tmp_path, result):
    source = source_of()
    del source.PatientName, source.PatientID
    for each in results_for(source, tmp_path, result).values():
        assert errors_in(each.filename) == []
        assert (each.PatientName, each.PatientID, each.StudyDate) == ("", "", "")


@needs("dciodvfy")
def test_any_class_name_is_valid(tmp_path):
    source = source_of(SpecificCharacterSet="ISO_IR 100", PatientName="Müller^Jörg")
    objects = results_for(source, tmp_path, label="深\\龋\n" * 40)
    assert groups_of(objects["report"])[0].finding_type.meaning.startswith("深 龋")
    for each in objects.values():
        assert errors_in(each.filename) == []
        assert each.PatientName == "Müller^Jörg"


@needs("dcmp2pgm")
@pytest.mark.parametrize("look", GREYS)
def test_dcmtk_shows_the_presentation_state_as_the_reader_sees_the_image(tmp_path, look):
    state = results_for(source_of(**GREYS[look]), tmp_path)["presentation"]
    source, shown = tmp_path / "source.dcm", tmp_path / "shown.pgm"
    subprocess.run(["dcmp2pgm", "-p", state.filename, source, shown], check=True)
    pixels = read_image(source).pixels
    expected = pixels / np.iinfo(pixels.dtype).max * 255
    assert np.abs(np.asarray(PIL.Image.open(shown)) - expected).max() < 2
    assert ("VOILUTSequence" in state.SoftcopyVOILUTSequence[0]) == ("table" in look)


def test_the_displayed_area_starts_at_the_pixel_that_is_turned_to_the_top_left(tmp_path):
    state = results_for(source_of(**KINDS["panoramic"]), tmp_path)["presentation"]
    (area,) = state.DisplayedAreaSelectionSequence
    assert area.DisplayedAreaTopLeftHandCorner == [100, 60]
    assert area.DisplayedAreaBottomRightHandCorner == [1, 1]
    assert area.PresentationPixelAspectRatio == [1, 2]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("declared", "name"),
    [
        ("ISO_IR 100", "Müller^Jörg".encode("latin-1")),
        ("ISO_IR 144", "Иванов^Иван".encode("iso8859-5")),
        ("GB18030", "王^小东".encode("gb18030")),
        (["", "ISO 2022 IR 87"], b"Yamada^Tarou=\x1b$B;3ED\x1b(B^\x1b$BB@O:\x1b(B"),
        (None, "Иванов^Иван".encode("cp1251")),
        ("UTF-8", "Müller^Jörg".encode()),
    ],
)
def test_the_patient_is_copied_byte_for_byte(tmp_path, declared, name):
    odd = {"PatientSex": "U", "PatientBirthDate": "1.2.1980"}
    source = source_of(SpecificCharacterSet=declared, PatientName=name, **odd)
    source.add_new("PixelSpacing", "LO", ["0,1", "0,1"])
    objects = results_for(source, tmp_path)
    assert len(objects) == 3
    for each in objects.values():
        assert each.get_item("PatientName").value.rstrip() == name
        assert each.get("SpecificCharacterSet") == declared
        assert (each.StudyInstanceUID, each.PatientSex) == ("1.2.3.1", "U")


def test_an_image_that_was_not_analysed_says_so(tmp_path):
    objects = results_for(source_of(), tmp_path, not_analysed("rejected"))
    assert list(objects) == ["report", "capture"]
    assert len(list((tmp_path / "out").iterdir())) == 2
    assert all(each.SeriesDescription.startswith("NOT ANALYSED") for each in objects.values())
    said = evaluations_of(objects["report"])
    assert {"Not Attempted", "Not analysed. Export it again."} <= set(said)
    assert "caries" not in " ".join(said).replace("cariesight", "").lower()


def test_no_finding_says_only_that_none_was_marked(tmp_path):
    objects = results_for(source_of(), tmp_path, analysed())
    assert {"Succeeded", analysed().summary} <= set(evaluations_of(objects["report"]))
    assert not groups_of(objects["report"])
    (notice,) = objects["presentation"].GraphicAnnotationSequence
    assert "does not rule out" in notice.TextObjectSequence[0].UnformattedTextValue


def test_a_tooth_that_is_only_outlined_is_not_reported_as_normal(tmp_path):
    assert not groups_of(results_for(source_of(), tmp_path, label="normal")["report"])


def test_uids_are_new_and_change_only_with_the_image_or_result(tmp_path):
    def uids(source, **finding):
        objects = results_for(source, tmp_path, **finding).values()
        return {value for o in objects for value in (o.SOPInstanceUID, o.SeriesInstanceUID)}

    first = uids(source_of())
    assert len(first) == 6
    assert uids(source_of(syntax=uid.RLELossless, InstitutionName="added")) == first
    assert not first & uids(source_of(), score=0.5)
    assert not first & uids(source_of(SOPInstanceUID="1.2.3.5"))
    assert not first & uids(source_of(PatientID="corrected"))


def test_a_source_with_no_study_gets_nothing_and_the_cause(tmp_path, caplog):
    assert results_for(source_of(StudyInstanceUID=""), tmp_path) == {}
    PIL.Image.fromarray(samples(255)).save(path := tmp_path / "a.png")
    assert write_dicom_results(path, analysed(), read_image(path), tmp_path / "out", [card()]) == []
    assert "no StudyInstanceUID" in caplog.text
    assert "not a DICOM file" in caplog.text
    assert not (tmp_path / "out").exists()


def test_detect_writes_the_objects_and_does_not_analyse_them(cli, tmp_path):
    content = written(source_of(draw_panoramic(0).image.pixels))
    (tmp_path / "a.dcm").write_bytes(content)
    done = cli("detect", tmp_path / "a.dcm", "--dicom", "--json", "--out", tmp_path / "out")
    paths = sorted((tmp_path / "out" / "dicom").glob("*.dcm"))
    assert len(groups_of(dcmread(paths[-1]))) == len(json.loads(done.out)["findings"]) > 0
    assert (tmp_path / "a.dcm").read_bytes() == content

    again = cli("detect", *paths, "--dicom", "--json", "--out", tmp_path / "again")
    reasons = [json.loads(line)["reason"] for line in again.out.splitlines()]
    assert ["a result that cariesight wrote" in reason for reason in reasons] == [True] * 3
    assert not list((tmp_path / "again").rglob("*.dcm"))
