import logging
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import PIL.Image
import pytest
from pydicom import uid
from pydicom.pixels import apply_windowing

from cariesight.core.errors import InputError
from cariesight.imaging.quiet import quietly
from cariesight.imaging.reading import read_geometry, read_image, read_patient_id, read_size
from tests.imaging.dicoms import dataset_of, dicom, lut, written
from tests.imaging.pictures import blocky_12_bit_jpeg, difference, photo, radiograph, saved

GREY = radiograph()
DEEP = radiograph(12)
STEPS = np.array([[0, 100, 200, 300, 400]], np.uint16)
LOSSLESS = [
    *uid.UncompressedTransferSyntaxes,
    uid.RLELossless,
    uid.JPEGLossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
]


def shown(samples, **elements):
    """The first row's brightness, from 0 to 1."""
    return pytest.approx(list(read_image(dicom(samples, **elements)).pixels[0] / 65535), abs=1e-4)


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("syntax", LOSSLESS, ids=lambda syntax: syntax.keyword)
def test_lossless_syntaxes_give_the_picture(syntax, bits):
    image = read_image(dicom(radiograph(bits), syntax, bits=bits))
    assert image.size == (80, 48)
    assert difference(image.pixels, radiograph(bits)) < 1e-4


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.JPEGLosslessSV1])
def test_signed_values(syntax):
    pixels = read_image(dicom(DEEP.astype(np.int16) - 2048, syntax, bits=12)).pixels
    assert difference(pixels, DEEP) < 1e-4


def test_bits_above_those_stored_are_ignored():
    assert difference(read_image(dicom(DEEP | (DEEP % 2 << 15), bits=12)).pixels, DEEP) < 1e-4


def test_lossy_jpeg_in_8_and_12_bits():
    assert (
        np.abs(read_image(dicom(GREY, uid.JPEGBaseline8Bit)).pixels - GREY.astype(int)).max() <= 2
    )
    blocks = DEEP.repeat(8, 0).repeat(8, 1)
    data = dicom(blocks, uid.JPEGExtended12Bit, bits=12, stream=blocky_12_bit_jpeg(DEEP))
    assert difference(read_image(data).pixels, blocks) < 1e-4


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize("has_meta", [False, True])
def test_file_without_preamble_or_suffix(tmp_path, has_meta, implicit):
    dataset = dataset_of(
        GREY, uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    )
    if not has_meta:
        del dataset.file_meta
    (path := tmp_path / "IM0001").write_bytes(
        written(dataset, implicit_vr=implicit, little_endian=True)
    )
    assert b"DICM" not in path.read_bytes()
    assert np.array_equal(read_image(path).pixels, GREY)


def test_other_modalities_still_decode():
    assert np.array_equal(read_image(dicom(GREY, Modality="CT")).pixels, GREY)


WINDOW = {"WindowCenter": 200.5, "WindowWidth": 201}
RESCALE = {"RescaleSlope": 2, "RescaleIntercept": -100}
WHOLE_RANGE = [0, 0.25, 0.5, 0.75, 1]
WINDOWED = [0, 0, 0.5, 1, 1]
SQUARES = [step**2 for step in range(201)]


