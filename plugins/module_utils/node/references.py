"""Follow the files that flags name, through kubeconfigs and config files, to every certificate and key."""

from __future__ import annotations

import os
import re
from typing import Any, Callable, Iterable, Iterator, Mapping, NamedTuple, Sequence

from ..config import documents
from ..config.args import Flags
from ..config.flag_rules import possible_paths
from ..errors import FormatError

Reader = Callable[[str], "bytes | None"]
# Audit policies are full of URL paths. Beyond this many in one file, none is taken for a file.
_MOST_PATHS = 500
_RELATIVE_KEYS = re.compile("certificate-authority|client-certificate|client-key|path|.*File")
# In a mounted folder only these count, and only if it is small. Others are backups, or the system's trust store.
_IN_FOLDER = re.compile(r"[^.].*\.(conf|kubeconfig|crt|pem|ya?ml)|(kube)?config")
_SMALL_FOLDER = 50
CREDENTIAL_NAME = re.compile(r"(\.(crt|pem|key|pub|conf|ya?ml|json)|kubeconfig)$")
_CONFIG_NAME = re.compile(r"(\.(ya?ml|json)|kubeconfig)$")
_CONFIG_TEXT = re.compile(rb"""(?m)^[ \t{"]{0,20}(apiVersion|clusters|users|imagePolicy)"?:""")
# ABAC's policy has one JSON object on each line, and names no file.
_ABAC = b"abac.authorization.kubernetes.io"
_SETTING = re.compile(r"""(?<![\w-])([\w-]{1,64})["']?:[ \t]*["']?([^\s"',{}\[\]]+)""")
_PEM_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")


class Reference(NamedTuple):
    """A PEM file, or with `document` a YAML or JSON one."""

    path: str
    data: bytes
    document: Any = None
    # Why it cannot be read. `document` then has only the settings that could be picked out of its text.
    problem: str = ""

    @property
    def is_kubeconfig(self) -> bool:
        return bool(self.document and {"clusters", "users"} & set(self.document))


def follow(paths: Iterable[str], to_host: Callable[[str], str], read: Reader) -> list[Reference]:
    """Return the PEM and config files that `paths` lead to. `paths` are as the process sees them."""
    found: dict[str, Reference] = {}
    waiting = list(dict.fromkeys(paths))
    for path in waiting:
        reference = _reference(to_host(path), read)
        if reference and found.setdefault(reference.path, reference) is reference:
            named = dict.fromkeys(
                os.path.normpath(os.path.join(os.path.dirname(path), text))
                for key, text in texts_in(reference.document)
                if "\n" not in text and "\0" not in text and (text.startswith("/") or _RELATIVE_KEYS.fullmatch(key))
            )
            waiting += [each for each in list(named)[:_MOST_PATHS] if each not in waiting]
    return list(found.values())


def paths_in(flags: Flags, environment: Mapping[str, str]) -> list[str]:
    return [
        *(path for _, path in possible_paths(flags)),
        *(each for each in environment.values() if each.startswith("/")),
    ]


def in_folder(mount: str, listing: Sequence[str]) -> list[str]:
    """Return the files that a process may use in the folder at `mount`. `listing` lists that folder on the host."""
    names = map(os.path.basename, listing if len(listing) <= _SMALL_FOLDER else [])
    return [f"{mount}/{name}" for name in names if _IN_FOLDER.fullmatch(name)]


def texts_in(document: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield each string in a document, with the key that it stands under."""
    if isinstance(document, dict):
        for name, value in document.items():
            yield from texts_in(value, str(name))
    elif isinstance(document, list):
        for value in document:
            yield from texts_in(value, key)
    elif isinstance(document, str):
        yield key, document


def _reference(path: str, read: Reader) -> Reference | None:
    try:
        data = (read(path) if path else None) or b""
    except FormatError as error:
        # Folders, sockets and large files of other kinds are named too.
        return Reference(path, b"", {}, str(error)) if os.path.isfile(path) and CREDENTIAL_NAME.search(path) else None
    if re.search(rb"(?m)^(?:\xef\xbb\xbf)?-----BEGIN ", data):
        return Reference(path, data)
    if _ABAC in data and data.lstrip().startswith((b"{", b"#")):
        return Reference(path, data, {})
    try:
        found = [each for each in documents.load_all(data) if isinstance(each, (dict, list))]
    except FormatError as error:
        return Reference(path, data, _salvaged(data), str(error)) if is_config(path, data) else None
    if len(found) == 1 and isinstance(found[0], dict):
        return Reference(path, data, found[0])
    return Reference(path, data, {"documents": found}) if found and is_config(path, data) else None


def is_config(path: str, data: bytes) -> bool:
    """Say whether a file is meant to be YAML or JSON, by its name or its text."""
    return bool(_CONFIG_NAME.search(path) or _CONFIG_TEXT.search(data))


def _salvaged(data: bytes) -> dict[str, Any]:
    """Pick the settings and certificates out of a text that does not parse. Its reader may be less strict than we."""
    text = re.sub(r"(?m)^[ \t]*#.*$", "", data.decode(errors="replace"))
    settings = [{key: value} for key, value in _SETTING.findall(text)]
    return {"settings": settings, "certificates": _PEM_CERTIFICATE.findall(text)}
