"""The options that every module on a host has. Each operation adds its own in a subclass."""

from __future__ import annotations

import functools
import logging
from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from ..cluster.access import Access, Inventory
from ..config import consumers
from ..config.secrets import Secrets
from ..errors import Day2Error, describe
from ..node import secret_flags
from ..node.host import Host
from ..node.journal import new_run_id
from ..node.state import plain_name
from ..node.state_shapes import DESIRED_CONFIGS
from ..records import record

log = logging.getLogger(__name__)

DEFAULT_STAGE = "shared"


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
    # The controller sets the next four. This one asks for host facts in the result: "own", or "peers" for more.
    host_facts: str = ""
    # A random text that ties a key's fingerprint to this run.
    challenge: str = ""
    # The values, and the names of the flags, that the controller knows to be secret.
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
        return plain_name(self.stage_id or DEFAULT_STAGE, "stage_id")

    @functools.cached_property
    def hidden(self) -> Secrets:
        """Return the secrets that no result may show. Read this before the work, which may remove their last trace."""
        secrets = Secrets(self.secret_flags)
        secrets.give(self.secrets)
        # Whatever fails here fails the work too, before that can quote what could not be read.
        try:
            secret_flags.learn(self.host, secrets)
        except (Day2Error, OSError) as error:
            log.debug("the secrets in this host's flags are unknown: %s", describe(error))
        try:
            for stage in (DEFAULT_STAGE, self.stage_name):
                staged = self.host.state.load(DESIRED_CONFIGS, f"{stage}.json")
                secrets.give(staged.get("secrets", []))
                secrets.learn(staged)
        except (Day2Error, OSError) as error:
            log.debug("the secrets in what is staged are unknown: %s", describe(error))
        return secrets
