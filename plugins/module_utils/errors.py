"""The errors of this library. Like all of module_utils, they are private to the collection."""

from __future__ import annotations

from typing import Any


class Day2Error(Exception):
    """A failure that the operator can act on. `result` holds what the module should still return."""

    def __init__(self, message: str, **result: Any) -> None:
        super().__init__(message)
        self.result = result


class FormatError(Day2Error):
    """Text that cannot be read as what it should be. The message never quotes it, since it may hold a key."""


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__
