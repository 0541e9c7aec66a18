"""A multipart upload, parsed in memory. Starlette's own forms put large files on the disk."""

import io
import logging
from dataclasses import dataclass
from typing import Annotated, TypeAlias

from fastapi import Depends, HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from cariesight.core.errors import UsageError

_IMAGE = "image"
_MOST_PARTS = 32
_LONGEST_FIELD = 1000  # No option is as long, and an unknown field is not used.
_HOW = "Send the file as multipart/form-data in the field `image`, as `curl -F image=@FILE` does."

# Its warnings quote the body.
logging.getLogger("python_multipart").setLevel(logging.CRITICAL)


@dataclass(frozen=True, slots=True, repr=False)
class Upload:
    name: str
    data: bytes
    fields: dict[str, str]
    """The query's parameters and the form's other fields, but for those left empty."""


async def read_upload(request: Request) -> Upload:
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if media_type != b"multipart/form-data" or not options.get(b"boundary"):
        raise HTTPException(415, _HOW)
    form = _Form()
    try:
        parser = form.parser(options[b"boundary"])
        async for chunk in request.stream():
            parser.write(chunk)
    except FormParserError:
        raise UsageError(f"The form is malformed. {_HOW}") from None
    if not form.is_whole:
        raise UsageError("The form is cut short. Send it again.")

    images = [part for part in form.parts if part.field == _IMAGE]
    if len(images) != 1:
        raise UsageError("Send one image in each request." if images else _HOW)
    # With or without a file name, which `requests` gives to every value in its `files`.
    others = {
        part.field: _text(part.content.getvalue()[:_LONGEST_FIELD])
        for part in form.parts
        if part.field != _IMAGE
    }
    fields = {key: value for key, value in {**request.query_params, **others}.items() if value}
    return Upload(images[0].file_name or _IMAGE, images[0].content.getvalue(), fields)


Uploaded: TypeAlias = Annotated[Upload, Depends(read_upload)]


class _Part:
    def __init__(self) -> None:
        self.field = self.file_name = ""
        self.content = io.BytesIO()


class _Form:
    """Gathers the parser's events into parts."""

    def __init__(self) -> None:
        self.parts: list[_Part] = []
        self.is_whole = False
        self._header, self._value = bytearray(), bytearray()

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin_part,
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_part_data": self._add_content,
                "on_end": self._end,
            },
        )

    def _begin_part(self) -> None:
        if len(self.parts) == _MOST_PARTS:
            raise UsageError(f"The form has over {_MOST_PARTS} fields. {_HOW}")
        self.parts.append(_Part())

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            _, options = parse_options_header(bytes(self._value))
            part = self.parts[-1]
            part.field = _text(options.get(b"name", b""))
            part.file_name = _text(options.get(b"filename", b""))
        self._header.clear()
        self._value.clear()

    def _add_content(self, data: bytes, start: int, end: int) -> None:
        self.parts[-1].content.write(memoryview(data)[start:end])

    def _end(self) -> None:
        self.is_whole = True


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
