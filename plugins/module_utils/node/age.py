"""The program age, which encrypts archives."""

from __future__ import annotations

import contextlib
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

# Where one from the wheelhouse is put.
PRIVATE = f"{DEFAULT_DIR}/lib/age"


def on_host() -> str:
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
        complaint = pool.submit(_complaint_of, process)
        with contextlib.suppress(BrokenPipeError), cast(IO[bytes], process.stdin) as pipe:
            pipe.writelines(chunks)
    _require_success(process, complaint.result())


@contextlib.contextmanager
def decrypted(program: str, path: str, identity: str) -> Iterator[IO[bytes]]:
    """age learns only at the end that a file is whole. Where it has stopped early, its complaint wins."""
    argv, pipe = [program, "--decrypt", f"--identity={identity}", path], subprocess.PIPE
    process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True)
    with process, ThreadPoolExecutor(1) as pool:
        clear, complaint = cast(IO[bytes], process.stdout), pool.submit(_complaint_of, process)
        try:
            yield clear
            while clear.read(1 << 20):
                pass
        finally:
            if clear.read(1):
                process.kill()
            else:
                _require_success(process, complaint.result())


def _complaint_of(process: subprocess.Popen) -> str:
    """Read stderr to its end, or age would block on a full pipe. Return its first line, without what it quotes."""
    pipe = cast(IO[bytes], process.stderr)
    first = pipe.readline(4096).decode(errors="replace").strip().replace("age: error: ", "")
    while pipe.read(1 << 16):
        pass
    return re.sub(r'(?<!reading )(?<!file )(?<= )["\[].*', "...", first)[:300]


def _require_success(process: subprocess.Popen, complaint: str) -> None:
    if process.wait():
        raise Day2Error(f"age says: {complaint or f'status {process.returncode}'}")
