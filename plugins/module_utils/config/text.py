"""Bytes to text, whichever editor wrote them."""

from __future__ import annotations

import codecs

from ..errors import FormatError

MAX_BYTES = 4 * 1024 * 1024


def decode(data: bytes | str) -> str:
    """The text with plain newlines and no byte order mark."""
    if len(data) > MAX_BYTES:
        raise FormatError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    if isinstance(data, bytes):
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            data = data.decode("utf-16" if wide else "utf-8")
        except UnicodeDecodeError as error:
            raise FormatError(f"it is not UTF-8 text (byte {error.start})") from None
    return data.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
