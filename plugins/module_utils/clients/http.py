"""HTTP and TLS, with credentials that need not be on disk."""

from __future__ import annotations

import contextlib
import functools
import http.client
import json
import logging
import os
import socket
import ssl
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import IO, Any, Callable, Iterator, Mapping, NamedTuple, Sequence, TypeVar

from ..config.urls import Endpoint
from ..errors import Day2Error, describe, log_and_ignore

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")
TIMEOUT = 5.0
# Go trusts any certificate in its pool, root or not. This makes OpenSSL do the same.
_PARTIAL_CHAIN = 0x80000
_GO_ESCAPES = {ord(each): f"\\u{ord(each):04x}" for each in "<>&\u2028\u2029"}
_kept: ContextVar[dict[Endpoint, http.client.HTTPConnection] | None] = ContextVar("kept", default=None)


class Unreachable(Day2Error):
    """The server gave no usable answer."""


class Closed(Unreachable):
    """Nothing listens on the port."""


class Silent(Unreachable):
    """The server did not answer in time."""


class Distrusted(Unreachable):
    """Something listens, but one side refused the other's certificate."""


class NoHttp(Unreachable):
    """Something took the connection, and then hung up or answered in another protocol."""


class ProbeFailure(str):
    """Why a health check failed, and what that proves."""

    # The server reported the failure itself, or its port is closed. Any other failure may be the fault of our request.
    certain = False
    silent = False
    no_http = False

    @classmethod
    def of(cls, text: object, *, certain: bool = False, silent: bool = False, no_http: bool = False) -> ProbeFailure:
        found = cls(text)
        found.certain, found.silent, found.no_http = certain, silent, no_http
        return found


class Reply(NamedTuple):
    status: int
    body: bytes

    @property
    def json(self) -> dict[str, Any]:
        try:
            document = json.loads(self.body)
        except ValueError:
            return {}
        return document if isinstance(document, dict) else {}

    def document(self, server: Endpoint) -> dict[str, Any]:
        """Return a good answer's JSON object. Any other body is an error, since it must not pass for an empty list."""
        document = self.json
        if not document and self.body.strip() != b"{}":
            raise Unreachable(f"{server} answers HTTP {self.status}, but not with a JSON object")
        return document

    @property
    def summary(self) -> str:
        lines = self.body.decode(errors="replace").splitlines()
        failed = [line for line in lines if line.startswith("[-]")]
        return f"HTTP {self.status}: {self.json.get('message') or ' '.join(failed or lines)}"[:300]


class Tls(ssl.SSLContext):
    credentials: tuple[bytes | None, bytes | None] = None, None

    def for_http2(self) -> Tls:
        """Return a new context for HTTP/2. Other threads may be using this one for HTTP/1."""
        context = tls(*self.credentials)
        context.set_alpn_protocols(["h2"])
        return context


def tls(ca: bytes | None = None, identity: bytes | None = None, *, check_name: bool = False) -> Tls:
    """Make a client's TLS context. `identity` is its certificate and key, as PEM.

    Without `ca` the server is not verified. That is for self-signed ports, which the kubelet probes in the same way.
    """
    context = Tls(ssl.PROTOCOL_TLS_CLIENT)
    context.credentials = ca, identity
    context.check_hostname = bool(ca) and check_name
    if ca:
        context.load_verify_locations(cadata=ca.decode())
        context.verify_flags |= _PARTIAL_CHAIN
    else:
        context.verify_mode = ssl.CERT_NONE
    if identity:
        with _memory_file() as file:
            file.write(identity)
            file.flush()
            context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context


@contextlib.contextmanager
def stream(
    target: Endpoint,
    method: str,
    path: str,
    context: ssl.SSLContext,
    body: Any = None,
    timeout: float = TIMEOUT,
    headers: Mapping[str, str] | None = None,
) -> Iterator[http.client.HTTPResponse]:
    kept = _kept.get()
    connection = (kept or {}).pop(target, None) or (
        http.client.HTTPSConnection(target.host, target.port, timeout=timeout, context=context)
        if target.scheme == "https"
        else http.client.HTTPConnection(target.host, target.port, timeout=timeout)
    )
    if connection.sock:
        connection.sock.settimeout(timeout)
    headers = {"Content-Type": "application/json", **(headers or {})}
    try:
        # A query may hold a token, so it is not logged.
        with logged(f"{method} {target}{path.partition('?')[0]}") as outcome, failures(target, timeout):
            connection.request(method, path, None if body is None else as_go_writes(body), headers)
            response = connection.getresponse()
            outcome.append(f"HTTP {response.status}")
            yield response
        if kept is not None:
            kept[target] = connection
    finally:
        if target not in (kept or {}):
            connection.close()


def as_go_writes(body: Any) -> bytes:
    """Encode JSON as Go does. The API server refuses to update a ControllerRevision if a byte of its data differs."""
    text = json.dumps(body, separators=(",", ":"), ensure_ascii=False)
    return text.translate(_GO_ESCAPES).encode(errors="backslashreplace")


