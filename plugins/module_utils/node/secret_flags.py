"""The secrets that this host's components run with. A run that undoes or drops one no longer has it in its options."""

from __future__ import annotations

import logging
from typing import Collection

from ..config.secrets import Secrets
from ..errors import Day2Error
from .host import Host
from .state import State
from .static_pod import StaticPod
from .units import EtcdUnit

log = logging.getLogger(__name__)

_NOTE = "secret_flags.json"


def remember(state: State, names: Collection[str]) -> None:
    known = state.load(_NOTE).get("names", [])
    if set(names) - set(known):
        state.save({"names": sorted({*known, *names})}, _NOTE)


def learn(host: Host, secrets: Secrets) -> None:
    """Add this host's secrets. If the note of their flags cannot be read, every flag's value counts as one."""
    try:
        secrets.flags.update(host.state.load(_NOTE).get("names", []))
        is_unknown = False
    except (Day2Error, OSError) as error:
        log.debug("every flag counts as secret: %s", error)
        is_unknown = True
    for component in host.components.values():
        for name, values in component.flags.items():
            secrets.learn_flag(name, values, secret=is_unknown)
        if isinstance(component, StaticPod) and component.manifest:
            secrets.add(value for key, value in component.manifest.env.items() if not key.startswith("ETCD_"))
        if isinstance(component, EtcdUnit):
            secrets.add(value for key, value in component.environment.items() if not key.startswith("ETCD"))
