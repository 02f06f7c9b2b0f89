"""Wait until a component is proved: a new process, with the wanted settings, healthy several times in a row."""

from __future__ import annotations

import re
import time

from ..config.components import KUBELET
from ..errors import Day2Error
from ..node import staleness, systemd
from ..node.component import Component
from ..node.processes import Process
from ..node.static_pod import StaticPod
from . import health
from .access import Access
from .verify import kubelet_would_start

STREAK = 3
POLL = 0.25
# A container that restarted in the last ten minutes waits 10 s, then 20 s, and so on up to five minutes.
LONGEST_BACK_OFF = 25


class Proof:
    """Make this before the restart, so that it knows the old process."""

    def __init__(self, access: Access, name: str, *, must_be_new: bool = True, may_be_stale: bool = False) -> None:
        self._access, self.name, self._may_be_stale = access, name, may_be_stale
        self.old = self.component.process() if must_be_new else None
        self._starts_before = self.component.starts()
        self._starts: set[str] = set()
        self.woke_kubelet = False

    @property
    def component(self) -> Component:
        return self._access.host.components[self.name]

    def wait(self, timeout: float, *, may_give_up: bool = True) -> None:
        began = last_seen = time.monotonic()
        streak, proving = 0, None
        while streak < STREAK:
            time.sleep(POLL)
            process = self.component.process()
            trouble = self._trouble(process)
            streak = 0 if trouble else streak + 1 if process == proving else 1
            proving, now = process, time.monotonic()
            last_seen = now if process else last_seen
            if trouble and may_give_up and self._keeps_exiting(now - last_seen):
                raise self._failure("it keeps exiting")
            if trouble and now - began > timeout:
                raise self._failure(f"after {timeout:.0f}s, {trouble}")
            if now - last_seen > LONGEST_BACK_OFF:
                self._wake_kubelet()

    def _trouble(self, process: Process | None) -> str | None:
        if not process:
            return "it is not running"
        if process == self.old:
            return f"the old process (PID {process.pid}) is still running, and keeps the new one from starting"
        component, access = self.component, self._access
        trouble = health.trouble(access, component)
        if trouble or self._may_be_stale:
            return trouble
        return staleness.reason(access.host, component) or health.serves_old_certificate(access, component)

    def _keeps_exiting(self, absent: float) -> bool:
        self._starts |= self.component.starts() - self._starts_before
        return len(self._starts) >= 2 and absent > 3

    def _wake_kubelet(self) -> None:
        """A restarted kubelet forgets its back-off."""
        if self.woke_kubelet or not isinstance(self.component, StaticPod):
            return
        if systemd.installed(KUBELET) and kubelet_would_start(self._access.host):
            self.woke_kubelet = True
            systemd.restart(KUBELET)

    def _failure(self, why: str) -> Day2Error:
        lines = telling_lines(self.component.log())
        log = " Its log ends:\n" + "\n".join(lines) + "\n" if lines else " "
        return Day2Error(f"{self.name} on {self._access.host.name} did not come up: {why}.{log}")


def telling_lines(log: list[str]) -> list[str]:
    """The end of a log. An error may stand above a long usage text, so the last of those is kept too."""
    lines = [
        line[:400] for line in log if line.strip() and not line.startswith(("  ", "\t")) and "PRIVATE KEY" not in line
    ]
    errors = [
        line for line in lines[:-6] if re.search(r'^Error|^flag |^invalid |"level":"(fatal|panic)"|^F\d{4} ', line)
    ]
    return errors[-2:] + lines[-6:]
