"""Wait for an etcd member to stop, and kill it only where that is safe."""

from __future__ import annotations

import logging
import re
import signal

from .. import progress
from ..clients.etcd import unproved
from ..clock import until
from ..config.args import Flags, is_true, last, number
from ..config.listeners import urls
from ..errors import Day2Error
from ..node import processes
from ..node.processes import Process
from .access import Access

log = logging.getLogger(__name__)

# Before these releases a kill can lose committed writes, or leave the members' data apart. See etcd's changelog.
_SAFE_FROM = {(3, 4): 22, (3, 5): 6}


def grace(flags: Flags) -> float:
    """Return the seconds that etcd may take to stop. It waits for the open streams of each client listener."""
    election = (number(last(flags, "election-timeout", "1000")) or 1000) / 1000
    listeners = len(urls(flags, "listen-client-urls")) + len(urls(flags, "listen-client-http-urls"))
    return max(listeners, 1) * (5 + 2 * election) + 1


def kill_refusal_reason(version: tuple[int, ...] | None, flags: Flags, defragmenting: bool) -> str | None:
    if not version:
        return "its version is unknown"
    if version < (3, 4) or version[2] < _SAFE_FROM.get((version[0], version[1]), 0):
        return f"etcd {'.'.join(map(str, version))} can lose data when it is killed"
    if is_true(last(flags, "unsafe-no-fsync")):
        return "with --unsafe-no-fsync it can lose data when it is killed"
    return "it is being defragmented" if defragmenting else None


def end(process: Process, flags: Flags) -> bool:
    """Wait for a member that was told to stop. If it is late and a kill is safe, kill it and return True."""
    progress.waiting_for(f"etcd to stop, for at most {grace(flags):.0f}s")
    if until(lambda: not process.alive, grace(flags)):
        return False
    refusal = kill_refusal_reason(version_of(process), flags, is_defragmenting(process))
    if refusal:
        log.debug("etcd has not stopped in time, and is not killed: %s", refusal)
        return False
    process.signal(signal.SIGKILL)
    return True


def version_of(process: Process) -> tuple[int, ...] | None:
    text = processes.output([f"/proc/{process.pid}/exe", "--version"])[1]
    found = re.search(r"etcd Version: (\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else None


def is_defragmenting(process: Process) -> bool:
    """Say whether etcd has a defragmentation's copy open. Its metrics cannot tell: that port closes first at a stop."""
    return any("/member/snap/db.tmp" in path for path in process.open_files)


def require_same_data(access: Access, name: str) -> str:
    """Compare the members' data after a kill, and raise if it differs. Return a sentence on what was seen."""
    etcd, killed = access.etcd(name), f"{name} on {access.host.name} did not stop in time, and was killed"
    if etcd and len(etcd.members()) == 1:
        return f"{killed}; there is no other member to compare its data with."
    odd, uncompared = etcd.compare() if etcd else ([], ["its members"])
    if odd:
        raise Day2Error(f"{killed}. Now the data of {', '.join(odd)} differs. Run day2.kubeadm.replace_member")
    return f"{killed}; {unproved(uncompared) or 'the hashes show no difference'}."
