"""Serves the page, and does for it what Python already knows how to do. Nothing is kept."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, FiniteFloat

from cariesight.core.result import Result
from cariesight.service.page import opening, reviews, vocabulary
from cariesight.service.schema import DetectOptions
from cariesight.service.uploads import Uploaded
from cariesight.service.workers import Workers

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).with_name("static")
# Not `mimetypes`: on Windows it asks the registry, which often calls a script plain text.
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


class DrawnBox(BaseModel):
    result: Result
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


@router.get("/")
def page() -> Response:
    return static("index.html")


@router.get("/static/{name}")
def static(name: str) -> Response:
    file = next((file for file in _STATIC.iterdir() if file.name == name), None)
    if file is None or file.suffix not in _TYPES:
        raise HTTPException(404, "There is no such file.")
    return Response(file.read_bytes(), media_type=_TYPES[file.suffix])


@router.get("/page/about")
def about(workers: Workers) -> dict[str, Any]:
    return vocabulary.about(workers.cards)


@router.post("/page/open")
async def open_image(upload: Uploaded, workers: Workers) -> Response:
    assume = DetectOptions.model_validate(upload.fields).assume
    return await workers.run(
        lambda pipeline: JSONResponse(opening.opened(pipeline, upload.data, assume))
    )


@router.post("/page/place")
async def place(request: Request, workers: Workers) -> Response:
    body = await request.body()

    def placed(_: object) -> Response:
        drawn = DrawnBox.model_validate_json(body)
        return JSONResponse(opening.place_of(drawn.box, drawn.result))

    return await workers.run(placed)


@router.post("/page/labels")
async def labels(request: Request, workers: Workers) -> Response:
    body = await request.body()
    return await workers.run(
        lambda _: JSONResponse(reviews.label_file(reviews.Review.model_validate_json(body)))
    )


@router.post("/page/review")
async def review(request: Request, workers: Workers) -> Response:
    body = await request.body()
    return await workers.run(lambda _: JSONResponse(reviews.review_in(body).model_dump()))
