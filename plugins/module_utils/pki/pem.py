"""PEM files, with whatever surrounds the blocks in them."""

from __future__ import annotations

import base64
import binascii
import functools
import re
from typing import NamedTuple

from ..config.text import decode
from ..errors import FormatError

CERTIFICATE_LABELS = ("CERTIFICATE", "X509 CERTIFICATE", "TRUSTED CERTIFICATE", "PKCS7", "CMS")
_MARK = re.compile(r"-----(BEGIN|END) ([A-Z0-9 #]{1,40})-----")
_PLAIN_BLOCK = re.compile(rb"(?m)^-----BEGIN ([A-Z0-9 ]+)-----[ \t]*\r?\n[A-Za-z0-9+/=\s]*^-----END \1-----[ \t]*\r?$")


class Block(NamedTuple):
    label: str
    der: bytes

    @property
    def pem(self) -> bytes:
        body = base64.encodebytes(self.der).replace(b"\n", b"")
        lines = [body[start : start + 64] for start in range(0, len(body), 64)]
        return b"\n".join([f"-----BEGIN {self.label}-----".encode(), *lines, f"-----END {self.label}-----\n".encode()])


@functools.lru_cache(maxsize=64)
def blocks(data: bytes | str) -> tuple[Block, ...]:
    # Text between blocks may be in any encoding.
    text = re.sub(r"(?m)^[ \t]*#.*$", "", decode(data, "replace"))
    marks = list(_MARK.finditer(text))
    found = []
    for begin, end in zip(marks[::2], [*marks[1::2], None]):
        if not end or (begin[1], end[1], begin[2]) != ("BEGIN", "END", end[2]):
            raise FormatError(f"its {begin[2].lower()} block is cut short")
        body = text[begin.end() : end.start()]
        if "ENCRYPTED" in begin[2] or "Proc-Type:" in body:
            raise FormatError("its key is encrypted with a passphrase, which Kubernetes cannot use")
        try:
            found.append(Block(begin[2], base64.b64decode("".join(body.split()), validate=True)))
        except (binascii.Error, ValueError):
            raise FormatError(f"its {begin[2].lower()} block is damaged") from None
    return tuple(found)


def is_key(block: Block) -> bool:
    return block.label.endswith("PRIVATE KEY")


def with_replaced(old: bytes, certs: bytes | None, key: bytes | None) -> bytes:
    """Return a PEM file with its certificates or its key replaced. Other blocks stay, and so does the order."""
    new = {kind: data for kind, data in (("certs", certs), ("key", key)) if data is not None}
    parts = []
    for block in blocks(old):
        kind = "key" if is_key(block) else "certs" if block.label in CERTIFICATE_LABELS else ""
        if kind in new:
            parts.append(new[kind])
            new[kind] = b""
        elif key is None or block.label != "EC PARAMETERS":
            parts.append(block.pem)
    return b"".join([*parts, *new.values()])


def go_can_read(data: bytes) -> bool:
    """Return whether Kubernetes and etcd can read a PEM file.

    They need each marker alone at the start of a line, and certificates in their plain form.
    """
    plain = _PLAIN_BLOCK.findall(data)
    foreign = {label.encode() for label in CERTIFICATE_LABELS[1:]} & set(plain)
    return bool(plain) and not foreign and len(plain) == len(blocks(data))
