"""Parse URLs and addresses."""

from __future__ import annotations

import functools
import ipaddress
from typing import NamedTuple
from urllib.parse import urlsplit

from ..errors import FormatError

WILDCARDS = ("", "0.0.0.0", "::")


class Endpoint(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    @property
    def dialable(self) -> Endpoint:
        """The endpoint at which a local client reaches a server that listens on this one."""
        return self._replace(host="127.0.0.1") if self.host in WILDCARDS else self


def as_url(text: str) -> str:
    """Make a URL of a URL, a `host:port` or a bare host."""
    if "://" in text:
        return text
    return f"https://[{text}]" if ":" in text and ip_or_none(text) else f"https://{text}"


@functools.lru_cache(maxsize=256)
def endpoint(url: str) -> Endpoint:
    try:
        parts = urlsplit(as_url(url.strip()))
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        raise FormatError(f"{url!r} is not a valid URL") from None
    return Endpoint(parts.scheme, host, port or (80 if parts.scheme == "http" else 443))


def like(model: Endpoint, given: str) -> Endpoint:
    """Parse `given` as a URL, or as a bare host that takes the scheme and port of `model`."""
    return endpoint(given) if "://" in given else model._replace(host=endpoint(given).host)


def ip_or_none(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = ip_or_none(host)
    return address.is_loopback if address else host == "localhost"
