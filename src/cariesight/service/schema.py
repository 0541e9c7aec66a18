"""The API's options, and its description in OpenAPI, drawn from the types that make the replies."""

from dataclasses import fields
from typing import Any, get_type_hints

import PIL.Image
from pydantic import BaseModel, Field, create_model

from cariesight.core.card import DentalKind
from cariesight.core.gate import GateResult
from cariesight.core.result import Result
from cariesight.service.failures import Failure

_FAILURES: dict[int | str, str] = {
    400: "The form or an option is wrong.",
    401: "The token is missing or wrong.",
    403: "The request comes from another site's page, or names another host.",
    408: "The upload stalled or took too long.",
    413: "The upload is too large.",
    415: "The body is not multipart/form-data.",
    503: "The queue is full. Retry-After gives the seconds to wait.",
    "default": "Any other error.",
}


class DetectOptions(BaseModel):
    threshold: float | None = Field(None, description="From 0 to 1; replaces the model's cut-offs.")
    assume: DentalKind | None = Field(None, description="Take the image to be of this kind.")
    mirrored: bool = Field(False, description="The patient's right is on the image's right.")


def _reply(result: type, **derived: type) -> type[BaseModel]:
    """The keys of the result's `to_json`, all of which are always there."""
    types = get_type_hints(result, localns={"PIL": PIL})
    keys = {each.name: types[each.name] for each in fields(result) if each.compare} | derived
    required: dict[str, Any] = {key: (kind, ...) for key, kind in keys.items()}
    return create_model(result.__name__, __doc__=result.__doc__, **required)


def _operation(reply: type[BaseModel], options: dict[str, Any]) -> dict[str, Any]:
    image = {"type": "string", "format": "binary", "description": "A picture or a DICOM file."}
    form = {"type": "object", "required": ["image"], "properties": {"image": image, **options}}
    body = {"required": True, "content": {"multipart/form-data": {"schema": form}}}
    return {
        "response_model": reply,
        "response_description": "The image was read. It may still have been rejected.",
        "responses": {
            422: {"model": reply, "description": "The file cannot be read; `reason` says why."},
            **{code: {"model": Failure, "description": why} for code, why in _FAILURES.items()},
        },
        "openapi_extra": {"requestBody": body},
    }


DETECT = _operation(_reply(Result, summary=str), DetectOptions.model_json_schema()["properties"])
GATE = _operation(_reply(GateResult, accepted=bool), {})
