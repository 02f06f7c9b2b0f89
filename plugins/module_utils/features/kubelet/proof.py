"""From a control-plane host: approve the kubelets' requests, and see what each runs with and serves.

A node may not ask its own kubelet for /configz, so a worker cannot do this in its turn.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Mapping, Sequence
from urllib.parse import quote

from ... import clock, progress
from ...clients import http
from ...clients.kube import Api, kubelet_of, requester
from ...cluster import serving
from ...config.components import APISERVER
from ...config.durations import duration
from ...config.kubelet import not_in_effect
from ...engine.host_options import HostOptions
from ...errors import Day2Error
from ...node.authorities import trusted_in
from ...pki.certificates import bundle
from ...records import Json

# A kubelet asks for its certificate within the first of these times, in seconds, and is answered at once.
_ASKS_WITHIN, _LONGEST_WAIT = 12, 60
PROOF = "configz"


@dataclass(frozen=True)
class Options(HostOptions):
    # "turn" after one host's turn, "roll" after the whole roll, or "record" to update only the ConfigMap.
    step: str = ""
    # The nodes' reports, each with its `host`, which fields are `set`, and whether it `serves` under the cluster's CA.
    settings: Sequence[Json] = ()
    # The names that the inventory gives each host.
    hosts: Mapping[str, Json] = field(default_factory=dict)
    # How long to wait for a kubelet.
    timeout: str = "300s"
    # With "configz" among these, nothing is proved.
    allow_unsafe_flags: Sequence[str] = ()
    # Record what all nodes share.
    persist: bool = True
    # Also record the fields that no run of ours has set.
    all_fields: bool = False


def after_turn(options: Options) -> Json:
    """Approve and prove one node's kubelet. The result's `error`, if any, is why its turn must be undone."""
    (wanted,), api = options.settings, options.access.ready_api()
    verdicts, began, patience = serving.Verdicts([], []), clock.now(), _patience(options)
    # With no proof to wait for, the kubelet's request would come after we have gone.
    listens_for = _ASKS_WITHIN if wanted["serves"] and _is_waived(options) else 0
    while True:
        requests = api.serving_requests() if wanted["serves"] else []
        own = [each for each in requests if requester(each) == wanted["node"]]
        if own:
            latest = serving.approve(api, own, serving.names_for(options.access, options.hosts))
            verdicts = serving.Verdicts([*verdicts.approved, *latest.approved], latest.refused)
        unproved, wrong = _observe(options, api, wanted)
        waited = clock.now() - began
        awaits_proof = unproved and waited < patience
        awaits_request = not verdicts.approved and waited < listens_for
        if not (awaits_proof or awaits_request):
            error = wrong or " ".join(filter(None, [unproved, *(verdicts.refused if unproved else [])]))
            return {"changed": bool(verdicts.approved), "error": error}
        progress.waiting_for(f"the kubelet of {wanted['node']}: {unproved or 'it has not asked for a certificate'}")
        clock.sleep(1)


def after_roll(options: Options) -> Json:
    """Approve and prove every node's kubelet.

    A run may have died between a turn and its proof, and a kubelet may have asked for a certificate again since.
    """
    api, verdicts = options.access.ready_api(), serving.Verdicts([], [])
    if any(each["serves"] for each in options.settings):
        allowed = serving.names_for(options.access, options.hosts)
        verdicts = serving.approve(api, api.serving_requests(), allowed, acts=not options.check_mode)
    result = {"changed": bool(verdicts.approved), "warnings": verdicts.refused, "approved": verdicts.approved}
    if options.check_mode:
        return result
    observe = functools.partial(_observe, options, api)
    fresh = [each for each in options.settings if each["node"] in verdicts.approved]
    progress.waiting_for("the kubelets to answer with their new configuration and certificates")
    clock.until(lambda: not any(unproved for unproved, _ in map(observe, fresh)), _patience(options), 1)
    found = http.in_parallel(observe, options.settings)
    wrong = next((wrong for _, wrong in found if wrong), "")
    if wrong:
        raise Day2Error(f"{wrong} Correct the inventory, or take away what overrides the file.", **result)
    return {**result, "warnings": [*verdicts.refused, *(unproved for unproved, _ in found if unproved)]}


def configz(api: Api, node: str) -> Json:
    """Return the configuration that a node's kubelet runs with."""
    found = api.ask("GET", f"/api/v1/nodes/{quote(node, safe='')}/proxy/configz").json.get("kubeletconfig")
    if not isinstance(found, dict):
        raise Day2Error("its /configz has no configuration")
    return found


def _patience(options: Options) -> float:
    return min(_LONGEST_WAIT, duration(options.timeout, "timeout").total_seconds())


def _is_waived(options: Options) -> bool:
    return bool({PROOF, "enableServer", "enableDebuggingHandlers"} & set(options.allow_unsafe_flags))


def _observe(options: Options, api: Api, wanted: Json) -> tuple[str, str]:
    """Return why the kubelet cannot be proved yet, and what is proved to be wrong with it. Either may be empty."""
    host, path = options.host, f"/api/v1/nodes/{quote(wanted['node'], safe='')}"
    if _is_waived(options):
        return "", ""
    try:
        running = configz(api, wanted["node"])
        if wanted["serves"]:
            cas = bundle(trusted_in(host, host.components[APISERVER].path("client-ca-file")))
            http.served(kubelet_of(api.ask("GET", path).json), http.tls(cas, check_name=True))
    except Day2Error as error:
        return f"{host.name} cannot prove the kubelet of {wanted['node']} ({PROOF}): {error}.", ""
    wrong = not_in_effect({name: text for name, text in wanted["fields"].items() if name in wanted["set"]}, running)
    return "", f"The kubelet of {wanted['node']} does not run as its file says: {'; '.join(wrong)}." if wrong else ""