@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        ({}, WHOLE_RANGE),
        (RESCALE, WHOLE_RANGE),
        ({"RescaleSlope": -1, "RescaleIntercept": 0}, WHOLE_RANGE[::-1]),
        (WINDOW, WINDOWED),
        ({"WindowCenter": 200.5, "WindowWidth": 401} | RESCALE, [0, 0.25, 0.75, 1, 1]),
        ({"WindowCenter": 300.5, "WindowWidth": 401} | RESCALE, WINDOWED),
        ({"WindowCenter": [200.5, 100], "WindowWidth": [201, 900]}, WINDOWED),
        ({"WindowCenter": [9000, 200.5], "WindowWidth": [10, 201]}, WINDOWED),
        ({"WindowCenter": 0, "WindowWidth": 0}, WHOLE_RANGE),
        ({"WindowCenter": "", "WindowWidth": "", "RescaleSlope": ""}, WHOLE_RANGE),
        ({"VOILUTSequence": lut(100, SQUARES)} | WINDOW, [0, 0, 0.25, 1, 1]),
        ({"VOILUTSequence": lut(100, SQUARES, form="US")}, [0, 0, 0.25, 1, 1]),
        ({"VOILUTSequence": lut(0, np.arange(402) // 2, bits=8)}, WHOLE_RANGE),
        ({"VOILUTSequence": lut(0, np.arange(65536).clip(100, 300))}, WINDOWED),
        ({"VOILUTSequence": lut(200, SQUARES)} | RESCALE, [0, 0, 0.25, 1, 1]),
        ({"ModalityLUTSequence": lut(100, SQUARES)}, [0, 0, 0.25, 1, 1]),
        ({"ModalityLUTSequence": lut(0, range(400, -1, -1))} | WINDOW, WINDOWED[::-1]),
    ],
)
def test_modality_lut_then_voi_by_precedence(elements, expected):
    assert expected == shown(STEPS, **elements)


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_window_functions_agree_with_pydicom(function):
    dataset = dataset_of(DEEP // 40, WindowCenter=50, WindowWidth=30, VOILUTFunction=function)
    expected = apply_windowing(DEEP // 40, dataset)
    assert np.abs(read_image(written(dataset)).pixels - expected).max() <= 0.51


def test_window_written_with_a_decimal_comma():
    data = dicom(STEPS, **WINDOW).replace(b"200.5", b"200,5")
    assert np.array_equal(read_image(data).pixels, read_image(dicom(STEPS, **WINDOW)).pixels)


@pytest.mark.parametrize(
    "elements",
    [
        {"PhotometricInterpretation": "MONOCHROME1"},
        {"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "INVERSE"},
        {"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "IDENTITY"},
        {"PresentationLUTShape": "INVERSE"},
    ],
)
def test_negatives_are_inverted_once_and_after_the_window(elements):
    assert np.array_equal(read_image(dicom(255 - GREY, **elements)).pixels, GREY)
    assert shown(STEPS, WindowCenter=100.5, WindowWidth=201, **elements) == [1, 0.5, 0, 0, 0]


def test_padding_is_black_and_takes_no_share_of_the_range():
    dataset = dataset_of(np.array([[65001, 65000, 100, 200, 300, 65000]], np.uint16))
    dataset.add_new("PixelPaddingValue", "US", 65000)
    dataset.add_new("PixelPaddingRangeLimit", "US", 65535)
    assert read_image(written(dataset)).pixels.tolist() == [[0, 0, 0, 32768, 65535, 0]]


def test_metal_that_equals_the_padding_value_stays_white():
    dataset = dataset_of(
        np.array([[0, 200, 0, 100]], np.uint8), PhotometricInterpretation="MONOCHROME1"
    )
    dataset.add_new("PixelPaddingValue", "US", 0)
    assert read_image(written(dataset)).pixels.tolist() == [[0, 55, 255, 155]]


def test_colour_in_each_form():
    ycbcr = np.asarray(PIL.Image.fromarray(photo()).convert("YCbCr"))
    rgb_jpeg = saved(photo(), "JPEG", quality=100, keep_rgb=True)
    for data in (
        dicom(photo()),
        dicom(photo(), PlanarConfiguration=1, PixelData=photo().transpose(2, 0, 1).tobytes()),
        dicom(ycbcr, PhotometricInterpretation="YBR_FULL"),
        dicom(photo(), uid.JPEGBaseline8Bit, PhotometricInterpretation="YBR_FULL_422"),
        dicom(photo(), uid.JPEGBaseline8Bit, stream=rgb_jpeg),
        dicom(photo(), uid.JPEGLosslessSV1),
        dicom(photo(), uid.JPEG2000Lossless),
    ):
        assert np.abs(read_image(data).pixels - photo().astype(int)).max() <= 4


def test_grey_saved_as_colour_is_grey():
    assert np.array_equal(read_image(dicom(np.dstack([GREY] * 3))).pixels, GREY)


def test_palette():
    dataset = dataset_of(GREY, PhotometricInterpretation="PALETTE COLOR")
    index = np.arange(256)
    for colour, levels in {"Red": index, "Green": index // 2, "Blue": 255 - index}.items():
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        entries = (levels * 257).astype("<u2").tobytes()
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", entries)
    assert np.array_equal(read_image(written(dataset)).pixels, photo())


@pytest.mark.parametrize(
    ("directions", "stored"),
    [
        ("L\\F", GREY),
        ("R\\F", GREY[:, ::-1]),
        ("L\\H", GREY[::-1]),
        ("RP\\HA", GREY[::-1, ::-1]),
        ("F\\L", GREY.T),
        ("H\\L", np.rot90(GREY, -1)),
        ("F\\R", np.rot90(GREY, 1)),
        ("A\\F", GREY),
        ("P\\F", GREY),
        ("P\\H", np.rot90(GREY, 2)),
        ("H\\A", np.rot90(GREY, -1)),
        ("R\\P", GREY),
        ("R", GREY),
        ("", GREY),
    ],
)
def test_patient_orientation(tmp_path, directions, stored):
    (path := tmp_path / "a.dcm").write_bytes(dicom(stored, PatientOrientation=directions))
    assert np.array_equal(read_image(path).pixels, GREY)
    assert read_image(path).size == read_size(path) == (80, 48)
    assert read_geometry(path)[0] == stored.shape[::-1]


def test_field_of_view_flip_is_not_applied_a_second_time():
    data = dicom(GREY, FieldOfViewHorizontalFlip="YES", FieldOfViewRotation=90)
    assert np.array_equal(read_image(data).pixels, GREY)


@pytest.mark.parametrize(
    ("data", "expected"),
    [(dicom(GREY), "P-0042"), (dicom(GREY, PatientID=" "), None), (saved(GREY, "PNG"), None)],
    ids=["dicom", "blank", "png"],
)
def test_patient_id(tmp_path, data, expected):
    (tmp_path / "a").write_bytes(data)
    assert read_patient_id(tmp_path / "a") == expected


def test_header_text_reaches_no_message_warning_or_log(recwarn, caplog):
    data = dicom(GREY, SpecificCharacterSet="ISO_IR 100").replace(b"ISO_IR 100", b"Erika Exam")
    caplog.set_level(logging.DEBUG)
    with pytest.raises(InputError) as caught:
        read_image(data.replace(b"MONOCHROME2 ", b"Erika Exampl"))
    assert "Exam" not in "".join(traceback.format_exception(caught.value, limit=0)) + caplog.text
    assert not recwarn


def test_warnings_of_other_threads_and_later_code_still_show(recwarn):
    with quietly(), ThreadPoolExecutor(1) as pool:
        warnings.warn("a decoder's", stacklevel=1)
        pool.submit(warnings.warn, "another thread's").result()
    warnings.warn("a later one", stacklevel=1)
    assert [str(warning.message) for warning in recwarn] == ["another thread's", "a later one"]
