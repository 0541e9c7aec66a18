"""Serves the page, and does for it what Python already knows how to do."""

from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).with_name("static")
# Not `mimetypes`: on Windows it asks the registry, which often calls a script plain text.
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


@router.get("/")
def page() -> Response:
    return static("index.html")


@router.get("/static/{name}")
def static(name: str) -> Response:
    file = next((file for file in _STATIC.iterdir() if file.name == name), None)
    if file is None or file.suffix not in _TYPES:
        raise HTTPException(404, "There is no such file.")
    return Response(file.read_bytes(), media_type=_TYPES[file.suffix])
