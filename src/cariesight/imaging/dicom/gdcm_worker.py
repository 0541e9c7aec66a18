"""The child process that runs GDCM. It is started by path and imports nothing of cariesight.

It says "ready" before each request. A request is a line of JSON and then the JPEG stream; a reply
is a line with the length and then the samples. The process ends with its input.
"""

import json
import os
import sys

import gdcm


def _decode(
    stream: bytes, *, syntax: str, photometric: str, size: list[int], channels: int, bits: int
) -> bytes:
    fragment = gdcm.Fragment()
    fragment.SetByteStringValue(stream)
    fragments = gdcm.SequenceOfFragments.New()
    fragments.AddFragment(fragment)
    pixel_data = gdcm.DataElement(gdcm.Tag(0x7FE0, 0x0010))
    pixel_data.SetValue(fragments.__ref__())

    image = gdcm.Image()
    image.SetNumberOfDimensions(2)
    image.SetDimensions((*size, 1))
    image.SetDataElement(pixel_data)
    image.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.GetTSType(syntax)))
    interpretation = gdcm.PhotometricInterpretation.GetPIType(photometric)
    image.SetPhotometricInterpretation(gdcm.PhotometricInterpretation(interpretation))
    # This picks one of three builds of libjpeg; given the wrong one, GDCM complains and retries.
    build_bits = next(limit for limit in (8, 12, 16) if bits <= limit)
    image.SetPixelFormat(gdcm.PixelFormat(channels, build_bits, bits, bits - 1, 0))
    buffer: str = image.GetBuffer()  # The bindings hand bytes over as text.
    return buffer.encode("utf-8", "surrogateescape")


def _serve() -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold the radiograph.
    with open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # Whatever GDCM prints is a complaint, never part of a reply.
        while True:
            replies.write(b"ready\n")
            replies.flush()
            if not (line := sys.stdin.buffer.readline()):
                return
            request = json.loads(line)
            samples = _decode(sys.stdin.buffer.read(request.pop("length")), **request)
            replies.write(b"%d\n" % len(samples))
            replies.write(samples)


if __name__ == "__main__":
    _serve()
