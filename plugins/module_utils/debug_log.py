"""Keep the library's log lines in STATE/logs/RUN.log, masked and bounded. docs/recovery.md describes the file.

A call that changes nothing and does not fail must write no file, so lines wait in memory until there is a reason to
write them. No error in here may reach the work that is being logged.
"""

from __future__ import annotations

import contextlib
import copy
import fcntl
import logging
import logging.handlers
import os
import re
import shutil
import threading
import time
from collections import deque
from typing import Any, Iterator, NamedTuple

from . import clock
from .config.secrets import MASK, Secrets
from .node.host import Host
from .node.journal import KEEP_RUNS
from .node.state import State

FOLDER = "logs"
# A run has at most two files of this size: RUN.log, and the older RUN.log.1.
MAX_FILE_BYTES = 1 << 20
MAX_LINE_CHARACTERS = 2000
MAX_BUFFERED_CHARACTERS = 1 << 18
# With less free space, no log is started: the work, or its undo, needs the room more.
MIN_FREE_BYTES = 8 * MAX_FILE_BYTES
WAIT_SECONDS = 2
# The most lines in one round of a polling loop that are recognized as a repetition.
_LONGEST_ROUND = 12
_OWN_FILE = re.compile(r"(.+)\.(log|log\.1|waiting)")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\Z)", re.DOTALL)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
# Under Ansible this is ansible_collections.day2.kubeadm.plugins.module_utils, and in the timer's program it is day2.
_PACKAGE = __name__.rpartition(".")[0]


class _Entry(NamedTuple):
    time: float
    source: str
    text: str


@contextlib.contextmanager
def capture(heading: str) -> Iterator[RunLog]:
    """Send the library's log lines to a new RunLog, and nowhere else, while the block runs."""
    logger, run_log = logging.getLogger(_PACKAGE), RunLog(heading)
    level, propagate = logger.level, logger.propagate
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    logger.addHandler(run_log)
    try:
        with clock.every(1, run_log.publish_wait):
            yield run_log
    finally:
        run_log.close()
        logger.removeHandler(run_log)
        logger.setLevel(level)
        logger.propagate = propagate


