"""The program age, which encrypts archives."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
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


def encrypt(chunks: Iterable[bytes], recipients: Sequence[str], into: IO[bytes]) -> None:
    argv = [on_host(), "--encrypt", *(f"--recipient={each}" for each in recipients)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=into, stderr=subprocess.PIPE) as process:
        with contextlib.suppress(BrokenPipeError):
            cast(IO[bytes], process.stdin).writelines(chunks)
        said = process.communicate()[1]
    _require_success(process, said)


@contextlib.contextmanager
def decrypted(program: str, path: str, identity: str) -> Iterator[IO[bytes]]:
    """age learns only at the end that a file is whole. Its complaint wins over the reader's."""
    argv, pipe = [program, "--decrypt", f"--identity={identity}", path], subprocess.PIPE
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True) as process:
        clear = cast(IO[bytes], process.stdout)
        try:
            yield clear
        finally:
            while clear.read(1 << 20):
                pass
            _require_success(process, process.communicate()[1])


def _require_success(process: subprocess.Popen, said: bytes) -> None:
    if process.returncode:
        first = said.decode(errors="replace").partition("\n")[0].replace("age: error: ", "")
        raise Day2Error(f"age says: {first or f'status {process.returncode}'}")
