"""Find the pods, Secrets and files that may still hold a token of a key that is to be dropped."""

from __future__ import annotations

import base64
import logging
import re
from datetime import datetime, timezone
from typing import Collection

from ... import clock
from ...clients.kube import Api
from ...cluster import workloads
from ...config.components import APISERVER
from ...config.durations import iso, utc_now
from ...errors import Day2Error
from ...node import cni, trees
from ...node.host import Host
from ...pki import tokens
from ...records import Json
from .kind import Kind

log = logging.getLogger(__name__)

# A token counts as stale 3,607 s after it was made. The rest is for its holder to use it then.
QUIET = 3900
_KUBELET_DIR = "/var/lib/kubelet"
_SECRETS = "/api/v1/secrets?fieldSelector=type%3Dkubernetes.io%2Fservice-account-token"
_COUNTER = re.compile(rb"(?m)^serviceaccount_stale_tokens_total\S* (\S+)")


def on_this_node(host: Host) -> Json:
    """Return, by key id, the pods (`tokens`) and the CNI's files (`token_files`) that have a token of that key.

    What is `unreadable` may hold a token of any key. A token that names no key is listed under an empty id.
    """
    pods: dict[str, list[str]] = {}
    paths: dict[str, list[str]] = {}
    unreadable: list[str] = []
    for pod in trees.names_in(f"{host.kubelet.root_dir if host.kubelet else _KUBELET_DIR}/pods", unreadable):
        for volume in trees.names_in(f"{pod}/volumes/kubernetes.io~projected", unreadable):
            for _, token in trees.read_tree(f"{volume}/..data", unreadable, set()):
                if tokens.pod_of(token):
                    pods.setdefault(tokens.signer_of(token), []).append(tokens.pod_of(token))
    for path, data in cni.contents(unreadable):
        for key in {tokens.signer_of(token) for token in tokens.in_use(data, utc_now().timestamp())}:
            paths.setdefault(key, []).append(path)
    return {"tokens": pods, "token_files": paths, "unreadable": unreadable}


def seen_from_api(kind: Kind, going: Collection[str]) -> Json:
    """Report the Secrets with a token of the keys that are `going`, and the pods that are older than the signing key.

    `waits` says why this server cannot yet rule out a program that has read its token only once.
    """
    old_key_goes = bool(kind.note and kind.note["signer"] == "new")
    try:
        api = kind.options.access.ready_api()
        secrets = []
        for secret in api.pages(_SECRETS):
            token = base64.b64decode(secret.get("data", {}).get("token", ""))
            signer = tokens.signer_of(token)
            # Before Kubernetes 1.16, a token did not name its key.
            if signer in going or (token and not signer and old_key_goes):
                secrets.append(f"{secret['metadata']['namespace']}/{secret['metadata']['name']}")
        count = start_counting(kind)
        old_pods = workloads.older_pods(api, _moment(count["since"])) if count else []
        cluster = {"nodes": api.names("/api/v1/nodes"), "cluster": {"secrets": secrets, "old_pods": old_pods}}
    except Day2Error as error:
        log.debug("the holders of old tokens are unknown: %s", error)
        return {"waits": f"{kind.host.name} cannot tell whether they use an old one: {error}."}
    if not count or utc_now().timestamp() >= count["flat_since"] + QUIET:
        return cluster
    until = _moment(count["flat_since"] + QUIET)
    return {**cluster, "waits": f"Restart them, or wait until {until}, if no stale token is used by then."}


def start_counting(kind: Kind) -> Json | None:
    """Sample this server's count of stale tokens, and save it. Return None if the signing key has not changed.

    `since` is when the present key began to sign, and `flat_since` is when the count last rose.
    """
    note, earlier, now = kind.note or {}, kind.record.get("count") or {}, int(utc_now().timestamp())
    is_ours = earlier.get("of") == note.get("new")
    if not note or (note["signer"] == "old" and not is_ours):
        return None
    process = kind.host.components[APISERVER].process()
    sample = {"process": process.identity if process else "", "stale": _stale(kind.options.access.ready_api())}
    count = {"of": note["new"], "signer": note["signer"], "since": now, "flat_since": now, **sample}
    if is_ours and earlier["signer"] == note["signer"]:
        count.update(
            since=earlier["since"], flat_since=flat_since(earlier, sample, process.started if process else now, now)
        )
    kind.remember(count=count)
    return count


def flat_since(earlier: Json, sample: Json, started: float, now: int) -> int:
    """Return since when no stale token was used. A new process counts from zero, and the old count is lost."""
    if sample["process"] != earlier["process"]:
        return now if sample["stale"] else int(started)
    return int(earlier["flat_since"]) if sample["stale"] == earlier["stale"] else now


def restart_workloads(kind: Kind) -> Json:
    """Restart the workloads whose pods are older than the present signing key."""
    count, options = start_counting(kind), kind.options
    if not count or not kind.note or kind.note["only"]:
        return {"changed": False}
    # Statuses count in whole seconds.
    clock.sleep(1)
    since = _moment(count["since"])
    return workloads.restart(options.access.ready_api(), since, options.seconds("timeout"), options.check_mode)


def _stale(api: Api) -> float:
    return sum(map(float, _COUNTER.findall(api.ask("GET", "/metrics", timeout=30).body)))


def _moment(seconds: float) -> str:
    return iso(datetime.fromtimestamp(seconds, timezone.utc))
