"""Record what all nodes have in common in the ConfigMap kubelet-config, from which upgrades and joins write theirs."""

from __future__ import annotations

from typing import Sequence

from ...clients.kube import CONFIG_MAP, Api
from ...config import documents, kubelet
from ...config.args import Wanted, same
from ...config.flag_changes import report
from ...config.rewrite import rewrite
from ...errors import Day2Error, FormatError
from ...records import Json

_PATH, _KEY = CONFIG_MAP.format("kube-system", "kubelet-config"), "kubelet"
_JOINS = "A node that joins later has no logs or exec until the next run of day2.kubeadm.kubelet approves its request."


def record(api: Api, nodes: Sequence[Json], persist: bool, acts: bool) -> Json:
    """Kubespray's kubelets read another file, so those have no `patches`, and nothing is recorded for them."""
    own = [each for each in nodes if (each["patches"] or each.get("is_undo")) and each["fields"]]
    is_everyone = persist and own and set(api.names("/api/v1/nodes")) <= {each["node"] for each in own}
    values = [{name: [text] if text is not None else None for name, text in each["fields"].items()} for each in own]
    common: Wanted = {
        name: value
        for name, value in (values[0].items() if is_everyone else ())
        if all(name in each and same(name, each[name], value) for each in values)
    }
    result: Json = {"changed": False, "warnings": []}

    def edit(config_map: Json) -> bool:
        before = config_map.get("data", {}).get(_KEY, "")
        config = documents.load(before, "a KubeletConfiguration")
        present = kubelet.settings_of(config)
        lost = {name for each in values for name in each if not same(name, each[name], present.get(name))}
        changes = {name: value for name, value in common.items() if name in lost}
        result.update(changed=bool(changes), warnings=[_JOINS] if changes.get("serverTLSBootstrap") == ["true"] else [])
        if lost - set(common) and own[0]["patches"]:
            result["warnings"].append(
                f"kubelet-config holds only what all nodes share, so `kubeadm upgrade` resets the kubelet's"
                f" {', '.join(sorted(lost - set(common)))}, unless you give it --patches {own[0]['patches']}."
            )
        if changes:
            config_map["data"][_KEY] = after = rewrite(before, kubelet.changed(config, changes))
            headers = dict.fromkeys(("before_header", "after_header"), "kubelet-config")
            # A value that is on its way out may be a secret, and only its field's name tells that.
            result["changes"] = report(present, changes)
            result["diff"] = {**headers, "before": before, "after": after}
        return bool(changes) and acts

    try:
        if own:
            api.update(_PATH, edit)
    except FormatError as error:
        raise Day2Error(
            f"The ConfigMap kubelet-config cannot be read: {error}. Repair it, or set day2_persist_config=false."
        ) from None
    return result
