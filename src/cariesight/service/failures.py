"""The one shape of every error reply, and a log of faults that cannot quote a request."""

import logging
import traceback
from collections.abc import Mapping
from typing import Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from cariesight.core.errors import InputError, UsageError, first_problem

log = logging.getLogger(__name__)


class Failure(BaseModel):
    """The request was not carried out. Its keys mean what they do in a result."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    status: Literal["error"] = "error"
    reason: str
    findings: None = None


def failure(status: int, reason: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse(Failure(reason=reason).model_dump(), status, headers)


def fault(error: Exception) -> JSONResponse:
    """An exception's message may hold a file name or a header, so only its place is logged."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("A request failed with %s at:\n%s", type(error).__name__, frames)
    traceback.clear_frames(error.__traceback__)  # They hold the upload, and are in a cycle.
    return failure(500, "The server failed, and the image was not analysed. Its log says where.")


def answer_errors(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, ValidationError, UsageError, InputError):
        app.add_exception_handler(kind, _answer)
    app.add_exception_handler(ClientDisconnect, _answer_nobody)


async def _answer_nobody(_request: Request, _error: Exception) -> JSONResponse:
    return failure(400, "The upload was broken off.")


async def _answer(_request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return failure(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError | ValidationError):
        return failure(400, f"{first_problem(error)}.")  # type: ignore[arg-type]
    return failure(422 if isinstance(error, InputError) else 400, str(error))
