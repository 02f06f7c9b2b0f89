"""Run programs here and on the lab's hosts."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from .settings import SSH_CONFIG, LabError


def run(*argv: object, stdin: bytes = b"") -> bytes:
    words = [str(word) for word in argv]
    done = subprocess.run(words, input=stdin, capture_output=True, check=False)
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace")[-3000:]
        raise LabError(f"`{' '.join(words)[:300]}` ended with status {done.returncode}:\n{output}")
    return done.stdout


def ssh(host: str) -> list[str]:
    return ["ssh", "-F", str(SSH_CONFIG), host]


def on(host: str, script: str, stdin: bytes = b"") -> bytes:
    """Run a shell script on a host, as root."""
    quoted = script.replace("'", "'\\''")
    return run(*ssh(host), f"sudo bash -euo pipefail -c '{quoted}'", stdin=stdin)


def put(host: str, path: str, text: str, mode: str = "640") -> None:
    on(host, f"mkdir -p $(dirname {path}); cat > {path}; chmod {mode} {path}", text.encode())


def each(work: Callable[[str], object], hosts: Iterable[str]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, hosts))
