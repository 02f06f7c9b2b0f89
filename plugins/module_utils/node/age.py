"""Run the program age, which encrypts and decrypts archives."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Iterable, Iterator, Sequence, cast

from .. import libraries
from ..errors import Day2Error
from .processes import PATH
from .state import DEFAULT_DIR

log = logging.getLogger(__name__)

# Where a copy of age from day2_wheelhouse is installed.
PRIVATE = f"{DEFAULT_DIR}/lib/age"


def on_host() -> str:
    """Return the path of age on this host, or raise Day2Error."""
    found = shutil.which("age", path=f"{PATH}:{os.path.dirname(PRIVATE)}")
    if not found:
        raise Day2Error(
            "This host lacks the program age. Install the distribution's package, or put the program in"
            " day2_wheelhouse.",
            missing_age=True,
            interpreter=libraries.interpreter(),
        )
    return found


def has_header(head: bytes) -> bool:
    """Whether a file's first bytes hold the whole header of an age file, or the start of an armored one."""
    is_binary = head.startswith(b"age-encryption.org/") and b"\n--- " in head
    return is_binary or head.lstrip().startswith(b"-----BEGIN AGE ENCRYPTED FILE-----")


def encrypt(chunks: Iterable[bytes], recipients: Sequence[str], into: IO[bytes]) -> None:
    argv = [on_host(), "--encrypt", *(f"--recipient={each}" for each in recipients)]
    process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=into, stderr=subprocess.PIPE)
    with process, ThreadPoolExecutor(1) as pool:
        error_line = pool.submit(_error_line, process)
        with contextlib.suppress(BrokenPipeError), cast(IO[bytes], process.stdin) as pipe:
            pipe.writelines(chunks)
    _require_success(process, error_line.result())


@contextlib.contextmanager
def decrypted(program: str, path: str, identity: str) -> Iterator[IO[bytes]]:
    """Yield the decrypted content as a stream.

    age finds damage only when it gets there. If it stops early, its error replaces any that the reader raises.
    """
    argv, pipe = [program, "--decrypt", f"--identity={identity}", path], subprocess.PIPE
    process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True)
    with process, ThreadPoolExecutor(1) as pool:
        clear, error_line = cast(IO[bytes], process.stdout), pool.submit(_error_line, process)
        try:
            yield clear
            while clear.read(1 << 20):
                pass
        finally:
            if clear.read(1):
                process.kill()
            else:
                _require_success(process, error_line.result())


def _error_line(process: subprocess.Popen) -> str:
    """Read stderr to its end, or age would block on a full pipe. Return its first line, without what it quotes."""
    pipe = cast(IO[bytes], process.stderr)
    first = pipe.readline(4096).decode(errors="replace").strip().replace("age: error: ", "")
    while pipe.read(1 << 16):
        pass
    return re.sub(r'(?<!reading )(?<!file )(?<= )["\[].*', "...", first)[:300]


def _require_success(process: subprocess.Popen, error_line: str) -> None:
    log.debug("age exited with status %s", process.wait())
    if process.returncode:
        raise Day2Error(f"age says: {error_line or f'status {process.returncode}'}")
