"""Find processes in /proc, signal them, and run programs."""

from __future__ import annotations

import glob
import logging
import os
import re
import shlex
import socket
import subprocess
import time
from dataclasses import dataclass, field
from signal import SIGSTOP, Signals
from typing import Iterator, NamedTuple, Sequence

from .. import progress
from ..errors import Day2Error, log_and_ignore

log = logging.getLogger(__name__)

BOOT_ID = "/proc/sys/kernel/random/boot_id"
hostname = socket.gethostname
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Mount(NamedTuple):
    device: str
    # The path within that file system, which is the host's only if the file system is mounted at /.
    source: str
    point: str


class User(NamedTuple):
    uid: int
    gid: int
    groups: Sequence[int] = ()


ROOT_USER = User(0, 0)


@dataclass(frozen=True)
class Process:
    pid: int
    # Clock ticks from boot to its start. With the PID, this identifies a process even if the PID is reused.
    ticks: int
    argv: list[str] = field(compare=False)

    @property
    def program(self) -> str:
        return os.path.basename(self.argv[0])

    @property
    def started(self) -> float:
        return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + self.ticks / os.sysconf("SC_CLK_TCK")

    @property
    def identity(self) -> str:
        return f"{boot_id()}/{self.pid}/{self.ticks}"

    @property
    def user(self) -> User:
        """Its effective user and groups, or root once it has gone."""
        lines = re.findall(r"(?m)^(?:Uid|Gid|Groups):(.*)", read(f"/proc/{self.pid}/status"))
        if len(lines) < 3:
            return ROOT_USER
        uids, gids, groups = ([int(each) for each in line.split()] for line in lines)
        return User(uids[1], gids[1], groups)

    @property
    def environ(self) -> dict[str, str]:
        pairs = (entry.partition("=") for entry in read(f"/proc/{self.pid}/environ").split("\0") if entry)
        return {key: value for key, _, value in pairs}

    @property
    def mounts(self) -> list[Mount]:
        return _mounts(self.pid)

    @property
    def open_files(self) -> list[str]:
        return [os.path.realpath(path) for path in glob.glob(f"/proc/{self.pid}/fd/*")]

    @property
    def is_outdated(self) -> bool:
        """Whether its program's file has been replaced or removed since it started."""
        return os.path.realpath(f"/proc/{self.pid}/exe").endswith(" (deleted)")

    @property
    def alive(self) -> bool:
        return _ticks(self.pid) == self.ticks

    @property
    def frozen(self) -> bool:
        return _stat(self.pid)[:1] == ["T"]

    @property
    def is_native(self) -> bool:
        """Whether it shares our root folder: not a container's process, nor a nested machine's."""
        return self._has_root("/")

    def shares_root_with(self, other: Process) -> bool:
        return self._has_root(f"/proc/{other.pid}/root")

    def _has_root(self, root: str) -> bool:
        try:
            return os.path.samefile(f"/proc/{self.pid}/root", root)
        except OSError:
            return False

    def pod_uid(self, container: str) -> str | None:
        """Return the UID of the pod in which the process runs as this container, or None.

        Every runtime mounts the kubelet's termination log, whose path names the pod and the container.
        """
        found = (re.search(f"/([^/]+)/containers/{re.escape(container)}/[^/]+$", path) for _, path, _ in self.mounts)
        return next((match[1] for match in found if match), None)

    def signal(self, number: int) -> None:
        if self.alive:
            log.debug("sending %s to %s (pid %d)", Signals(number).name, self.program, self.pid, extra=progress.CHANGE)
            with log_and_ignore(log, f"process {self.pid} has just ended", ProcessLookupError):
                os.kill(self.pid, number)

    def freeze(self, if_we_die: Signals) -> None:
        """Stop the process with SIGSTOP. If we end meanwhile, a watchdog sends it `if_we_die` within three seconds."""
        both_live = (
            f"{_state_test(os.getpid(), _ticks(os.getpid()), '^Z')} && {_state_test(self.pid, self.ticks, '^Z')}"
        )
        release = f"{_state_test(self.pid, self.ticks, 'T')} && kill -s {if_we_die.name[3:]} {self.pid}"
        _detach(f"trap '' HUP INT TERM; while {both_live}; do sleep 1; done; sleep 1; {release}; true")
        self.signal(SIGSTOP)


def boot_id() -> str:
    return read(BOOT_ID).strip()


def process(pid: int) -> Process | None:
    ticks, argv = _ticks(pid), read(f"/proc/{pid}/cmdline").split("\0")[:-1]
    return Process(pid, ticks, argv) if ticks is not None and argv else None


