import os
import struct
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from cariesight.core.errors import InputError
from cariesight.imaging import limits
from cariesight.imaging.dicom import files
from cariesight.imaging.reading import read_image, read_size
from tests.imaging.dicoms import dataset_of, dicom, written
from tests.imaging.pictures import deep_png, lossless_jpeg, radiograph, saved, zeroed

GREY = radiograph(8, (96, 160))
DEEP = radiograph(12)
JPEG = saved(GREY, "JPEG", quality=95)
CHECKED = {
    "jpeg": JPEG,
    "rgb jpeg": saved(np.dstack([GREY] * 3), "JPEG", quality=95),
    "optimised jpeg": saved(GREY, "JPEG", quality=95, optimize=True),
    "progressive jpeg": saved(GREY, "JPEG", quality=95, progressive=True),
    "png": saved(GREY, "PNG"),
    "dicom jpeg": dicom(GREY, uid.JPEGBaseline8Bit),
    "dicom jpeg lossless": dicom(DEEP, uid.JPEGLosslessSV1, bits=12),
    "dicom jpeg-ls": dicom(DEEP, uid.JPEGLSLossless),
    "dicom jpeg 2000": dicom(DEEP, uid.JPEG2000Lossless),
    "dicom rle": dicom(DEEP, uid.RLELossless),
}
FILES = CHECKED | {
    **{name: saved(GREY, name) for name in ("TIFF", "BMP", "GIF", "WEBP")},
    "dicom": dicom(DEEP),
}


@pytest.mark.parametrize("share", [0.05, 0.5, 0.98])
@pytest.mark.parametrize("name", FILES)
def test_truncated_file_is_an_error(name, share, capfd, recwarn):
    with pytest.raises(InputError, match=r"damaged|cut short"):
        read_image(FILES[name][: int(len(FILES[name]) * share)])
    assert capfd.readouterr() == ("", "")
    assert not recwarn


@pytest.mark.parametrize("min_side", [None, 20])
@pytest.mark.parametrize("name", CHECKED)
def test_zeroed_stretch_is_an_error_and_the_next_file_is_read(name, min_side, capfd):
    with pytest.raises(InputError, match="damaged"):
        read_image(zeroed(CHECKED[name]), min_side=min_side)
    assert read_image(CHECKED[name]).is_grey
    assert capfd.readouterr() == ("", "")


def test_zeroed_sector_anywhere_in_the_detail_of_a_progressive_jpeg():
    data = CHECKED["progressive jpeg"]
    for at in range(600, len(data) - 600, 100):
        with pytest.raises(InputError, match="damaged"):
            read_image(data[:at] + bytes(512) + data[at + 512 :])


@pytest.mark.parametrize("options", [{"progressive": True}, {"optimize": True}])
def test_black_border_that_encodes_to_zeros_is_not_damage(options):
    data = saved(np.pad(GREY, 600), "JPEG", **options)
    assert bytes(512) in data
    assert read_image(data).size == (1360, 1296)


def test_download_that_was_never_filled_is_an_error():
    with pytest.raises(InputError, match="damaged"):
        read_image(JPEG[:2000].ljust(len(JPEG), b"\0"))


@pytest.mark.parametrize(
    "data",
    [
        JPEG[:-2],
        JPEG[:-2] + bytes(40) + JPEG[-2:],
        JPEG + b"a phone's video trailer \xff\xd8\xff",
        JPEG[:20] + b"junk" + JPEG[20:],
        JPEG.replace(b"\x01\x01\x00\x00\x3f\x00", b"\x01\x01\x00\x00\x00\x00"),
    ],
    ids=["no end marker", "padding", "trailer", "junk between segments", "scan parameters"],
)
def test_harmless_jpeg_quirks_are_not_damage_and_hide_none(data):
    assert data != JPEG
    assert np.array_equal(read_image(data).pixels, read_image(JPEG).pixels)
    with pytest.raises(InputError, match="damaged"):
        read_image(zeroed(data))


@given(st.sampled_from(sorted(FILES)), st.integers(0, 700), st.binary(min_size=1, max_size=6))
def test_garbled_header_gives_an_image_or_an_input_error(name, at, garbage):
    with suppress(InputError):
        image = read_image(FILES[name][:at] + garbage + FILES[name][at + len(garbage) :])
        assert image.pixels.shape[1::-1] == image.size


@pytest.mark.parametrize("read", [read_image, read_size])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"%PDF-1.7" * 40, "not an image"),
        (saved(GREY, "EPS"), "not an image"),
    ],
    ids=["missing", "empty", "pdf", "eps"],
)
def test_files_that_are_no_image(tmp_path, read, content, cause):
    if content is not None:
        (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.png")


def test_folder_is_no_image(tmp_path):
    with pytest.raises(InputError, match="folder"):
        read_image(tmp_path)


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_pixel_limit_is_checked_from_the_header(side, recwarn):
    for data in (
        deep_png(DEEP[..., None], declared_size=(side, side)),
        JPEG.replace(struct.pack(">HH", *GREY.shape), struct.pack(">HH", side, side), 1),
        dicom(DEEP, Rows=side, Columns=side),
    ):
        with pytest.raises(InputError, match="120 megapixels"):
            read_image(data)
    assert not recwarn


def test_byte_limit_holds_for_files_and_for_what_they_inflate_to(tmp_path, monkeypatch):
    for module in (limits, files):
        monkeypatch.setattr(module, "MAX_BYTES", 1_000_000)
    (path := tmp_path / "a.jpg").write_bytes(JPEG)
    os.truncate(path, 1_000_001)
    deflated = dicom(np.zeros((1000, 1000), np.uint16), uid.DeflatedExplicitVRLittleEndian)
    for source in (path, deflated):
        with pytest.raises(InputError, match="limit of 1 MB"):
            read_image(source)


@pytest.mark.parametrize("declared", [{"NumberOfFrames": 2}, {}])
def test_dicom_volume_is_refused(declared):
    with pytest.raises(InputError, match="several frames"):
        read_image(dicom(np.vstack([DEEP, DEEP]), Rows=48, **declared))


@pytest.mark.parametrize("syntax", [uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_dicom_header_that_contradicts_its_pixels(syntax):
    with pytest.raises(InputError, match="disagree"):
        read_image(dicom(DEEP, syntax, Rows=80, Columns=48))


def test_dicom_report_is_not_an_image():
    report = dataset_of(DEEP)
    del report[0x00280000:]
    with pytest.raises(InputError, match="holds no image"):
        read_image(written(report))


def test_unsupported_dicom_compression_is_named():
    with pytest.raises(InputError, match="MPEG2"):
        read_image(dicom(DEEP, uid.MPEG2MPML, stream=lossless_jpeg(DEEP, 12)))


def test_ordinary_pictures_load_no_other_decoder(tmp_path):
    (tmp_path / "a.jpg").write_bytes(JPEG)
    script = (
        "import sys; from cariesight.imaging.reading import read_image; read_image('a.jpg');"
        "print({'pydicom', 'gdcm', 'pi_heif'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"set()"
