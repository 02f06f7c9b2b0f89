"""Read and replace files, keeping what others rely on: links, owner, mode and labels."""

from __future__ import annotations

import hashlib
import logging
import os
import stat
from dataclasses import dataclass
from typing import Iterable, Iterator, NamedTuple, Union

from .. import progress
from ..config.text import MAX_BYTES
from ..errors import FormatError, log_and_ignore

log = logging.getLogger(__name__)

exists = os.path.lexists


class Link(NamedTuple):
    target: str


# What stands at a path. None is no file.
Content = Union[bytes, Link, None]


@dataclass
class Write:
    """The content to put at a path. A new file gets `mode` and `owner`; `force_mode` sets an old file's mode too."""

    path: str
    content: Content
    mode: int = 0o600
    force_mode: bool = False
    owner: list[int] | None = None


def write_to(path: str, data: bytes | None, mode: int = 0o600, force_mode: bool = False) -> Write:
    """Return a Write to the file that `path` resolves to, so that symlinks stay."""
    return Write(os.path.realpath(path), data, mode, force_mode)


def owner_of(path: str) -> list[int] | None:
    """Return a file's user and group ids, or None if there is no file."""
    found = os.stat(path) if os.path.isfile(path) else None
    return [found.st_uid, found.st_gid] if found else None


def mode_of(path: str) -> int | None:
    return stat.S_IMODE(os.stat(path).st_mode) if os.path.isfile(path) else None


def read(path: str) -> bytes | None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise FormatError(f"it cannot be opened ({getattr(error, 'strerror', error)})") from None
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise FormatError("it is not a regular file")
    with open(descriptor, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise FormatError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    return data


def changed_at(path: str) -> float:
    return os.stat(path).st_ctime if os.path.exists(path) else 0


def content_at(path: str) -> Content:
    return Link(os.readlink(path)) if os.path.islink(path) else read(path)


def digest(content: Content) -> str:
    if isinstance(content, Link):
        return f"link:{content.target}"
    return "absent" if content is None else hashlib.sha256(content).hexdigest()


def digests(writes: Iterable[Write]) -> dict[str, str]:
    """Return each path's digest as it will be after these writes."""
    return {write.path: digest(write.content) for write in writes}


def place(write: Write) -> None:
    """Make the change whole or not at all, and durable. Only a hard-linked file has to be overwritten in place."""
    folder = os.path.dirname(write.path)
    scratch = _scratch(write.path)
    old = os.lstat(write.path) if os.path.isfile(write.path) and not os.path.islink(write.path) else None
    if write.content is not None:
        log.debug("writing %s", write.path, extra=progress.CHANGE)
    elif os.path.lexists(write.path):
        log.debug("removing %s", write.path, extra=progress.CHANGE)
    _remove(scratch)
    try:
        if write.content is None:
            _remove(write.path)
        elif isinstance(write.content, Link):
            os.symlink(write.content.target, scratch)
            os.replace(scratch, write.path)
        elif old and old.st_nlink > 1:
            _overwrite(write, write.content)
        else:
            os.makedirs(folder, 0o755, exist_ok=True)
            _create(scratch, write, write.content, old)
            os.replace(scratch, write.path)
    except OSError as error:
        log.debug("%s cannot be written: %s", write.path, error.strerror)
        raise OSError(error.errno, error.strerror, write.path) from None
    finally:
        _remove(scratch)
    if os.path.isdir(folder):
        make_durable(folder)


def make_durable(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def move(old: str, new: str) -> None:
    """Rename a file or folder durably, within one file system."""
    log.debug("moving %s to %s", old, new, extra=progress.CHANGE)
    os.makedirs(os.path.dirname(new), 0o700, exist_ok=True)
    os.rename(old, new)
    for folder in (os.path.dirname(new), os.path.dirname(old)):
        make_durable(folder)


def chunks_of(path: str) -> Iterator[bytes]:
    """Yield the content of a file of any size, a piece at a time."""
    with open(path, "rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")


def place_all(writes: Iterable[Write]) -> None:
    for write in writes:
        place(write)


def tidy(path: str) -> None:
    """Remove the temporary file that a killed write to `path` has left. That file may hold a key."""
    _remove(_scratch(path))


def _scratch(path: str) -> str:
    """Return the temporary name for a write. The kubelet ignores names that start with a dot."""
    return os.path.join(os.path.dirname(path), f".day2-{os.path.basename(path)}")


def _create(scratch: str, write: Write, data: bytes, old: os.stat_result | None) -> None:
    with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        if old:
            os.fchown(file.fileno(), old.st_uid, old.st_gid)
            _copy_attributes(write.path, file.fileno())
        elif write.owner:
            os.fchown(file.fileno(), *write.owner)
        os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode) if old and not write.force_mode else write.mode)
        os.fsync(file.fileno())


def _copy_attributes(source: str, descriptor: int) -> None:
    """Copy a file's extended attributes, which include its SELinux label and access lists."""
    with log_and_ignore(log, f"the extended attributes of {source} are not copied", OSError):
        for name in os.listxattr(source):
            if name not in ("security.ima", "security.evm"):
                with log_and_ignore(log, f"the attribute {name} of {source} is not copied", OSError):
                    os.setxattr(descriptor, name, os.getxattr(source, name))


def _overwrite(write: Write, data: bytes) -> None:
    with open(write.path, "r+b", buffering=0) as file:
        if data:
            os.posix_fallocate(file.fileno(), 0, len(data))  # a full disk fails here, before any byte changes
        if write.force_mode:
            os.fchmod(file.fileno(), write.mode)
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())


def _remove(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)
