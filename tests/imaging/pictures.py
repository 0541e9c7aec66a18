"""Test pictures, and encoders for what Pillow cannot write, built from the formats' standards."""

import io
import struct
import zlib

import numpy as np
import PIL.Image


def radiograph(bits=8, shape=(48, 80)):
    """A lopsided, grainy picture that runs from 0 to the top of its depth."""
    down, across = np.mgrid[: shape[0], : shape[1]] / np.reshape(shape, (2, 1, 1))
    values = across + 0.5 * down**2 + 0.2 * np.sin(14 * across) * (down > 0.4)
    values += np.random.default_rng(0).normal(0, 0.02, shape)
    values = (values - values.min()) / np.ptp(values)
    return np.rint(values * (2**bits - 1)).astype(np.uint8 if bits <= 8 else np.uint16)


def photo():
    grey = radiograph()
    return np.dstack([grey, grey // 2, 255 - grey])


def difference(pixels, expected):
    """The largest difference once both are standardised, as a network sees them."""
    assert pixels.shape == expected.shape
    first, second = (array.astype(float) for array in (pixels, expected))
    first, second = ((array - array.mean()) / array.std() for array in (first, second))
    return np.abs(first - second).max()


def saved(picture, format_name, **options):
    if isinstance(picture, np.ndarray):
        picture = PIL.Image.fromarray(picture)
    file = io.BytesIO()
    picture.save(file, format_name, **options)
    return file.getvalue()


def zeroed(data, length=512):
    at = len(data) * 2 // 3
    return data[:at] + bytes(length) + data[at + length :]


def deep_png(samples, declared_size=None):
    def chunk(name, body):
        checksum = zlib.crc32(name + body)
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", checksum)

    rows, columns, channels = samples.shape
    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    header = struct.pack(">IIBBxxx", *(declared_size or (columns, rows)), 16, colour_type)
    lines = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples))
    parts = (b"IHDR", header), (b"IDAT", lines), (b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts)


def tiff(samples, order="<", *, deflate=False, white_is_zero=False, planar=False):
    rows, columns, channels = np.atleast_3d(samples).shape
    data = samples.astype(samples.dtype.newbyteorder(order)).tobytes()
    data = zlib.compress(data) if deflate else data
    data += bytes(len(data) % 2)
    tags = {
        256: columns,
        257: rows,
        258: 8 * samples.itemsize,
        259: 8 if deflate else 1,
        262: 2 if channels == 3 else int(not white_is_zero),
        273: 8,
        277: channels,
        278: rows,
        279: len(data),
        284: 2 if planar else 1,
        339: {"u": 1, "i": 2, "f": 3}[samples.dtype.kind],
    }
    start = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(data))
    entries = [struct.pack(f"{order}HHIHxx", tag, 3, 1, value) for tag, value in tags.items()]
    return start + data + struct.pack(f"{order}H", len(tags)) + b"".join(entries) + bytes(4)


def lossless_jpeg(samples, bits):
    """Process 14 with the first predictor: each sample less its left neighbour."""
    planes = np.atleast_3d(samples).astype(int) % 2**bits
    predicted = np.roll(planes, 1, axis=1)
    predicted[1:, 0] = planes[:-1, 0]
    predicted[0, 0] = 2 ** (bits - 1)
    steps = (planes - predicted + 32767) % 65536 - 32767
    return _jpeg(0xC3, bits, planes.shape, b"", b"\1\0\0", map(_coded, steps.ravel().tolist()))


def blocky_12_bit_jpeg(blocks):
    """Process 4, each value a flat 8 x 8 block: a DC coefficient, then the end-of-block code."""
    steps = np.diff(8 * (blocks.astype(int).ravel() - 2048), prepend=0)
    tables = _segment(0xDB, b"\0" + b"\1" * 64) + _segment(0xC4, b"\x10\1" + bytes(16))
    shape = (8 * blocks.shape[0], 8 * blocks.shape[1], 1)
    codes = (_coded(step) + "0" for step in steps.tolist())
    return _jpeg(0xC1, 12, shape, tables, b"\0\x3f\0", codes)


def _coded(step):
    """The step's bit length as a five-bit Huffman code, and then its bits."""
    length = abs(step).bit_length()
    extra = f"{step if step > 0 else step + 2**length - 1:0{length}b}" if 0 < length < 16 else ""
    return f"{length:05b}{extra}"


def _segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def _jpeg(process, bits, shape, tables, selection, codes):
    ids = b"RGB" if shape[2] == 3 else b"\1"
    lengths = bytes(range(17 if process == 0xC3 else 16))
    frame = struct.pack(">BHHB", bits, *shape) + b"".join(bytes([id_, 0x11, 0]) for id_ in ids)
    scan = bytes([len(ids)]) + b"".join(bytes([id_, 0]) for id_ in ids) + selection
    huffman = bytes(5) + bytes([len(lengths)]) + bytes(11) + lengths
    text = "".join(codes)
    text += "1" * (-len(text) % 8)
    data = int(text, 2).to_bytes(len(text) // 8).replace(b"\xff", b"\xff\0")
    header = tables + _segment(process, frame) + _segment(0xC4, huffman) + _segment(0xDA, scan)
    return b"\xff\xd8" + header + data + b"\xff\xd9"
