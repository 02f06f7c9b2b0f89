"""Just enough HTTP/2 for one call that streams its answer. Hosts have no library for it.

etcd's JSON gateway takes five times the processor time for a snapshot.
"""

from __future__ import annotations

import contextlib
import io
import socket
import struct
from typing import IO, Iterator

from ..config.urls import Endpoint
from . import http

_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _WINDOW_UPDATE = 0, 1, 3, 4, 6, 8
_ENDS = _ACK = 1
_WHOLE_HEADERS = 4
# HTTP/2's flow-control window, in bytes. Data that we have not read waits in the server's buffers, not in ours.
_WINDOW = 1 << 30
_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


def messages(target: Endpoint, method: str, context: http.Tls, timeout: float) -> Iterator[bytes]:
    """Call a method and yield its messages. They just end if the server fails, so the caller must detect that."""
    with contextlib.ExitStack() as held:
        held.enter_context(http.logged(f"gRPC {target}{method}"))
        held.enter_context(http.failures(target, timeout))
        link = held.enter_context(socket.create_connection((target.host, target.port), timeout))
        link = held.enter_context(context.for_http2().wrap_socket(link)) if target.scheme == "https" else link
        yield from _call(link, target.scheme, "etcd", method)


def local_messages(path: str, method: str, timeout: float, request: bytes = b"") -> Iterator[bytes]:
    """Make the call on a Unix socket. There are no messages if the server does not know the method."""
    with http.logged(f"gRPC unix://{path}{method}"), socket.socket(socket.AF_UNIX) as link:
        link.settimeout(timeout)
        link.connect(path)
        yield from _call(link, "http", "localhost", method, request)


def _call(link: socket.socket, scheme: str, authority: str, method: str, request: bytes = b"") -> Iterator[bytes]:
    link.sendall(_request(scheme, authority, method, request))
    buffer = bytearray()
    with io.BufferedReader(socket.SocketIO(link, "rb"), 1 << 20) as file:
        for data in _response_data(link, file):
            buffer += data
            while len(buffer) >= (end := 5 + int.from_bytes(buffer[1:5], "big")):
                yield bytes(buffer[5:end])
                del buffer[:end]


def fields(message: bytes) -> dict[int, int | bytes]:
    """Return a protobuf message's integers and strings, by field number."""
    found: dict[int, int | bytes] = {}
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        number, at = _varint(message, at)
        found[tag >> 3], at = (message[at : at + number], at + number) if tag & 7 == 2 else (number, at)
    return found


def field(number: int, data: bytes) -> bytes:
    """Encode a protobuf field that holds a string or a message, of under 16 kB."""
    length = [len(data)] if len(data) < 0x80 else [len(data) & 0x7F | 0x80, len(data) >> 7]
    return bytes([number << 3 | 2, *length]) + data


def _request(scheme: str, authority: str, method: str, message: bytes) -> bytes:
    headers = {":method": "POST", ":scheme": scheme, ":path": method, ":authority": authority}
    headers.update({"content-type": "application/grpc", "te": "trailers"})
    block = "".join(f"\0{chr(len(name))}{name}{chr(len(value))}{value}" for name, value in headers.items())
    return b"".join(
        (
            _PREFACE,
            _frame(_SETTINGS, 0, 0, struct.pack(">HIHI", 4, _WINDOW, 5, 1 << 20)),
            _frame(_WINDOW_UPDATE, 0, 0, struct.pack(">I", _WINDOW)),
            _frame(_HEADERS, _WHOLE_HEADERS, 1, block.encode()),
            _frame(_DATA, _ENDS, 1, len(message).to_bytes(5, "big") + message),
        )
    )


def _response_data(link: socket.socket, file: IO[bytes]) -> Iterator[bytes]:
    used = 0
    while len(head := file.read(9)) == 9:
        kind, flags, body = head[3], head[4], file.read(int.from_bytes(head[:3], "big"))
        if kind in (_SETTINGS, _PING) and not flags & _ACK:
            link.sendall(_frame(kind, _ACK, 0, body if kind == _PING else b""))
        if kind == _DATA:
            used += len(body)
            yield body
        if used > _WINDOW // 16:
            link.sendall(b"".join(_frame(_WINDOW_UPDATE, 0, stream, struct.pack(">I", used)) for stream in (0, 1)))
            used = 0
        if kind == _RESET or (kind in (_DATA, _HEADERS) and flags & _ENDS):
            return


def _frame(kind: int, flags: int, stream: int, body: bytes) -> bytes:
    return len(body).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + body


def _varint(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for place, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return number, at + place + 1
    return 0, len(data)
