"""Follow the files that flags name, through kubeconfigs and config files, to every certificate and key."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any, Callable, Iterable, Iterator, Mapping, NamedTuple, Sequence

from ..config import documents
from ..config.args import Flags
from ..config.flag_rules import named_paths
from ..errors import FormatError

Reader = Callable[[str], "bytes | None"]
# Audit policies are full of URL paths. Beyond this many, none is taken for a file.
_MOST_PATHS = 500
_RELATIVE_KEYS = re.compile("certificate-authority|client-certificate|client-key|path|.*File")
# In a mounted folder only these count, and only if it is small. Others are backups, or the system's trust store.
_IN_FOLDER = re.compile(r"[^.].*\.(conf|kubeconfig|crt|pem|ya?ml)|(kube)?config")
_SMALL_FOLDER = 50


class Reference(NamedTuple):
    """A PEM file, or with `document` a YAML or JSON one."""

    path: str
    data: bytes
    document: Any = None

    @property
    def is_kubeconfig(self) -> bool:
        return bool(self.document and {"clusters", "users"} & set(self.document))


def follow(paths: Iterable[str], to_host: Callable[[str], str], read: Reader) -> list[Reference]:
    """`paths` are as the process sees them. Files of other kinds, and those that are absent, are left out."""
    found: dict[str, Reference] = {}
    waiting = list(dict.fromkeys(paths))
    for path in waiting:
        reference = _reference(to_host(path), read)
        if reference and found.setdefault(reference.path, reference) is reference:
            for key, text in texts_in(reference.document):
                named = os.path.normpath(os.path.join(os.path.dirname(path), text))
                is_path = "\n" not in text and (text.startswith("/") or _RELATIVE_KEYS.fullmatch(key))
                waiting += [named] if is_path and named not in waiting and len(waiting) < _MOST_PATHS else []
    return list(found.values())


def paths_in(flags: Flags, environment: Mapping[str, str]) -> list[str]:
    return [*(path for _, path in named_paths(flags)), *(each for each in environment.values() if each.startswith("/"))]


def in_folder(mount: str, listing: Sequence[str]) -> list[str]:
    """What a process may use of a folder that it has at `mount`. `listing` is the folder's, on the host."""
    names = map(os.path.basename, listing if len(listing) <= _SMALL_FOLDER else [])
    return [f"{mount}/{name}" for name in names if _IN_FOLDER.fullmatch(name)]


def texts_in(document: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each text in it, with the key that it stands under."""
    if isinstance(document, dict):
        for name, value in document.items():
            yield from texts_in(value, str(name))
    elif isinstance(document, list):
        for value in document:
            yield from texts_in(value, key)
    elif isinstance(document, str):
        yield key, document


def _reference(path: str, read: Reader) -> Reference | None:
    with contextlib.suppress(FormatError):
        data = (read(path) if path else None) or b""
        if re.search(rb"(?m)^(?:\xef\xbb\xbf)?-----BEGIN ", data):
            return Reference(path, data)
        return Reference(path, data, documents.load(data, "a config file"))
    return None
