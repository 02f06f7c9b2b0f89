"""Large files, over Ansible's connection."""

from __future__ import annotations

import contextlib
import shlex
from typing import Iterator

from ansible.plugins.connection import ConnectionBase


@contextlib.contextmanager
def uncompressed(connection: ConnectionBase) -> Iterator[None]:
    """Ansible's default -C gains nothing on ciphertext, and holds a transfer to about 20 MB a second.

    Compression is a shared connection's, so this opens another, unless the operator has named the socket to share.
    """
    words = shlex.split(connection.get_option("ssh_args") or "") if connection.transport == "ssh" else []
    before = {name: connection.get_option(name) for name in ("ssh_args", "control_path") if "-C" in words}
    if before:
        connection.set_option("ssh_args", shlex.join(word for word in words if word != "-C"))
        connection.set_option("control_path", before["control_path"] or "none")
    try:
        yield
    finally:
        for name, value in before.items():
            connection.set_option(name, value)