@contextlib.contextmanager
def kept_open() -> Iterator[None]:
    """Reuse one connection for each server in this block and thread, and so the first request's credentials."""
    connections: dict[Endpoint, http.client.HTTPConnection] = {}
    token = _kept.set(connections)
    try:
        yield
    finally:
        _kept.reset(token)
        for connection in connections.values():
            connection.close()


def request(
    target: Endpoint,
    method: str,
    path: str,
    context: ssl.SSLContext,
    body: Any = None,
    timeout: float = TIMEOUT,
    headers: Mapping[str, str] | None = None,
) -> Reply:
    with stream(target, method, path, context, body, timeout, headers) as response:
        return Reply(response.status, response.read())


def probe(target: Endpoint, path: str, context: ssl.SSLContext, timeout: float = TIMEOUT) -> ProbeFailure | None:
    """Request a health endpoint. Return why the check failed, or None."""
    try:
        reply = request(target, "GET", path, context, timeout=timeout)
    except Unreachable as error:
        kind = type(error)
        return ProbeFailure.of(error, certain=kind is Closed, silent=kind is Silent, no_http=kind is NoHttp)
    if 200 <= reply.status < 400:
        return None
    return ProbeFailure.of(f"{target}{path} answers {reply.summary}", certain=reply.status >= 500)


def refusal(context: ssl.SSLContext, target: Endpoint) -> str | None:
    """Return why a server refuses the context's client certificate, or None if it accepts it.

    "" means unknown: the server is down, or its own certificate has expired.
    """
    try:
        reply = request(target, "GET", "/version", context)
    except Distrusted as error:
        return "" if "certificate has expired" in str(error) or "internal error" in str(error) else str(error)
    except Unreachable:
        return ""
    return f"{target} answers {reply.summary}" if reply.status == 401 else None


def served(target: Endpoint, context: ssl.SSLContext) -> bytes:
    """Return the certificate that the server presents on a new connection, as DER."""
    address = target.host, target.port
    secure = functools.partial(context.wrap_socket, server_hostname=target.host if context.check_hostname else None)
    with contextlib.ExitStack() as held:
        held.enter_context(logged(f"TLS handshake with {target}"))
        held.enter_context(failures(target, TIMEOUT))
        secured = held.enter_context(secure(socket.create_connection(address, TIMEOUT)))
        return secured.getpeercert(binary_form=True) or b""


def listening(target: Endpoint) -> bool:
    try:
        with logged(f"connect to {target}"):
            socket.create_connection((target.host, target.port), 1).close()
    except OSError:
        return False
    return True


@contextlib.contextmanager
def holding(target: Endpoint, request: str, context: ssl.SSLContext) -> Iterator[None]:
    """Keep a request in flight: the server waits for a body that never comes. `request` is a method and a path."""
    with contextlib.ExitStack() as opened:
        with contextlib.suppress(OSError), logged(f"begin {request} at {target}"):
            plain = socket.create_connection((target.host, target.port), TIMEOUT)
            secured = opened.enter_context(context.wrap_socket(plain))
            secured.sendall(f"{request} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\n".encode())
        yield


def addresses_of(name: str) -> set[str]:
    with log_and_ignore(log, f"{name} does not resolve", OSError):
        return {str(each[4][0]) for each in socket.getaddrinfo(name, None)}
    return set()


def in_parallel(work: Callable[[T], R], things: Sequence[T]) -> list[R]:
    """Ask several servers at once, so that one timeout is the longest wait."""
    with ThreadPoolExecutor(32) as pool:
        return list(pool.map(work, things))


@contextlib.contextmanager
def logged(request: str) -> Iterator[list[str]]:
    """Log a request when it ends, with its duration, any error, and what the block has added to the list."""
    started = time.monotonic()
    outcome: list[str] = []
    try:
        yield outcome
    except Exception as error:
        outcome.append(describe(error))
        raise
    finally:
        log.debug("%s: %s", request, ", ".join(outcome) or "ok", extra={"seconds": time.monotonic() - started})


@contextlib.contextmanager
def failures(target: Endpoint, timeout: float) -> Iterator[None]:
    """Turn the block's socket, TLS and HTTP errors into the matching kind of Unreachable."""
    try:
        yield
    except socket.timeout:
        raise Silent(f"{target} timed out after {timeout:.0f}s") from None
    except ssl.SSLError as error:
        kind: type[Unreachable]
        why = getattr(error, "verify_message", None) or str(error.reason or error).lower().replace("_", " ")
        kind = NoHttp if isinstance(error, (ssl.SSLEOFError, ssl.SSLZeroReturnError)) else Distrusted
        raise kind(f"{target}: TLS failed ({why})") from None
    except http.client.BadStatusLine as error:
        if isinstance(error, http.client.RemoteDisconnected):
            raise NoHttp(f"{target} closed the connection without an answer") from None
        raise NoHttp(f"{target} does not speak HTTP/1, like etcd with --listen-client-http-urls") from None
    except (OSError, http.client.HTTPException) as error:
        hung_up = isinstance(error, (ConnectionResetError, BrokenPipeError))
        kind = Closed if isinstance(error, ConnectionRefusedError) else NoHttp if hung_up else Unreachable
        raise kind(f"{target}: {describe(error).lower()}") from None


def _memory_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("day2"), "wb")
    return tempfile.TemporaryFile(dir="/dev/shm")
