"""Bytes to text, whichever editor wrote them."""

from __future__ import annotations

import codecs

from ..errors import FormatError

MAX_BYTES = 4 * 1024 * 1024


def decode(data: bytes | str, errors: str = "strict") -> str:
    """Return the text with plain newlines and no byte order mark."""
    if len(data) > MAX_BYTES:
        raise FormatError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    if isinstance(data, bytes):
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            data = data.decode("utf-16") if wide else data.decode("utf-8", errors)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise FormatError(f"line {line} is not UTF-8 text. Save the file as UTF-8") from None
    # Joining files with cat leaves byte order marks in the middle, and converting twice leaves two carriage returns.
    text = data.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n")
