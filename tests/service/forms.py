"""Uploads, as bytes on the wire."""

import io
from functools import cache

import PIL.Image

from cariesight.datasets.drawn.panoramic import draw_panoramic

MULTIPART = {"content-type": "multipart/form-data; boundary=cut"}
LOCAL = "http://127.0.0.1:8000"


def part(content, field="image", file_name="a.png"):
    named = f'; filename="{file_name}"' if file_name is not None else ""
    head = f'--cut\r\nContent-Disposition: form-data; name="{field}"{named}\r\n\r\n'
    return head.encode() + content + b"\r\n"


def form(*parts):
    return b"".join(parts) + b"--cut--\r\n"


def encoded(picture, kind="PNG"):
    file = io.BytesIO()
    picture.save(file, kind)
    return file.getvalue()


@cache
def panoramic():
    return encoded(PIL.Image.fromarray(draw_panoramic(0).image.pixels), "JPEG")


def blank():
    return encoded(PIL.Image.new("L", (64, 32)))


def assert_failure(reply, status, words):
    assert reply.status_code == status
    body = reply.json()
    assert words in body.pop("reason")
    assert body == {"status": "error", "findings": None}
