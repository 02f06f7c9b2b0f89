"""Update the copies of a CA that the cluster keeps in ConfigMaps, and restart the pods that know only the old CA."""

from __future__ import annotations

import logging
from typing import Any

from ... import clock, progress
from ...clients.kube import CLUSTER_INFO, CONFIG_MAP, Api
from ...cluster.access import Access
from ...cluster.workloads import older_pods, restart
from ...config.durations import duration, iso
from ...errors import Day2Error
from ...node.authorities import ROTATION
from ...node.host import Host
from ...pki.certificates import Certificate, bundle, certificates_in, load_certificates
from ...pki.issue import BACKDATE
from ...pki.kubeconfig import CA, Kubeconfig
from ...pki.rotation import TRUST, stage_of, trusted_at
from ...records import Json
from .options import Options

log = logging.getLogger(__name__)

_EXTENSIONS = CONFIG_MAP.format("kube-system", "extension-apiserver-authentication")
_EXTENSION_KEYS = {"ca": "client-ca-file", "front-proxy-ca": "requestheader-client-ca-file"}
_ROOT_CAS = "/api/v1/configmaps?fieldSelector=metadata.name%3Dkube-root-ca.crt"


def publish(host: Host, options: Options) -> Json:
    family, target = options.family, options.target
    if family not in _EXTENSION_KEYS:
        return {"changed": False}
    api = Access(host).ready_api()

    def cluster_info(config_map: dict[str, Any]) -> bool:
        config = Kubeconfig(config_map["data"]["kubeconfig"])
        present = certificates_in(config.embedded(CA))
        config.embed(CA, bundle(trusted_at(target, present)))
        config_map["data"]["kubeconfig"] = config.render().decode()
        return set(present) != set(trusted_at(target, present))

    # The API servers only ever add to this ConfigMap, so a CA must be removed from it once none of them trusts that CA.
    def extensions(config_map: dict[str, Any]) -> bool:
        present = certificates_in(config_map["data"].get(_EXTENSION_KEYS[family]))
        config_map["data"][_EXTENSION_KEYS[family]] = bundle(trusted_at(target, present)).decode()
        return bool(set(present) - set(trusted_at(target, present)))

    changed = family == "ca" and api.update(CLUSTER_INFO, cluster_info)
    return {"changed": (target["only"] and api.update(_EXTENSIONS, extensions)) or changed}


def workloads(host: Host, options: Options) -> Json:
    """Restart the pods that started before the new CA was published.

    This happens only between the stages trust and issue, and only once a new pod is sure to get both CAs.
    """
    rotation, timeout = host.note(ROTATION).get("ca"), duration(options.timeout, "timeout").total_seconds()
    if stage_of(rotation) != TRUST or not rotation:
        return {"changed": False}
    api, new = Access(host).ready_api(), load_certificates(rotation["new"])[0]

    def is_published() -> bool:
        lacking = _lacking(api, new)
        if lacking:
            progress.waiting_for(f"the new CA to reach {', '.join(lacking[:5])}")
        return not lacking

    if not clock.until(is_published, 0 if options.check_mode else timeout, 1):
        raise Day2Error(f"The new CA has not reached {', '.join(_lacking(api, new)[:5])}. Run the stage trust again.")
    return restart(api, _published_at(api, new), timeout, options.check_mode)


def seen_in_cluster(access: Access, rotation: dict[str, Any] | None) -> dict[str, Any]:
    """Return the nodes, the ConfigMaps that lack the new CA, and the pods that started before it was published."""
    api, new = access.api(), load_certificates(rotation["new"])[0] if rotation else None
    if not api:
        return {}
    try:
        found = {"nodes": api.names("/api/v1/nodes")}
        found["unpublished"] = _lacking(api, new) if new else []
    except Day2Error as error:
        log.debug("the nodes and the published CAs are unknown: %s", error)
        return {"unasked": str(error)}
    try:
        found["old_pods"] = older_pods(api, _published_at(api, new)) if new and stage_of(rotation) == TRUST else []
    except Day2Error as error:
        log.debug("the pods that may know only the old CA are unknown: %s", error)
        found["warnings"] = [f"It is unknown which pods may know only the old CA: {str(error).rstrip('.')}."]
    return found


def _lacking(api: Api, new: Certificate) -> list[str]:
    info = api.get(CLUSTER_INFO)
    places = {"kube-public/cluster-info": Kubeconfig(info["data"]["kubeconfig"]).embedded(CA)} if info else {}
    places.update(
        {
            f"{each['metadata']['namespace']}/kube-root-ca.crt": each["data"].get("ca.crt")
            for each in api.items(_ROOT_CAS)
        }
    )
    return [name for name, data in places.items() if new not in certificates_in(data)]


def _published_at(api: Api, new: Certificate) -> str:
    """Return when the new CA was published. A pod that started earlier may know only the old CA."""
    found = api.get(CONFIG_MAP.format("kube-system", "kube-root-ca.crt")) or {}
    fields = found.get("metadata", {}).get("managedFields") or []
    return max([iso(new.not_before + BACKDATE), *(each.get("time", "") for each in fields)])
