"""What a module is called with. Each operation adds its own options in a subclass."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from ..cluster.access import Access, Inventory
from ..config import consumers
from ..config.secrets import Secrets
from ..errors import Day2Error
from ..node import secret_flags
from ..node.host import Host
from ..node.journal import new_run_id
from ..node.state import plain_name
from ..records import record
from . import staging


@dataclass(frozen=True)
class HostOptions:
    check_mode: bool = False
    kubernetes_dir: str = ""
    manifest_dir: str = ""
    state_dir: str = ""
    etcd_cert_dir: str = ""
    host_name: str = ""
    run_id: str = ""
    stage_id: str = ""
    # From the controller: whether it wants a census, "own" or with "peers"; what ties a proof of a key to this run;
    # and the values and flags that it knows to be secret.
    host_facts: str = ""
    challenge: str = ""
    secrets: Sequence[str] = ()
    secret_flags: Sequence[str] = ()
    restart_consumers: Sequence[Any] = (consumers.KUBE_VIP,)
    # The fields of `inventory`, also from the controller.
    inventory_hosts: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @functools.cached_property
    def host(self) -> Host:
        asked = consumers.wanted(self.restart_consumers, "restart_consumers")
        return Host(self.kubernetes_dir, self.manifest_dir, self.state_dir, self.etcd_cert_dir, self.host_name, asked)

    @property
    def inventory(self) -> Inventory:
        return record(Inventory, self.inventory_hosts)

    @functools.cached_property
    def access(self) -> Access:
        return Access(self.host, inventory=self.inventory)

    @functools.cached_property
    def run(self) -> str:
        return plain_name(self.run_id or new_run_id(), "run_id")

    @property
    def stage_name(self) -> str:
        return plain_name(self.stage_id or staging.SHARED, "stage_id")

    @functools.cached_property
    def hidden(self) -> Secrets:
        """What no result may show. Ask before the work, which may drop the last trace of one."""
        secrets = Secrets(self.secret_flags)
        secrets.give(self.secrets)
        # Whatever fails here fails the work too, before that can quote what could not be read.
        with contextlib.suppress(Day2Error, OSError):
            secret_flags.learn(self.host, secrets)
        with contextlib.suppress(Day2Error, OSError):
            for stage in (staging.SHARED, self.stage_name):
                staging.learn_secrets(self.host.state, stage, secrets)
        return secrets
