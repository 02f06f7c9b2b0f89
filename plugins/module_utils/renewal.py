"""All that cert_renew does on a host. It is a role's first call, so it also says what can spare the later ones."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

from .config.components import APISERVER
from .errors import Day2Error
from .features.certificates import renew
from .features.discovery import cluster_info, kubeconfig
from .node.named_files import missing_files
from .records import Json


@dataclass(frozen=True)
class Options(renew.Options):
    # From the controller: the discovery file, if that is to be a plain copy of cluster-info.
    discovery_copy: str = ""


def run(options: Options) -> Json:
    result = renew.run(options)
    for name, component in result["components"].items():
        component["is_amiss"] = component["is_amiss"] or bool(missing_files(options.host, name))
    return {**result, "discovery": _discovery(options)} if options.discovery_copy else result


def _discovery(options: Options) -> dict[str, str]:
    """What cannot be read is left out. The discovery role then makes its calls, and they say why."""
    host, found = options.host, {}
    with contextlib.suppress(Day2Error, OSError):
        found["file"] = kubeconfig.copy_at(options.discovery_copy)
        told = cluster_info.run(options) if host.live and APISERVER in host.components else {}
        if told.get("source") == "cluster-info":
            found["cluster_info"] = kubeconfig.copy_of(told["server"], told["ca_data"])
    return found
