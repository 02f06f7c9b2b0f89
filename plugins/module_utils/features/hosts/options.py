"""The options of the step hosts."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Mapping, Sequence

from ...cluster.access import Access
from ...engine.rollout_options import RolloutOptions
from ...records import Json, record
from .roster import Target

JOIN, REMOVE = "join", "remove"


@dataclass(frozen=True)
class Options(RolloutOptions):
    # A key of `STEPS`.
    step: str = ""
    # JOIN or REMOVE.
    playbook: str = ""

    # These are for a control-plane host that acts for the cluster.
    # The fields of each `Target`.
    targets: Sequence[Json] = ()
    # By node that is to join: its public key, and whether it is trusted with the cluster's keys.
    receivers: Mapping[str, Json] = field(default_factory=dict)
    # The nodes that have joined, and what the inventory lets each host's serving certificate name.
    nodes: Sequence[str] = ()
    kubelet_hosts: Mapping[str, Json] = field(default_factory=dict)

    # These are for a host that joins.
    node: str = ""
    # The run whose join this is.
    attempt: str = ""
    # The socket of its peers' container runtime.
    runtime: str = ""
    version: str = ""
    # The address that the inventory gives it, if any.
    address: str = ""
    # The cluster's endpoint as a URL, and its CA.
    server: str = ""
    ca_data: str = ""
    # The folder into which the controller has put the programs. Without it, they come from the host's repositories.
    upload_dir: str = ""
    ignore_preflight_errors: Sequence[str] = ()
    sealed: str = ""

    # By etcd cluster, the client URLs of the members that stay.
    peers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Where its timer has written archives.
    archives_dir: str = ""

    @functools.cached_property
    def access(self) -> Access:
        return Access(self.host, hints=self.api_servers, inventory=self.inventory)

    @property
    def leaving(self) -> list[Target]:
        return [record(Target, each) for each in self.targets]
