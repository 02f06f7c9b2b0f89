"""Name the settings that we have set on a host, and that its inventory no longer names. Pure functions."""

from __future__ import annotations

from typing import Any, Collection, Iterable, Iterator, Sequence

import yaml

from ..module_utils.config import shutdown
from ..module_utils.config.args import flag_name
from ..module_utils.config.components import ETCDS, KUBELET
from ..module_utils.records import Json
from .host_facts import HostFacts
from .report.words import printable
from .settings.base import Settings
from .settings.flags import CONTROL_PLANE, ControlPlaneFlags, EtcdFlags
from .settings.kubelet import CONFIG, KubeletFields
from .settings.wanted import NAMES

# The settings from which the inventory's names are taken.
KINDS = (EtcdFlags, ControlPlaneFlags, KubeletFields)


def messages(facts: HostFacts, settings: Iterable[Settings | None]) -> list[str]:
    """Say which settings stay on one host, and which nulls take them back. No message names the host.

    Only the components for which `settings` has one of `KINDS` are judged.
    """
    settings = list(settings)
    if facts.own_settings is None and _named(settings):
        return [f"It is unknown whether settings stay that the inventory no longer names: {facts.own_settings_error}."]
    return [message(component, names) for component, names in unnamed(facts, settings).items()]


def unnamed(facts: HostFacts, settings: Iterable[Settings | None]) -> dict[str, list[str]]:
    """Return the names of those settings, by component."""
    found = {
        component: [name for name in (facts.own_settings or {}).get(component, []) if not _is_among(name, named)]
        for component, named in _named(settings).items()
    }
    return {component: names for component, names in found.items() if names}


def message(component: str, names: Sequence[str]) -> str:
    variable = CONFIG if component == KUBELET else NAMES[component].ours("extra_args")
    listed = ", ".join(name.replace("/", ".") if component == KUBELET else f"--{name}" for name in names)
    return printable(
        f"{component} keeps {listed}, which an earlier run has set and the inventory no longer names. To take that"
        f" back, add to {variable}: {_nulls(names)}"
    )


def _named(settings: Iterable[Settings | None]) -> dict[str, Collection[str]]:
    """Return what the inventory names, with a value or with null, for each component that these settings cover."""
    named: dict[str, Collection[str]] = {}
    for each in settings:
        if isinstance(each, KubeletFields):
            named[KUBELET] = each.names
        elif isinstance(each, (EtcdFlags, ControlPlaneFlags)):
            for component in ETCDS if isinstance(each, EtcdFlags) else CONTROL_PLANE:
                named[component] = set(_flags_in(each.flags[component])) if component in each.flags else ()
    return named


def _flags_in(options: Json) -> Iterator[str]:
    """Yield the flags that a component's options name or imply. `options` are as `Wanted.flags` gives them."""
    inventory = options["kubespray"]["inventory"]
    yield from (each["name"] for each in (*options["extra_args"], *options["kubespray"]["expected"]))
    yield from (flag_name(key, "etcd_extra_vars") for key in inventory.get("extra_vars", {}))
    if inventory.get("metrics_urls"):
        yield "listen-metrics-urls"
    if options["graceful_shutdown"]:
        yield from shutdown.graceful(0, shutdown.WATCHES_SINCE)


def _is_among(name: str, named: Collection[str]) -> bool:
    """A kubelet's field is also named by a null for the map that holds it."""
    return any(f"{name}/".startswith(f"{each}/") for each in named)


def _nulls(names: Sequence[str]) -> str:
    """Return YAML on one line that sets these names to null. A slash in a name leads into a map."""
    nulls: dict[str, Any] = {}
    for name in names:
        *outer, key = name.split("/")
        place = nulls
        for each in outer:
            place[each] = place.get(each) or {}
            place = place[each]
        place.setdefault(key, None)
    return str(yaml.safe_dump(nulls, default_flow_style=True, width=2**30)).strip()
