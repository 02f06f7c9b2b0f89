"""Run a component's real program where it can do no harm.

A sandbox has no network and none of the host's sockets, processes or files. Its root folder is in memory, and holds
only what is put there, beside read-only views of the host's libraries, /proc and cgroups. One thread owns its
namespaces. When that thread ends, for whatever reason, the kernel kills the programs and frees all the rest.
"""

from __future__ import annotations

import functools
import glob
import logging
import os
import re
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Callable, Mapping, Sequence, TypeVar

from ..errors import Day2Error, describe
from . import namespaces, processes
from .processes import ROOT_USER, User

log = logging.getLogger(__name__)

T = TypeVar("T")
# The thread mounts its own folder over this one, which every host has and no program needs.
_BASE = "/dev/shm"
_ROOT = f"{_BASE}/root"
# An empty etcd needs 128 MiB for its log.
SCRATCH_BYTES = 192 << 20
_READ_ONLY_FOLDERS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/sys/fs/cgroup")
_DEVICES = ("/dev/null", "/dev/random", "/dev/urandom")
_OUTPUT_BYTES = 256 << 10
_OUT_OF_MEMORY = re.compile("out of memory|cannot allocate memory|pthread_create failed|no space left on device")


class Unavailable(Day2Error):
    """The sandbox cannot be set up, which says nothing about the program."""


@dataclass(frozen=True)
class Command:
    name: str
    # The program's path on the host.
    program: str
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    # The most memory that it may allocate, in bytes.
    memory: int = 512 << 20


class Started:
    """A program that has been started in a sandbox."""

    def __init__(self, process: subprocess.Popen, output: int) -> None:
        self._process, self._output = process, output

    @property
    def status(self) -> int | None:
        """Its exit status, or None while it runs."""
        return self._process.poll()

    def output(self) -> list[str]:
        """Return the end of what it has printed."""
        start = max(0, os.fstat(self._output).st_size - _OUTPUT_BYTES)
        return os.pread(self._output, _OUTPUT_BYTES, start).decode(errors="replace").splitlines()

    def busy_seconds(self) -> float:
        """Return how much processor time it has used."""
        fields = processes.read(f"/proc/{self._process.pid}/stat").rpartition(") ")[2].split()
        return sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK")

    def is_runnable(self) -> bool:
        """Whether any of its threads wants a processor or the disk right now."""
        states = (processes.read(path) for path in glob.glob(f"/proc/{self._process.pid}/task/*/stat"))
        return any(each.rpartition(") ")[2].startswith(("R", "D")) for each in states)

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._output)


def was_cut_short(status: int, output: Sequence[str]) -> bool:
    """Say whether a program was killed or ran out of room. Its end then says nothing about what it was given."""
    return status < 0 or any(map(_OUT_OF_MEMORY.search, output))


class Sandbox:
    """Use it in a `with` block. All programs in it end with the first one that was started."""

    def __init__(self, user: User = ROOT_USER) -> None:
        self._user, self._thread = user, ThreadPoolExecutor(1)
        self._started: list[Started] = []

    def __enter__(self) -> Sandbox:
        try:
            self._set_up(self._build)
        except Unavailable:
            self._thread.shutdown()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for each in reversed(self._started):
            each.end()
        self._thread.shutdown()

    def put(self, path: str, data: bytes, mode: int = 0o600, owner: Sequence[int] = (0, 0)) -> None:
        self._set_up(functools.partial(self._put, path, data, mode, owner))

    def make_folder(self, path: str) -> None:
        """Make an empty folder that the sandbox's user can write to."""
        self._set_up(functools.partial(self._make_folder, path))

    def share_folder(self, source: str, path: str) -> None:
        """Let the programs write to one of the host's folders, for data that is too large for memory."""
        self._set_up(lambda: namespaces.bind(source, self._make_folder(path), is_writable=True))

    def start(self, command: Command) -> Started:
        log.debug("starting %s in a sandbox, with up to %d MiB", command.name, command.memory >> 20)
        self._started.append(self._set_up(functools.partial(self._start, command)))
        return self._started[-1]

    def inside(self, work: Callable[[], T]) -> T:
        """Do work in the sandbox's network, such as a request to one of its programs."""
        return self._thread.submit(work).result()

    def _set_up(self, work: Callable[[], T]) -> T:
        try:
            return self.inside(work)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            raise Unavailable(f"no sandbox can be set up ({describe(error).rstrip('.')})") from None

    def _build(self) -> None:
        namespaces.unshare(namespaces.MOUNTS | namespaces.NETWORK | namespaces.IPC | namespaces.PROCESSES)
        namespaces.start_loopback()
        namespaces.mount_memory(_BASE, SCRATCH_BYTES)
        for folder in ("/proc", "/tmp"):
            self._make_folder(folder)
        for folder in filter(os.path.isdir, _READ_ONLY_FOLDERS):
            namespaces.bind(folder, self._make_folder(folder))
        for device in _DEVICES:
            self._put(device, b"", 0o666, (0, 0))
            namespaces.bind(device, _ROOT + device, is_writable=True)
        for number, name in enumerate(("stdin", "stdout", "stderr")):
            os.symlink(f"/proc/self/fd/{number}", f"{_ROOT}/dev/{name}")
        self._put("/etc/hosts", b"127.0.0.1 localhost\n::1 localhost\n", 0o644, (0, 0))

    def _make_folder(self, path: str) -> str:
        inside = _inside(path)
        if not os.path.isdir(inside):
            if inside != _ROOT:
                self._make_folder(os.path.dirname(inside)[len(_ROOT) :])
            os.mkdir(inside, 0o700)
            os.chown(inside, self._user.uid, self._user.gid)
        return inside

    def _put(self, path: str, data: bytes, mode: int, owner: Sequence[int]) -> None:
        self._make_folder(os.path.dirname(path))
        with open(os.open(_inside(path), os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW), "wb") as file:
            file.write(data)
            os.fchown(file.fileno(), *owner)
            os.fchmod(file.fileno(), mode)

    def _start(self, command: Command) -> Started:
        output = os.open(f"{_BASE}/output-{len(self._started)}", os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        os.fchown(output, self._user.uid, self._user.gid)
        with open(command.program, "rb") as program:
            process = subprocess.Popen(
                # Under its own name, a monitor could take it for the component.
                [f"day2-sandbox-{command.name}", *command.args],
                executable=f"/proc/self/fd/{program.fileno()}",
                pass_fds=[program.fileno()],
                env={**command.env, "GOMEMLIMIT": str(command.memory * 3 // 4)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=functools.partial(self._confine, command.memory),
            )
        return Started(process, output)

    def _confine(self, memory: int) -> None:
        """Lock the new process in, between its fork and its program."""
        with open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")
        namespaces.unshare(namespaces.MOUNTS)
        namespaces.mount_read_only_proc(f"{_ROOT}/proc")
        os.chroot(_ROOT)
        os.chdir("/")
        namespaces.drop_capabilities()
        os.setgroups(self._user.groups)
        os.setgid(self._user.gid)
        os.setuid(self._user.uid)
        namespaces.die_with_parent()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))


def _inside(path: str) -> str:
    """Return where the thread sees one of the sandbox's paths. No `..` or link leads out."""
    for _ in range(2):
        path = os.path.realpath(_ROOT + os.path.normpath("/" + path.lstrip("/")))
        if f"{path}/".startswith(f"{_ROOT}/"):
            return path
    raise ValueError(f"a link leads out of the sandbox, to {path}")