class RunLog(logging.Handler):
    """One call's part of a run's log. Nothing is written unless `store_in` is called."""

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.has_changed = False
        # Turn this off for writes that every run makes, and that are no reason to keep a log.
        self.notices_changes = True
        self._heading = _Entry(time.time(), "call", heading)
        self._buffer: deque[_Entry] = deque()
        self._buffered_characters = self._dropped = 0
        self._repeats = _Repeats()
        self._files: _RunFiles | None = None
        self._secrets, self._host_name = Secrets(), ""
        self._main_thread = threading.get_ident()
        # False while the log is on disk only because the call is waiting.
        self._is_kept = False
        self._waiting_since, self._waiting_text = 0.0, ""

    def store_in(self, host: Host, run: str, secrets: Secrets) -> None:
        """Set where the log belongs. Each line is masked with what `secrets` holds when the line is written."""
        with self._guarded():
            self._files, self._secrets, self._host_name = _RunFiles(host.state, run), secrets, host.name
            if os.path.exists(self._files.log_path):
                self._keep()

    def keep(self) -> None:
        """Write the buffered lines, and each later one at once."""
        with self._guarded():
            self._keep()

    def failed(self, message: str) -> str:
        """Log a failure. Return the sentence that names the log, or "" if the log could not be written."""
        with self._guarded():
            self._keep()
            self._end_repeats()
            self._add(_Entry(time.time(), "call", f"failed: {message}"))
            if self._files and self._files.is_open:
                return f"The debug log is {self._files.log_path} on {self._host_name}."
        return ""

    def emit(self, record: logging.LogRecord) -> None:
        with self._guarded():
            source, text = record.name[len(_PACKAGE) + 1 :], self.format(record)
            if getattr(record, "is_wait", False):
                self._waiting_since, self._waiting_text = self._waiting_since or time.monotonic(), text
            if getattr(record, "is_change", False) and self.notices_changes:
                self.has_changed = True
                self._keep()
            if self._repeats.continue_with(text):
                return
            self._end_repeats()
            # A request's duration comes apart from its text, so that equal requests count as repeats.
            duration = f" ({record.seconds:.3f}s)" if hasattr(record, "seconds") else ""
            self._add(_Entry(record.created, source, text + duration))

    def publish_wait(self) -> None:
        """Once the call has waited long enough, write RUN.waiting for the controller, and start writing the log."""
        with self._guarded():
            if self._files and self._waiting_text and time.monotonic() - self._waiting_since > WAIT_SECONDS:
                self._files.write_waiting(_one_line(self._masked(self._waiting_text)))
                self._start_writing()

    def close(self) -> None:
        with self._guarded():
            self._end_repeats()
        with self._guarded():
            files, self._files = self._files, None
            if files:
                files.close(keep_log=self._is_kept)
        super().close()

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        """Take the handler's lock, and discard any error: there is nowhere left to report it."""
        self.acquire()
        try:
            with contextlib.suppress(Exception):
                yield
        finally:
            self.release()

    def _keep(self) -> None:
        self._is_kept = True
        with contextlib.suppress(OSError):  # the lines stay in the buffer, and the next change tries again
            self._start_writing()

    def _start_writing(self) -> None:
        if not self._files or self._files.is_open:
            return
        self._files.open()
        self._write(self._files, self._heading)
        if self._dropped:
            self._write(self._files, self._heading._replace(text=f"{self._dropped} earlier lines were dropped"))
        for entry in self._buffer:
            self._write(self._files, entry)
        self._buffer.clear()
        self._buffered_characters = self._dropped = 0

    def _add(self, entry: _Entry) -> None:
        if len(entry.text) > MAX_BUFFERED_CHARACTERS:
            # Cutting it before it is masked could leave half of a secret.
            entry = entry._replace(text=f"a line of {len(entry.text)} characters is left out")
        if self._files and self._files.is_open:
            self._write(self._files, entry)
            return
        self._buffer.append(entry)
        self._buffered_characters += len(entry.text)
        while self._buffered_characters > MAX_BUFFERED_CHARACTERS:
            self._buffered_characters -= len(self._buffer.popleft().text)
            self._dropped += 1

    def _end_repeats(self) -> None:
        summary = self._repeats.take_summary()
        if summary:
            self._add(_Entry(time.time(), "call", summary))

    def _write(self, files: _RunFiles, entry: _Entry) -> None:
        stamp = f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(entry.time))}.{int(entry.time % 1 * 1000):03}Z"
        for line in self._masked(entry.text).splitlines():
            files.append(f"{stamp} [{os.getpid()}] {entry.source}: {_one_line(line)}")

    def _masked(self, text: str) -> str:
        # Secrets caches its pattern. Another thread could cache one that lacks what the main thread has just added.
        secrets = self._secrets if threading.get_ident() == self._main_thread else copy.copy(self._secrets)
        return secrets.mask(_PRIVATE_KEY.sub(MASK, text))