def running(programs: Sequence[str] = ()) -> Iterator[Process]:
    """Yield the processes with one of these program names, or all processes."""
    for name in os.listdir("/proc"):
        if name.isdecimal() and (
            not programs or os.path.basename(read(f"/proc/{name}/cmdline").partition("\0")[0]) in programs
        ):
            found = process(int(name))
            if found:
                yield found


def as_mounted(paths: Sequence[str]) -> set[tuple[str, str]]:
    """Return the device and source that a bind mount of each of these real paths would show in mountinfo."""
    own, found = _mounts(os.getpid()), set()
    for path in paths:
        above = [each for each in own if f"{path}/".startswith(each.point.rstrip("/") + "/")]
        if above:
            device, source, point = max(reversed(above), key=lambda each: len(each.point))
            found.add((device, os.path.normpath(os.path.join(source, os.path.relpath(path, point)))))
    return found


def output(argv: Sequence[str], timeout: float = 30) -> tuple[int, str]:
    """Run a program, and return its exit status and output. The status is -1 if it could not be run to its end."""
    status, printed, error = _run(argv, timeout, subprocess.STDOUT)
    return status, printed or error


def outputs(argv: Sequence[str], timeout: float) -> tuple[int, str, str]:
    """Like `output`, with its standard output and its standard error apart."""
    return _run(argv, timeout, subprocess.PIPE)


def _run(argv: Sequence[str], timeout: float, stderr: int) -> tuple[int, str, str]:
    # Arguments and output may hold secrets, so neither is logged.
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            timeout=timeout,
            check=False,
            env={"PATH": PATH, "LC_ALL": "C"},
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        log.debug("%s could not be run to its end: %s", argv[0], getattr(error, "strerror", "it timed out"))
        return -1, "", str(error)
    if done.returncode:
        log.debug("%s exited with status %d", argv[0], done.returncode)
    return done.returncode, done.stdout.decode(errors="replace"), (done.stderr or b"").decode(errors="replace")


def can_bind(host: str, port: int = 0) -> bool:
    """Whether a server could listen there: the address is this host's, and the port is free."""
    try:
        family, kind, _, _, address = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)[0]
        with socket.socket(family, kind) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(address)
    except (OSError, OverflowError, UnicodeError) as error:
        log.debug("no server could listen on %s, port %s: %s", host, port, error)
        return False
    return True


def address_towards(other: str) -> str:
    """Return the address from which this host reaches another. No packet is sent."""
    family, kind, _, _, target = socket.getaddrinfo(other, 1, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(target)
        return str(probe.getsockname()[0])


def remove_after_our_end(folder: str) -> None:
    """Start a watchdog that removes a folder once this process has ended, even if it is killed."""
    we_live = _state_test(os.getpid(), _ticks(os.getpid()), "^Z")
    _detach(f"trap '' HUP INT TERM; while {we_live}; do sleep 1; done; rm -rf -- {shlex.quote(folder)}")


def _state_test(pid: int, ticks: int | None, states: str) -> str:
    """Return a shell command that succeeds while that process is in one of these states."""
    return f"grep -qsE '[)] [{states}] ([^ ]+ ){{18}}{ticks} ' /proc/{pid}/stat"


def _detach(script: str) -> None:
    """Start a script that outlives us. A unit of its own also outlives our cgroup. systemd would expand a $ in it."""
    unit = ["systemd-run", "--quiet", "--collect", "--description=day2.kubeadm: watchdog"]
    if output([*unit, "/bin/sh", "-c", script], 5)[0]:
        status, printed = output(["/bin/sh", "-c", f"({script}) >/dev/null 2>&1 &"])
        if status:
            raise Day2Error(f"no watchdog can be started ({printed.strip()})")


def _mounts(pid: int) -> list[Mount]:
    """Return a process's mounts, without the "//deleted" that marks a file replaced since it was mounted."""
    rows = (line.split() for line in read(f"/proc/{pid}/mountinfo").splitlines())
    return [Mount(row[2], row[3].replace("//deleted", ""), row[4]) for row in rows]


def _stat(pid: int) -> list[str]:
    return read(f"/proc/{pid}/stat").rpartition(")")[2].split()


def _ticks(pid: int) -> int | None:
    fields = _stat(pid)
    return int(fields[19]) if fields and fields[0] != "Z" else None


def read(path: str) -> str:
    """Read a file in /proc. Return "" if its process, or its part of the kernel, is not there."""
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""
