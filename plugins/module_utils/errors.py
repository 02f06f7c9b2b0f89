"""The errors of this library. Like all of module_utils, they are private to the collection."""

from __future__ import annotations

import logging
import os
import traceback
from typing import Any


class Day2Error(Exception):
    """A failure that the operator can act on. `result` holds what the module should still return."""

    def __init__(self, message: str, **result: Any) -> None:
        super().__init__(message)
        self.result = result


class FormatError(Day2Error):
    """Text that cannot be read as what it should be. The message never quotes it, since it may hold a key."""


def describe(error: Exception) -> str:
    """Return an error's text for a message, without Python's "[Errno 2]"."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__


def describe_unexpected(error: Exception) -> str:
    """Return the message for a bug. The error's own text is left out, since it may quote a key."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"day2.kubeadm met an unexpected error ({type(error).__name__} in {os.path.basename(frame.filename)}, line"
        f" {frame.lineno}), which is probably a bug. Please report it. The step may be half done: the next run finishes"
        " or undoes it."
    )


class log_and_ignore:
    """Like contextlib.suppress, but log the error after `outcome`, which says what follows from it."""

    def __init__(self, log: logging.Logger, outcome: str, *kinds: type[Exception]) -> None:
        self._log, self._outcome, self._kinds = log, outcome, kinds

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if not isinstance(error, self._kinds):
            return False
        self._log.debug("%s: %s", self._outcome, describe(error))
        return True