class _Repeats:
    """Recognize the lines of a polling loop: one line again, or a round of several lines for the third time."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=2 * _LONGEST_ROUND)
        self._round = self._count = 0

    def continue_with(self, text: str) -> bool:
        """Note a line, and return whether it only continues a repetition."""
        line, recent = hash(text), list(self._recent)
        self._recent.append(line)
        for length in [self._round] if self._count else range(1, min(len(recent), _LONGEST_ROUND) + 1):
            if recent[-length] == line and (length == 1 or recent[-length:] == recent[-2 * length : -length]):
                self._round, self._count = length, self._count + 1
                return True
        return False

    def take_summary(self) -> str:
        """End the repetition. Return a line that says what was left out, or "" if nothing was."""
        count, self._count = self._count, 0
        if not count:
            return ""
        repeated = "the last line" if self._round == 1 else f"the last {self._round} lines"
        return f"left out {count} more that repeated {repeated}"


class _LogFile(logging.handlers.RotatingFileHandler):
    """A rotating file that only its owner can read, and whose errors go to the caller instead of stderr."""

    def _open(self) -> Any:
        return open(self.baseFilename, "a", encoding="ascii", opener=_open_private)

    def handleError(self, record: logging.LogRecord) -> None:
        raise OSError(f"{self.baseFilename} cannot be written")


class _RunFiles:
    """A run's files in the state folder. They bypass node/files.py, which logs each write as a change."""

    def __init__(self, state: State, run: str) -> None:
        self._state, self._run, self._folder = state, run, state.path(FOLDER)
        self.log_path, self._waiting_path = (state.path(FOLDER, f"{run}.{kind}") for kind in ("log", "waiting"))
        self._scratch_path = state.path(FOLDER, f".{run}.waiting")
        self._file: _LogFile | None = None
        self._has_opened = False
        # The folders that this call had to create, innermost first.
        self._new_folders: list[str] = []

    @property
    def is_open(self) -> bool:
        return self._file is not None

    def open(self) -> None:
        self._make_folder()
        if shutil.disk_usage(self._folder).free < MIN_FREE_BYTES:
            raise OSError(f"{self._folder} is nearly full")
        self._file = _LogFile(self.log_path, maxBytes=MAX_FILE_BYTES, backupCount=1)
        self._has_opened = True

    def append(self, line: str) -> None:
        """Write and flush one line. An error closes the file."""
        try:
            if self._file:
                self._file.emit(logging.makeLogRecord({"msg": line}))
        except OSError:
            self._close_file()
            raise

    def write_waiting(self, line: str) -> None:
        self._make_folder()
        with open(self._scratch_path, "w", encoding="ascii", opener=_open_private) as file:
            file.write(f"{line}\n")
        os.replace(self._scratch_path, self._waiting_path)

    def close(self, keep_log: bool) -> None:
        """Remove RUN.waiting. Without `keep_log`, also remove the log and the folders that were made for it."""
        self._close_file()
        _remove(self._waiting_path, self._scratch_path)
        if self._has_opened and keep_log:
            self._prune()
        elif self._has_opened:
            _remove(*filter(_has_only_our_lines, (self.log_path, f"{self.log_path}.1")))
        for folder in self._new_folders:
            if not os.listdir(folder):
                _remove_unless_locked(folder)

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file:
            with contextlib.suppress(OSError):  # closing flushes, which fails again on a full disk
                file.close()

    def _make_folder(self) -> None:
        folder = self._folder
        while not os.path.lexists(folder) and folder not in self._new_folders:
            self._new_folders.append(folder)
            folder = os.path.dirname(folder)
        self._state.make(self._folder)

    def _prune(self) -> None:
        """Remove the files of all but the latest KEEP_RUNS runs. The current run always counts as the latest."""
        others: dict[str, list[str]] = {}
        for name in self._state.names(FOLDER):
            match = _OWN_FILE.fullmatch(name)
            if match and match[1] != self._run:
                others.setdefault(match[1], []).append(self._state.path(FOLDER, name))
        newest_first = sorted(others.values(), key=lambda paths: max(map(os.path.getmtime, paths)), reverse=True)
        for paths in newest_first[KEEP_RUNS - 1 :]:
            _remove(*paths)


def _one_line(masked: str) -> str:
    """Return masked text as one bounded line of printable ASCII."""
    line = _CONTROL_CHARACTER.sub(" ", masked).encode("ascii", "backslashreplace").decode()
    return line if len(line) <= MAX_LINE_CHARACTERS else f"{line[:MAX_LINE_CHARACTERS]}..."


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)


def _has_only_our_lines(path: str) -> bool:
    """Return whether a log exists, and no other call of the run has added to it meanwhile."""
    if not os.path.exists(path):
        return False
    with open(path, encoding="ascii") as file:
        return all(line.split(" ")[1:2] == [f"[{os.getpid()}]"] for line in file)


def _remove(*paths: str) -> None:
    for path in filter(os.path.lexists, paths):
        os.unlink(path)


def _remove_unless_locked(folder: str) -> None:
    """Remove an empty folder. Raise OSError if another run holds the host's lock, which is on the state folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.rmdir(folder)
    finally:
        os.close(descriptor)
