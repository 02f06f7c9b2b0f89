"""The controller's folder for the round trip to an outside CA."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Mapping

from ..module_utils.errors import FormatError
from ..module_utils.node import files
from ..module_utils.pki.requests import Request, same_identity


def hand_out(folder: str, host: str, request: Mapping[str, Any], check_mode: bool) -> tuple[str, bool]:
    """The request's path, and whether it is new. A request that is with the CA already stays as it is."""
    path = os.path.join(folder, host, f"{os.path.basename(request['name'])}.csr")
    new = Request(request["csr"])
    with contextlib.suppress(FormatError):
        old = Request(files.read(path) or b"")
        if old.pin == new.pin and same_identity(old, new):
            return path, False
    if not check_mode:
        files.place(files.write_to(path, request["csr"].encode(), 0o644))
    return path, True
