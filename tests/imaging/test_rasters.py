import base64
import io
import tracemalloc

import numpy as np
import PIL.Image
import pytest

from cariesight.core.errors import InputError
from cariesight.imaging.reading import read_geometry, read_image, read_size
from tests.imaging.pictures import deep_png, difference, photo, radiograph, saved, tiff

GREY = radiograph()
DEEP = radiograph(12)

# pi-heif has no encoder. This is 2 x + 60 (y // 32) on 96 x 64 pixels, saved as RGB with
# orientation 6, followed by a black image that is not the primary one.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAlttZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAA"
    "AAAAAAAAAEZpbG9jAAAAAERAAAMAAQAAAAACfwABAAAAAAAAAFYAAgAAAAAC1QABAAAAAAAAACQAAwAAAAAC+QABAAAA"
    "AAAAABYAAABNaWluZgAAAAAAAwAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAABVpbmZl"
    "AgAAAAADAABodmMxAAAAAA5waXRtAAAAAAABAAABc2lwcnAAAAFMaXBjbwAAAHhodmNDAQNwAAAAkAAAAAAAHvAA/P34"
    "+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQArQgEBA3AAAAMAkAAAAwAAAwAeoDCBBZbqSSmubgIa"
    "DAgAAAMAyAAAAwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAABgAAAAQAAAABBw"
    "aXhpAAAAAAMICAgAAAAJaXJvdAMAAAB4aHZjQwEDcAAAAJAAAAAAAB7wAPz9+PgAAA8DYAABABhAAQwB//8DcAAAAwCQ"
    "AAADAAADAB66AkBhAAEAK0IBAQNwAAADAJAAAAMAAAMAHqAggQWW6kkprm4CGgwIAAADAMgAAAMACEBiAAEAB0QBwXKw"
    "IkAAAAAUaXNwZQAAAAAAAABAAAAAQAAAAB9pcG1hAAAAAAAAAAIAAQWBAgMEhQADBIYCBwQAAAAaaXJlZgAAAAAAAAAO"
    "Y2RzYwACAAEAAQAAAJhtZGF0AAAAUigBrwngI8Lhs57MR+09aKuvLp9Y/OSi1sDnCZBF9+sPzpSLhdtOFRRHQ3ho+NTy"
    "pRHGo0mgWX+8/2HMFlhPZzX1o8RJZzSee37FBR558Eva9+AAAAAGRXhpZgAATU0AKgAAAAgAAQESAAMAAAABAAYAAAAA"
    "AAAAAAASKAGvCeAhhTSl///FEVLOuhc+"
)

# How a camera stores the upright picture, from the EXIF standard's table of rows and columns.
STORED = {
    1: lambda upright: upright,
    2: np.fliplr,
    3: lambda upright: np.rot90(upright, 2),
    4: np.flipud,
    5: lambda upright: upright.T,
    6: lambda upright: np.rot90(upright, 1),
    7: lambda upright: np.rot90(upright, 2).T,
    8: lambda upright: np.rot90(upright, -1),
}


