"""The controller's folder in which requests go to an outside CA, and the signed certificates come back."""

from __future__ import annotations

import base64
import contextlib
import os
from typing import Any, Mapping

from ..module_utils.config.text import decode
from ..module_utils.errors import Day2Error, FormatError
from ..module_utils.node import files
from ..module_utils.pki.certificates import Certificate, bundle, load_certificates
from ..module_utils.pki.requests import Request, same_identity

_CERTIFICATE_SUFFIXES = (".crt", ".cer", ".cert", ".pem", ".der", ".p7b", ".p7c")


def hand_out(folder: str, host: str, request: Mapping[str, Any], check_mode: bool) -> tuple[str, bool]:
    """Write a certificate request, and return its path and whether it is new.

    An equivalent request that is there already stays, since the CA may be working on it.
    """
    path = os.path.join(folder, host, f"{os.path.basename(request['name'])}.csr")
    new = Request(request["csr"])
    with contextlib.suppress(FormatError):  # a missing or damaged request is replaced
        old = Request(files.read(path) or b"")
        if old.pin == new.pin and same_identity(old, new):
            return path, False
    if not check_mode:
        files.place(files.write_to(path, new.pem, 0o644))
    return path, True


def answers(folder: str, host: str, warnings: list[str]) -> dict[str, str]:
    """Return a host's signed certificates as PEM, by name. Add a warning for each file that is not used."""
    host_folder = os.path.join(folder, host)
    listed = sorted(os.listdir(host_folder)) if folder and os.path.isdir(host_folder) else []
    found: dict[str, tuple[str, list[Certificate]]] = {}
    for file_name in listed:
        path, (name, extension) = os.path.join(host_folder, file_name), os.path.splitext(file_name)
        if file_name.startswith(".") or extension.lower() == ".csr":
            continue
        try:
            if extension.lower() not in _CERTIFICATE_SUFFIXES:
                raise FormatError(f"its name does not end in {', '.join(_CERTIFICATE_SUFFIXES)}")
            chain = _certificates(files.read(path) or b"")
        except FormatError as error:
            if extension == ".crt" or (extension.lower() in _CERTIFICATE_SUFFIXES and f"{name}.csr" in listed):
                raise Day2Error(
                    f"{path} cannot be read: {error}. Nothing was changed. Put the CA's answer there again."
                ) from None
            warnings.append(f"{path} is not taken for an answer: {error}.")
            continue
        other, earlier = found.get(name, ("", []))
        if not (set(chain) <= set(earlier) or set(chain) >= set(earlier)):
            raise Day2Error(f"{other} and {path} are different answers for {name}. Nothing was changed. Keep one.")
        found[name] = max((other, earlier), (path, chain), key=lambda each: len(each[1]))
    return {name: bundle(chain).decode() for name, (_, chain) in found.items()}


def _certificates(data: bytes) -> list[Certificate]:
    """Parse a CA's answer. Some CAs answer in base64 without PEM's markers."""
    with contextlib.suppress(FormatError, ValueError):  # not bare base64, so it is read as it is
        data = base64.b64decode("".join(decode(data).split()), validate=True)
    return load_certificates(data)
