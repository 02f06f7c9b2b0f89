"""Cordon a node and note on it that we did, so that we lift no cordon of anyone else's."""

from __future__ import annotations

import json
import logging
from dataclasses import asdict, dataclass, field, replace
from typing import Iterator, Mapping

from ..clients.kube import METADATA, NODES, Api
from ..records import Json, fits, record

log = logging.getLogger(__name__)

ANNOTATION, _MANAGER = "day2.kubeadm/cordon", "day2.kubeadm"
_SHAPE = {"playbook": str, "run": str, "host": str, "boot_id": str, "available": {"*": int}, "daemons": {"*": str}}


@dataclass(frozen=True)
class Cordon:
    """Our annotation. It says who drains the node, and what must be back afterwards."""

    playbook: str
    run: str
    # The node's host in the inventory.
    host: str
    boot_id: str = ""
    # By API path, how many available pods each evicted workload had, and how many healthy ones each budget.
    available: Mapping[str, int] = field(default_factory=dict)
    # By the uid of its DaemonSet, the containers of each such pod that was ready.
    daemons: Mapping[str, str] = field(default_factory=dict)
    # Whether some of its pods fit no other node, and whether it was cordoned before.
    has_stranded: bool = False
    was_cordoned: bool = False


def of(node: Json) -> Cordon | None:
    try:
        document = json.loads(node["metadata"].get("annotations", {}).get(ANNOTATION, "null"))
    except ValueError:
        log.debug("the annotation %s of %s is no JSON, and is ignored", ANNOTATION, node["metadata"]["name"])
        return None
    return record(Cordon, document) if fits(document, _SHAPE) else None


def every(api: Api) -> Iterator[tuple[str, Cordon]]:
    """Yield each node that has our annotation."""
    for node in api.pages(NODES, METADATA):
        cordon = of(node)
        if cordon:
            yield node["metadata"]["name"], cordon


def is_ours(node: Json) -> bool:
    """Say whether we have set the node's present cordon. Someone may have lifted ours, and set another since."""
    entries = node["metadata"].get("managedFields", [])
    setters = {each.get("manager") for each in entries if "f:unschedulable" in _spec_fields(each)}
    noted = of(node) if node["spec"].get("unschedulable") else None
    # The API does not track who sets the fields of a Node that is older than that feature.
    return bool(noted and (setters == {_MANAGER} if setters else not noted.was_cordoned))


def place(api: Api, name: str, cordon: Cordon) -> None:
    """Cordon the node. What an interrupted drain has noted stays, since the node was whole then."""

    def edit(node: Json) -> bool:
        earlier = of(node) if node["spec"].get("unschedulable") else None
        noted = replace(cordon, was_cordoned=bool(node["spec"].get("unschedulable")))
        if earlier:
            noted = replace(earlier, run=cordon.run, available={**cordon.available, **earlier.available})
        node["metadata"].setdefault("annotations", {})[ANNOTATION] = json.dumps(asdict(noted))
        node["spec"]["unschedulable"] = True
        return True

    api.update(_path(name), edit)


def lift(api: Api, name: str) -> bool:
    """Uncordon the node if the cordon is ours, and say whether it was. The annotation stays until `forget`."""
    return api.update(_path(name), lambda node: is_ours(node) and node["spec"].pop("unschedulable"))


def forget(api: Api, name: str) -> None:
    api.update(_path(name), lambda node: bool(node["metadata"].get("annotations", {}).pop(ANNOTATION, None)))


def _path(name: str) -> str:
    return f"{NODES}/{name}?fieldManager={_MANAGER}"


def _spec_fields(managed: Json) -> Json:
    return dict(managed.get("fieldsV1", {}).get("f:spec", {}))
