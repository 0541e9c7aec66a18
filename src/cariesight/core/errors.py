"""Errors that a user can mend. Their messages name the cause and what to do."""


class CariesightError(Exception):
    """Base of every error that the command shows without a traceback."""


class InputError(CariesightError):
    """An image, label file or bundle cannot be read or used (exit status 1)."""


class UsageError(CariesightError):
    """The arguments make no sense together (exit status 2)."""
