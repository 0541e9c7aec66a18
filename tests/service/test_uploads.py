"""The form parser, on bodies cut into any chunks and damaged in any way."""

import asyncio
import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from starlette.requests import Request

from cariesight.core.errors import UsageError
from cariesight.service.uploads import read_upload
from tests.service.forms import MULTIPART, form, part

NEAR_BOUNDARIES = [b"\r", b"\n", b"-", b"\r\n--cu", b"\r\n--cutx", b"--cut", b"\xff", b"\0"]


async def parsed(body, step):
    chunks = [body[start : start + step] for start in range(0, len(body), step)]

    async def receive():
        chunk = chunks.pop(0) if chunks else b""
        return {"type": "http.request", "body": chunk, "more_body": bool(chunk)}

    headers = [(name.encode(), value.encode()) for name, value in MULTIPART.items()]
    scope = {"type": "http", "headers": headers, "query_string": b""}
    return await read_upload(Request(scope, receive))


@given(st.lists(st.sampled_from(NEAR_BOUNDARIES)), st.integers(1, 90))
def test_the_file_arrives_byte_for_byte(pieces, step):
    data = b"x" + b"".join(pieces).replace(b"\n--cut", b"\n--cutx")
    body = form(part(b"0.2", "threshold", None), part(data, file_name="é;a=b.png"))
    upload = asyncio.run(parsed(body, step))
    assert (upload.name, upload.data, upload.fields) == ("é;a=b.png", data, {"threshold": "0.2"})


def test_a_damaged_form_is_parsed_or_refused_and_never_logged(caplog):
    whole = form(part(b"0.2", "threshold", None), part(b"pixels"))
    rng = random.Random(0)
    splices = [*NEAR_BOUNDARIES, b"", b'"', b";", b":", b"=", b"\r\n", b"*=", b"a" * 9000, whole]

    async def outcome():
        body = bytearray(whole)
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(body))
            body[start : start + rng.randrange(6)] = rng.choice([*splices, rng.randbytes(3)])
        try:
            await parsed(bytes(body), rng.choice([7, 50, 10_000]))
        except UsageError as error:
            return str(error).partition(".")[0]
        return "parsed"

    async def outcomes():
        return Counter([await outcome() for _ in range(1500)])

    seen = asyncio.run(outcomes())
    assert {"parsed", "The form is malformed", "The form is cut short"} <= set(seen)
    assert not caplog.records