def exif_with(orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    return exif


@pytest.mark.parametrize("format_name", ["PNG", "TIFF"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_grey_keeps_every_level(format_name, bits):
    pixels = read_image(saved(radiograph(bits), format_name)).pixels
    assert pixels.dtype == np.uint16
    assert np.array_equal(pixels, radiograph(bits))


@pytest.mark.parametrize("alpha", [False, True])
@pytest.mark.parametrize("copies", [1, 3])
def test_12_bit_grey_in_the_channels_of_a_16_bit_png(copies, alpha):
    planes = np.dstack([DEEP] * copies + [np.full_like(DEEP, 65535)] * alpha)
    assert np.array_equal(read_image(deep_png(planes)).pixels, DEEP)


@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "samples",
    [
        DEEP,
        np.dstack([DEEP] * 3),
        (GREY.astype(int) - 128).astype(np.int8),
        DEEP.astype(np.int16) - 2000,
        DEEP.astype(np.int32) * 1000 - 70_000,
        DEEP.astype(np.float32) / 7 - 3,
    ],
    ids=["uint16", "rgb16", "int8", "int16", "int32", "float32"],
)
def test_tiff_sample_types(samples, order, deflate):
    assert difference(read_image(tiff(samples, order, deflate=deflate)).pixels, DEEP) < 0.02


def test_unsigned_32_bit_tiff_does_not_wrap():
    assert difference(read_image(tiff(DEEP.astype(np.uint32) << 20)).pixels, DEEP) < 0.001


@pytest.mark.parametrize("negative", [255 - GREY, 4095 - DEEP, 1 - DEEP.astype(np.float32)])
def test_white_is_zero_tiff_is_inverted_once(negative):
    data = tiff(negative, white_is_zero=True)
    for source in (data, PIL.Image.open(io.BytesIO(data))):
        assert difference(read_image(source).pixels, DEEP) < 0.02


def test_planar_16_bit_tiff_is_refused_and_not_truncated():
    with pytest.raises(InputError, match="16-bit colour"):
        read_image(tiff(np.dstack([DEEP] * 3), planar=True))


def test_16_bit_colour_becomes_8_bit_rgb():
    assert np.array_equal(read_image(deep_png(photo().astype(np.uint16) * 257)).pixels, photo())


@pytest.mark.parametrize(
    ("format_name", "mode", "tolerance"),
    [
        *(("PNG", mode, 0) for mode in ("L", "LA", "P", "RGB", "RGBA")),
        *(("TIFF", mode, 0) for mode in ("LA", "P", "RGB", "RGBA", "CMYK")),
        *(("BMP", mode, 0) for mode in ("L", "P", "RGB", "RGBA")),
        *(("JPEG", mode, 2) for mode in ("L", "RGB", "CMYK")),
        ("GIF", "P", 0),
        ("WEBP", "RGB", 4),
        ("AVIF", "RGB", 4),
    ],
)
def test_grey_picture_is_grey_however_it_was_saved(format_name, mode, tolerance):
    options = {"quality": 100} if tolerance else {}
    image = read_image(saved(PIL.Image.fromarray(GREY).convert(mode), format_name, **options))
    assert (image.pixels.shape, image.pixels.dtype, image.size) == ((48, 80), np.uint8, (80, 48))
    assert np.abs(image.pixels.astype(int) - GREY).max() <= tolerance


@pytest.mark.parametrize(
    ("format_name", "mode"), [("PNG", "RGB"), ("JPEG", "RGB"), ("JPEG", "CMYK")]
)
def test_colour_stays_rgb(format_name, mode):
    data = saved(
        PIL.Image.fromarray(photo()).convert(mode), format_name, quality=100, subsampling=0
    )
    assert np.abs(read_image(data).pixels.astype(int) - photo()).max() <= 4


def test_heic_gives_its_primary_image_upright(tmp_path):
    (path := tmp_path / "IMG_0001.HEIC").write_bytes(HEIC)
    down, across = np.mgrid[:64, :96]
    image = read_image(path)
    assert image.size == read_size(path) == (64, 96)
    assert np.abs(image.pixels - np.rot90(2 * across + 60 * (down // 32), -1)).mean() < 1


def test_transparent_pixels_are_black_whatever_they_hide():
    alpha = np.where(np.arange(80) < 70, 255, 0) * np.ones_like(GREY)
    data = saved(np.dstack([GREY, GREY, GREY, alpha]).astype(np.uint8), "PNG")
    assert np.array_equal(read_image(data).pixels, np.where(alpha, GREY, 0))


@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_a_large_picture_is_read_exactly_and_without_spare_copies(mode):
    tile = PIL.Image.fromarray(np.dstack([photo(), np.where(GREY > 60, 255, 0).astype(np.uint8)]))
    large = tile.convert(mode).resize((1500, 2001), PIL.Image.Resampling.NEAREST)
    data, shown = saved(large, "PNG", compress_level=1), np.asarray(large.convert("RGBA"))
    tracemalloc.start()
    pixels = read_image(data).pixels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(pixels, shown[..., :3] * (shown[..., 3:] > 0))
    assert peak < 3 * pixels.nbytes


@pytest.mark.parametrize("orientation", STORED)
def test_colour_is_turned_like_grey(orientation):
    stored = np.dstack([STORED[orientation](plane) for plane in photo().transpose(2, 0, 1)])
    data = saved(stored, "PNG", exif=exif_with(orientation))
    assert np.array_equal(read_image(data).pixels, photo())


def test_alpha_left_at_zero_is_ignored():
    assert np.array_equal(read_image(saved(np.dstack([GREY, 0 * GREY]), "PNG")).pixels, GREY)


@pytest.mark.parametrize("name", ["Röntgen bild é 歯.PNG", "really a png.jpg", "no suffix"])
def test_format_is_taken_from_content(tmp_path, name):
    (path := tmp_path / name).write_bytes(saved(GREY, "PNG"))
    assert np.array_equal(read_image(str(path)).pixels, GREY)


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation_for_a_path_bytes_and_a_pillow_image(tmp_path, orientation, format_name):
    stored = STORED[orientation](GREY)
    options = {} if format_name == "TIFF" else {"quality": 100}
    data = saved(stored, format_name, exif=exif_with(orientation), **options)
    (path := tmp_path / "picture").write_bytes(data)
    for source in (path, data, PIL.Image.open(io.BytesIO(data))):
        image = read_image(source)
        assert image.size == (80, 48)
        assert difference(image.pixels, GREY) < 0.1
    assert read_size(path) == (80, 48)
    assert read_geometry(path)[0] == stored.shape[::-1]


@pytest.mark.parametrize("format_name", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    "exif", [b"Exif\0\0rubbish!", b"Exif\0\0II*\0\x08\0\0\0\x09", b"Exif\0\0II*\0"]
)
def test_garbled_exif_leaves_the_picture_as_stored(format_name, exif, recwarn):
    assert read_image(saved(GREY, format_name, exif=exif)).size == (80, 48)
    assert not recwarn


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize(
    ("min_side", "shape"),
    [(None, (803, 401)), (402, (803, 401)), (400, (402, 201)), (200, (201, 101)), (9, (101, 51))],
)
def test_large_jpeg_is_decoded_small_but_keeps_its_size(min_side, shape, mode):
    picture = PIL.Image.fromarray(GREY).resize((803, 401)).convert(mode)
    image = read_image(saved(picture, "JPEG", exif=exif_with(6)), min_side=min_side)
    assert (image.pixels.shape, image.size) == (shape, (401, 803))


def test_phone_jpeg_with_a_second_picture_is_ordinary():
    data = saved(
        GREY, "MPO", quality=100, save_all=True, append_images=[PIL.Image.new("L", (80, 48))]
    )
    assert difference(read_image(data).pixels, GREY) < 0.05


@pytest.mark.parametrize("step", [1, -1])
def test_tiff_thumbnail_is_passed_over(tmp_path, step):
    first, second = [PIL.Image.fromarray(DEEP), PIL.Image.new("RGB", (20, 12))][::step]
    first.save(path := tmp_path / "scan.tif", save_all=True, append_images=[second])
    assert np.array_equal(read_image(path).pixels, DEEP)
    assert read_size(path) == (80, 48)


def test_second_radiograph_in_a_tiff_is_no_thumbnail():
    panoramic, bitewing = PIL.Image.new("L", (2000, 1000)), PIL.Image.new("L", (640, 480))
    with pytest.raises(InputError, match="several frames"):
        read_image(saved(panoramic, "TIFF", save_all=True, append_images=[bitewing]))
    bitewing.encoderinfo = {"tiffinfo": {254: 1}}  # Now marked as a reduced copy.
    data = saved(panoramic, "TIFF", save_all=True, append_images=[bitewing])
    assert read_image(data).size == (2000, 1000)


@pytest.mark.parametrize("format_name", ["TIFF", "GIF", "PNG", "WEBP"])
def test_stacks_and_animations_are_refused(format_name):
    others = [PIL.Image.fromarray(GREY // 2), PIL.Image.fromarray(GREY // 3)]
    with pytest.raises(InputError, match="several frames"):
        read_image(saved(GREY, format_name, save_all=True, append_images=others))
