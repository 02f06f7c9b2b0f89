"""Read the plain files of a tar stream. tarfile's own reader expands sparse files and follows any chain of headers."""

from __future__ import annotations

import tarfile
from typing import IO, Iterator, NamedTuple

from ...module_utils.errors import Day2Error

_BLOCK = tarfile.BLOCKSIZE
_MAX_ENTRIES, _MAX_EXTENSION = 20_000, 16 << 10
_EXTENSIONS = (tarfile.XGLTYPE, tarfile.XHDTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)
_FILES = (tarfile.REGTYPE, tarfile.AREGTYPE)
_WITHOUT_DATA = (tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE)


class Entry(NamedTuple):
    name: str
    size: int
    # Read all chunks before asking for the next entry.
    chunks: Iterator[bytes]


def files_in(stream: IO[bytes]) -> Iterator[Entry]:
    for _ in range(_MAX_ENTRIES):
        header = _next_header(stream)
        if not header:
            return
        if header.type in _FILES:
            yield Entry(header.name, header.size, _data(stream, header.size))
        elif header.type not in _WITHOUT_DATA:
            raise _refusal("a sparse or special entry")
    raise _refusal(f"more than {_MAX_ENTRIES:,} entries")


def _next_header(stream: IO[bytes]) -> tarfile.TarInfo | None:
    """Return an entry's header, with the name and size that its extensions give. None at the end."""
    fields: dict[bytes, bytes] = {}
    for _ in range(len(_EXTENSIONS) + 1):
        block = stream.read(_BLOCK)
        if not any(block):
            return None
        try:
            header = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
            if header.type not in _EXTENSIONS:
                header.name = fields.get(b"path", b"").decode(errors="surrogateescape") or header.name
                header.size = int(fields.get(b"size", header.size))
            if header.size < 0 or (header.type in _EXTENSIONS and header.size > _MAX_EXTENSION):
                raise _refusal("a header of an impossible size")
            if header.type not in _EXTENSIONS:
                return header
            fields.update(_fields(header.type, b"".join(_data(stream, header.size))))
        except (tarfile.HeaderError, ValueError):
            raise _refusal("a damaged header") from None
    raise _refusal("a chain of extended headers")


def _fields(kind: bytes, data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the keys and values of an extended header. A pax record is `LENGTH KEY=VALUE` and a newline."""
    if kind == tarfile.GNUTYPE_LONGNAME:
        yield b"path", data.rstrip(b"\0")
    while data and kind in (tarfile.XGLTYPE, tarfile.XHDTYPE):
        digits = data.partition(b" ")[0]
        length = int(digits)
        if not len(digits) < length <= len(data):
            raise ValueError
        key, _, value = data[len(digits) + 1 : length - 1].partition(b"=")
        if key.startswith(b"GNU.sparse."):
            raise _refusal("a sparse or special entry")
        yield key, value
        data = data[length:]


def _data(stream: IO[bytes], size: int) -> Iterator[bytes]:
    left = size
    while left:
        chunk = stream.read(min(left, 1 << 20))
        if not chunk:
            raise _refusal("an entry that is cut short")
        left -= len(chunk)
        yield chunk
    stream.read(-size % _BLOCK)


def _refusal(what: str) -> Day2Error:
    return Day2Error(f"it holds no whole tar archive of plain files, but {what}")
