"""Take an etcd or control-plane host's components out of service, and bring them back."""

from __future__ import annotations

import logging
from typing import Collection, Sequence

from ...checks import health
from ...checks.smoke_tests import SmokeTests
from ...clients.lock import ClusterLock
from ...cluster import absence, halt
from ...cluster.access import Access
from ...config.components import APISERVER, ETCDS, KUBELET
from ...engine import survey, wait_until_healthy
from ...engine.change import Feature
from ...engine.gate import Gate
from ...engine.quorum import NEVER
from ...engine.restart import Restarter, RestartOptions
from ...node import systemd
from .options import Options

log = logging.getLogger(__name__)


class Service:
    """On a worker there is nothing to take out: its kubelet runs until the reboot."""

    def __init__(self, options: Options, features: Sequence[Feature], lock: ClusterLock | None = None) -> None:
        self._options, self._features, self._lock, self.host = options, features, lock, options.host
        self.access = Access(self.host, hints=options.api_servers, inventory=options.inventory)
        self.gate = Gate(self.access, lock, options.allow_downtime)
        self._restarter = Restarter(self.gate, RestartOptions.of(options))
        self._members = [name for name in ETCDS if name in self.host.components]
        # The components that the cluster's quorum and its clients depend on.
        self.vital = [name for name in (*ETCDS, APISERVER) if name in self.host.components]
        self.warnings = self._restarter.warnings

    def require_gate(self) -> None:
        for name in self.vital:
            self.gate.require(name, "stopping")

    def down(self) -> list[str]:
        return [name for name, each in self.host.components.items() if health.error_of(self.access, each)]

    def leads(self) -> bool:
        return any(self.gate.leads(self.host.components[name]) for name in self._members)

    def without_spare(self) -> list[str]:
        """Return the components here that the cluster cannot do without."""
        strict = Gate(self.access, None, NEVER)
        return [name for name in self.vital if strict.refusal_reason(name)]

    def smoke_tests(self) -> SmokeTests:
        extra = [each.smoke_tests for each in self._features]
        return SmokeTests(self.gate.other_api_servers, self._options.allow_unsafe_flags, extra, self._options.run)

    def mark_away(self) -> None:
        """Keep other runs from taking a second member. If another host is away already, its mark does that."""
        if not self._lock:
            return
        if self._lock.unavailable:
            self.warnings.append(
                f"etcd cannot hold the cluster's lock ({self._lock.unavailable}). Start no other run while"
                f" {self.host.name} is away."
            )
        elif not absence.read(self.access):
            absence.begin(self.access, self._options.run)

    def to_stop(self, for_reboot: bool) -> list[str]:
        """Return the components to stop. Until the reboot, those run on that clients or the quorum depend on.

        So does an etcd member beside an API server. The stopped kubelet shows other runs that such a host is away.
        """
        if for_reboot:
            return self.vital
        needed = [*self.without_spare(), *([APISERVER] if survey.sole_endpoint(self.gate) else [])]
        return [name for name in ([APISERVER] if APISERVER in self.vital else self._members) if name not in needed]

    def units_for(self, names: Collection[str]) -> list[str]:
        """Return the units to stop with these components. On a control-plane host, the kubelet is always one."""
        return halt.units_of(self.host, [*names, *({APISERVER} & set(self.vital))])

    def stop(self, names: Collection[str]) -> None:
        """Hand over what this host leads, drain its API server, and stop these components. A boot starts them again."""
        if KUBELET in self.units_for(names):
            systemd.control("stop", KUBELET)
        if APISERVER in names:
            self._restarter.end_api()
        for name in self._members:
            self.gate.hand_over_leadership(self.host.components[name])
        halt.stop(self.host, [name for name in self._members if name in names], self._options.seconds("timeout"))

    def start(self, units: Collection[str], ignore: Collection[str]) -> None:
        """Start these units, and wait until all components work and the kubelet reaches the API."""
        with self._restarter.api_fenced():
            for unit in units:
                systemd.start(unit)
        names = [name for name in self.host.components if name not in ignore]
        timeout = self._options.seconds("timeout")
        wait_until_healthy.require(self.access, names, timeout, node_lease=KUBELET in names)
