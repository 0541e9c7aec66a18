"""Errors that a user can mend. Their messages name the cause and what to do."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class CariesightError(Exception):
    """Base of every error that the command shows without a traceback."""


class InputError(CariesightError):
    """An image, label file or bundle cannot be read or used (exit status 1)."""


class UsageError(CariesightError):
    """The arguments make no sense together (exit status 2)."""


def first_problem(error: "ValidationError") -> str:
    """The key and the fault, in one line."""
    problem = error.errors()[0]
    fault = (
        "no such key"
        if problem["type"] == "extra_forbidden"
        else problem["msg"].removeprefix("Value error, ")
    )
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), fault]))
