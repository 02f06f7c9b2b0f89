"""Record what all nodes run in the ConfigMap kubelet-config, from which upgrades and joins write their files."""

from __future__ import annotations

import functools
import logging
from typing import Collection, Sequence

from ...clients import http
from ...clients.kube import CONFIG_MAP, Api
from ...config import kubelet
from ...config.args import Flags, Wanted
from ...config.flag_changes import report
from ...config.rewrite import rewrite
from ...config.secrets import has_password
from ...errors import Day2Error, FormatError
from ...records import Json
from .proof import Options, configz
from .report import is_kubeadms, of_running

log = logging.getLogger(__name__)

_PATH, _KEY = CONFIG_MAP.format("kube-system", "kubelet-config"), "kubelet"
_JOINS = "A node that joins later has no logs or exec until the next run of day2.kubeadm.kubelet approves its request."
# kubeadm or an operator sets these for each node, so they are recorded only if they were set through us.
_PER_NODE = (
    *("address", "containerRuntimeEndpoint", "imageServiceEndpoint", "podCIDR", "providerID", "registerWithTaints"),
    *("resolvConf", "tlsCertFile", "tlsPrivateKeyFile"),
)


def record(options: Options, api: Api) -> Json:
    """Give the ConfigMap this host's value of each field that all nodes run alike.

    A worker's report can only name a field or hold one up. With `all_fields`, not only ours are compared.
    """
    result: Json = {"changed": False, "warnings": []}
    own = options.host.kubelet
    if not own or not is_kubeadms(own):
        return result
    try:
        reports = _with_own_first(options)
    except Day2Error as error:
        log.debug("this host's kubelet gives no report: %s", error)
        return {**result, "warnings": [_unknown("the kubelets' fields", [str(error)])]}

    def edit(config_map: Json) -> bool:
        before = config_map.get("data", {}).get(_KEY, "")
        config = kubelet.load(before)
        present = kubelet.settings_of(config)
        changes, warnings = _changes(options, api, reports, present)
        log.debug("the fields that change in kubelet-config: %s", list(changes))
        result.update(changed=bool(changes), warnings=warnings)
        if changes:
            config_map["data"][_KEY] = after = rewrite(before, kubelet.changed(config, changes), last_wins=True)
            headers = dict.fromkeys(("before_header", "after_header"), "kubelet-config")
            # A value that is on its way out may be a secret, and only its field's name tells that.
            result["changes"] = report(present, changes)
            result["diff"] = {**headers, "before": before, "after": after}
        return bool(changes) and not options.check_mode

    try:
        if options.all_fields or any(each["fields"] for each in reports):
            api.update(_PATH, edit)
    except FormatError as error:
        if not options.persist:
            return {**result, "warnings": [f"The ConfigMap kubelet-config cannot be read: {error}."]}
        raise Day2Error(
            f"The ConfigMap kubelet-config cannot be read: {error}. Repair it, or set day2_persist_config=false."
        ) from None
    return result


def _with_own_first(options: Options) -> list[Json]:
    """Return the nodes' reports, with this host's first. The controller says which host each is from."""
    own = next((each for each in options.settings if each["host"] == options.host.name), None)
    return [own or of_running(options.host), *(each for each in options.settings if each is not own)]


def _changes(options: Options, api: Api, reports: Sequence[Json], present: Flags) -> tuple[Wanted, list[str]]:
    """Return the changes that the ConfigMap needs, and warnings for the fields that it cannot keep."""
    files = [{**each["others"], **each["fields"]} for each in reports]
    ours = {name for each in reports for name in each["fields"]}
    # One signal in a file turns the others off, so they go together.
    has_signal = any(name.startswith(f"{kubelet.EVICTION}/") for name in ours)
    more = {
        name
        for name in (*files[0], *present)
        if (options.all_fields and name not in _PER_NODE) or (has_signal and name.startswith(f"{kubelet.EVICTION}/"))
    }
    differing = [
        name
        for name in sorted(ours | more)
        if not all(kubelet.same_value(name, each.get(name), present.get(name, [None])[0]) for each in files)
    ]
    shared: Json = {
        name: files[0].get(name)
        for name in differing
        # Whoever has a bootstrap token can read the ConfigMap.
        if options.persist and not name.startswith(kubelet.URL_HEADERS) and not has_password(files[0].get(name) or "")
        if all(kubelet.same_value(name, each.get(name), files[0].get(name)) for each in files)
    }
    agreed, errors = _run_by_the_rest(options, api, shared, [each["node"] for each in reports]) if shared else ([], [])
    changes: Wanted = {name: None if shared[name] is None else [shared[name]] for name in agreed}
    warnings = [_unknown(", ".join(shared), errors)] if errors else []
    if changes.get("serverTLSBootstrap") == ["true"]:
        warnings.append(_JOINS)
    lost = [name for name in differing if name in ours and name not in changes]
    if lost:
        warnings.append(
            f"kubelet-config holds only what all nodes share, so `kubeadm upgrade` resets the kubelet's"
            f" {', '.join(lost)}, unless you give it --patches {reports[0]['patches']}."
        )
    return changes, warnings


def _run_by_the_rest(
    options: Options, api: Api, shared: Json, reported: Sequence[str]
) -> tuple[Collection[str], list[str]]:
    """Return the `shared` fields that the nodes without a report run too, and why any of those cannot be asked.

    Their /configz has the defaults filled in. So for a field that is not set, it is compared with this host's.
    """
    rest = [name for name in api.names("/api/v1/nodes") if name not in reported]
    if not rest:
        return shared, []
    answers = http.in_parallel(functools.partial(_ask, api), [reported[0], *rest])
    errors = [each for each in answers if isinstance(each, str)]
    if errors:
        return [], errors
    own, *others = (each for each in answers if not isinstance(each, str))

    def is_run(name: str, running: Json) -> bool:
        if not kubelet.means_default(name, shared[name]):
            return not kubelet.not_in_effect({name: shared[name]}, running)
        # In check mode this host does not yet run what it has reported.
        return not options.check_mode and kubelet.as_written(running).get(name) == kubelet.as_written(own).get(name)

    return [name for name in shared if all(is_run(name, each) for each in others)], []


def _ask(api: Api, node: str) -> Json | str:
    """Return the node's running configuration, or a text that says why it cannot be had."""
    try:
        return configz(api, node)
    except Day2Error as error:
        return f"{node} cannot be asked ({error})"


def _unknown(fields: str, reasons: Sequence[str]) -> str:
    more = f", nor can {len(reasons) - 1} more" if reasons[1:] else ""
    return (
        f"kubelet-config may be out of date for {fields}: {reasons[0]}{more}. Repair that, or delete the Node of a host"
        " that is gone. Then run day2.kubeadm.kubelet on all nodes."
    )
