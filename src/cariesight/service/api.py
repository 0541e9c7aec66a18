"""The HTTP API. Its replies are the lines that `detect --json` and `gate --json` print."""

from typing import Literal

from fastapi import APIRouter, Response, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel

import cariesight
from cariesight.core.gate import DEFAULT_LIMITS
from cariesight.core.request import Request
from cariesight.service import schema
from cariesight.service.uploads import Uploaded
from cariesight.service.workers import Workers

router = APIRouter()
# This only describes the token. `Guards` checks it, before the body is read.
_TOKEN = [Security(HTTPBearer(auto_error=False, description="If the server has a token."))]


class Health(BaseModel):
    status: Literal["ok"]
    version: str


@router.post("/v1/detect", operation_id="detect", dependencies=_TOKEN, **schema.DETECT)
async def detect(upload: Uploaded, workers: Workers) -> Response:
    """Find caries in a radiograph or mouth photo. Unless it is `analysed`, `findings` is null."""
    request = Request(**dict(schema.DetectOptions.model_validate(upload.fields)))
    result = await workers.run(lambda pipeline: pipeline.run(upload.data, upload.name, request)[0])
    return _reply(result.to_json(), unreadable=result.status == "error")


@router.post("/v1/gate", operation_id="gate", dependencies=_TOKEN, **schema.GATE)
async def gate(upload: Uploaded, workers: Workers) -> Response:
    """Accept or refuse a photo as a usable picture of teeth."""
    result = await workers.run(
        lambda pipeline: pipeline.gate(upload.data, upload.name, DEFAULT_LIMITS)
    )
    return _reply(result.to_json(), unreadable=result.problem == "unreadable")


@router.head("/health", include_in_schema=False)
@router.get("/health", operation_id="health")
async def health() -> Health:
    """Answers once the models are loaded, even while the queue is full."""
    return Health(status="ok", version=cariesight.__version__)


def _reply(line: str, *, unreadable: bool) -> Response:
    return Response(f"{line}\n", 422 if unreadable else 200, media_type="application/json")
