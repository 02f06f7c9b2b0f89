"""Run cert_renew on a host. As a role's first call, it also reports which later calls have nothing to do."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Mapping

from .config.components import APISERVER
from .errors import Day2Error, log_and_ignore
from .features.certificates import renew
from .features.discovery import cluster_info, kubeconfig
from .features.flags import comparison, running
from .node.named_files import missing_files
from .records import Json

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options(renew.Options):
    # From the controller: the discovery file, if that is to be a plain copy of cluster-info.
    discovery_copy: str = ""
    # From the controller: if kubeadm-config is to be compared too, the inventory's settings by component.
    compare_records: Mapping[str, Json] | None = None


def run(options: Options) -> Json:
    result = renew.run(options)
    for name, component in result["components"].items():
        component["is_amiss"] = component["is_amiss"] or bool(missing_files(options.host, name))
    if options.discovery_copy:
        result["discovery"] = _discovery(options)
    if options.compare_records and not result["changed"] and not result["pending_restarts"]:
        with log_and_ignore(log, "kubeadm-config is left to a call of its own", Day2Error, OSError):
            values, named = running.values_on(options.host), comparison.named_in(options.compare_records)
            result["records"] = comparison.compare(options, options.host, values, named)
    return result


def _discovery(options: Options) -> dict[str, str]:
    """Return the discovery file and cluster-info in a form that the controller can compare.

    What cannot be read is left out. The discovery role then makes its own calls, which report the error.
    """
    host, found = options.host, {}
    with log_and_ignore(log, "the discovery file's state is unknown", Day2Error, OSError):
        found["file"] = kubeconfig.copy_at(options.discovery_copy)
        published = cluster_info.run(options) if host.live and APISERVER in host.components else {}
        if published.get("source") == "cluster-info":
            found["cluster_info"] = kubeconfig.copy_of(published["server"], published["ca_data"])
    return found
