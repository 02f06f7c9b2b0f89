"""What the driver must know of a playbook."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Callable, Iterable, Mapping, Sequence

from ..inventory import Inventory
from ..settings.base import Settings, Source
from ..settings.host import HostSettings

if TYPE_CHECKING:
    from .run import Run

ROLLBACK = "To undo it: ansible-playbook -i INVENTORY day2.kubeadm.rollback -e day2_rollback_run={run}"


class Tolerate(enum.Flag):
    """Which hosts' failures the run goes on after. Such a host takes no further part, and fails at the end."""

    NOTHING = 0
    UNREACHABLE = enum.auto()
    WORKERS = enum.auto()
    ANYTHING = enum.auto()


@dataclass(frozen=True)
class Operation:
    """One playbook. The file `operations/NAME.py` defines it as `OPERATION`."""

    # Takes the steps in order. It is a pure function of the settings and the hosts' reports: see `Run`.
    steps: Callable[[Run], None]
    # Each is read for each host. A variable that none of them uses is not read, so a fault in it stops no other work.
    settings: Sequence[type[Settings]] = ()
    # These are read first, each only if the command line's tags select its key.
    settings_by_tag: Mapping[str, Sequence[type[Settings]]] = field(default_factory=dict)
    # Whether it goes on with the settings of the play's latest role, as a handler must.
    reuses_settings: bool = False
    # The hosts that take its steps.
    hosts: Callable[[Inventory], Sequence[str]] = lambda inventory: inventory.cluster
    # The components that its rolls may restart. None if it has no roll.
    restarts: Sequence[str] | None = None
    # Whether all hosts must end each step before any begins the next, which rules out the strategy free.
    needs_lockstep: bool = False
    tolerates: Tolerate = Tolerate.UNREACHABLE
    # The summary's last line, after a run that has written a file.
    undo: str = ""
    # Whether it only reads. It then installs no library for good, and its summary is its failures and its `Verdict`.
    is_read_only: bool = False

    def read_settings(
        self, source: Source, parts: Iterable[str], latest: Mapping[type, Settings] | None = None
    ) -> None:
        """Read a host's settings into `source.earlier`. `parts` are the keys of `settings_by_tag` that are selected.

        `latest` are the settings of the host's earlier roles.
        """
        kinds: list[type[Settings]] = [HostSettings] if source.host in source.inventory.cluster else []
        if source.host in self.hosts(source.inventory):
            kinds += [*(kind for part in parts for kind in self.settings_by_tag[part]), *self.settings]
        reused = latest if latest and self.reuses_settings else {}
        for kind in dict.fromkeys(kinds):
            found = reused.get(kind) or kind.read(source)
            if found:
                source.earlier[kind] = found
