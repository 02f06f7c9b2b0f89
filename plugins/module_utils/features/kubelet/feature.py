"""Render a kubelet's desired configuration into its new file, and guard the turn that installs it."""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass, field
from typing import Any, Collection, Sequence

from ...cluster.access import Access
from ...config import documents, kubelet
from ...config.args import Flags, Wanted
from ...config.components import KUBELET
from ...config.flag_changes import Edit, applied, differences, report, resolve
from ...config.rewrite import rewrite
from ...engine.change import Change, DesiredConfig, Feature, Verification
from ...engine.rollout_options import RolloutOptions
from ...errors import Day2Error, FormatError
from ...node import files
from ...node.authorities import rotation_signer, trusted_in
from ...node.component import Component
from ...node.files import Write, write_to
from ...node.given_files import GivenFiles
from ...node.host import Host
from ...node.units import Kubelet
from ...pki.certificates import chain_to
from ...records import Json, record
from . import traps
from .node_proof import NodeProof
from .pod_risks import require_pods_survive
from .report import MEMORY, is_kubeadms
from .report import report as node_report

log = logging.getLogger(__name__)

_DEFAULTS = kubelet.settings_of({})


@dataclass(frozen=True)
class WantedKubelet:
    # By whole name, as `wanted_fields` gives them.
    fields: dict[str, Any] = field(default_factory=dict)
    # Whether the kubelet's requests for a serving certificate get approved.
    serves: bool = False
    # The fields whose refusals are overridden. The state folder and component_restart's `flags` use this key.
    insist: Sequence[str] = ()
    files: Sequence[Json] = ()
    # The fields that Kubespray's next run would take back, with the variable that keeps each.
    unkept: dict[str, str] = field(default_factory=dict)


class KubeletChanges(Feature):
    name = "kubelet_config"

    def render(self, host: Host, desired: DesiredConfig) -> Change:
        own = host.kubelet
        try:
            if not own or not own.source:
                raise Day2Error("it runs without --config. Give it a config file first")
            return _change(host, own, record(WantedKubelet, desired.wanted))
        except Day2Error as error:
            cause = (
                f"{own and own.source} cannot be read: {error}. Repair it" if isinstance(error, FormatError) else error
            )
            raise Day2Error(f"Not changing the kubelet on {host.name}: {cause}") from None

    def require_preconditions(
        self,
        access: Access,
        view: Host,
        reconfigured: Collection[str],
        options: RolloutOptions,
        waived: Collection[str],
    ) -> list[str]:
        return require_pods_survive(access, view, options, waived) if KUBELET in reconfigured else []

    def prepare_verification(self, access: Access, reconfigured: Collection[str]) -> Verification | None:
        return NodeProof(access).require if KUBELET in reconfigured else None

    def after_settings_written(self, host: Host, old: Component) -> None:
        """Delete the CPU and memory managers' state files if the change voids them, or the kubelet would not start."""
        own = host.kubelet
        if old.name == KUBELET and own and kubelet.need_drain(old.settings, own.settings):
            log.debug("deleting the kubelet's assignments of CPUs and memory: %s", ", ".join(own.assignments))
            files.place_all(Write(path, None) for path in own.assignments)

    def lasting_after_undo(self, host: Host, component: str, edits: Sequence[Edit]) -> Json:
        """Report the file after an undo. No field counts as set: a restored zero may stand for the default."""
        own = host.kubelet
        if component != KUBELET or not own:
            return {}
        changes: Wanted = {each["name"]: None if each["after"] is None else [str(each["after"])] for each in edits}
        after = applied(own.settings, changes)
        return {**node_report(host, own, after, changes), "needs_drain": _needs_drain(own, own.settings, after)}


def _change(host: Host, own: Kubelet, wanted: WantedKubelet) -> Change:
    if own.problem:
        raise Day2Error(own.problem)
    data, memory = host.read(own.source) or b"", host.note(*MEMORY)
    config = kubelet.load(data)
    before = kubelet.settings_of(config)
    asked = _asked(wanted.fields, before, memory)
    resolved = resolve(before, asked, memory, _DEFAULTS.get)
    changes, after = resolved.changes, applied(before, resolved.changes)
    given = GivenFiles(host, wanted.files)
    given.bring((values[0] for name, values in after.items() if name in asked and values[0].startswith("/")), str)
    writes, edits = list(given.writes), [*report(before, changes), *given.edits]
    if changes:
        log.debug("the kubelet's fields that change: %s", list(changes))
        if resolved.memory != memory:
            writes.append(host.state.write(resolved.memory, *MEMORY))
        text = rewrite(data, kubelet.changed(config, changes), last_wins=True)
        writes.append(write_to(own.source, text.encode(), 0o644))
    # A zero needs no line in the file, but a flag or a drop-in can overrule it all the same.
    named = [name for name, value in wanted.fields.items() if value not in (None, "", [], {})]
    reasons = [
        *traps.refusals(host.after(writes), named, kubelet.real_changes(before, after), wanted.serves, wanted.insist),
        *traps.undone_by_kubespray(before, after, wanted.unkept, wanted.insist),
    ]
    if reasons:
        raise Day2Error(". ".join(reasons))
    ours = [
        *(name for name in asked if asked[name]),
        *(name for name in memory if memory[name]["set"] == after.get(name)),
    ]
    patch = _patch(host, own, {name: after[name] for name in sorted(ours) if name in after}, after) if asked else {}
    for path, content in patch.items():
        writes.append(write_to(path, content))
        edits.append(_edit("kubeadm patch", path if content else "removed"))
    if wanted.serves and _has_bad_certificate(host, own):
        writes.append(Write(os.path.realpath(own.serving_store), None))
        edits.append(_edit("serving certificate", "asked for anew"))
    lasting = {
        **node_report(host, own, after, asked),
        "set": [name for name in asked if asked[name]],
        "needs_drain": _needs_drain(own, before, after),
        "serves": wanted.serves and bool(changes.get("serverTLSBootstrap") or own.asks_for_serving),
    }
    return Change(
        name=KUBELET,
        topic=KUBELET,
        reason="its configuration changes",
        writes=writes,
        component=KUBELET,
        edits=edits,
        warnings=traps.remarks(changes),
        lasting=lasting,
        waived=wanted.insist,
        diffs=given.diffs,
    )


def _needs_drain(own: Kubelet, before: Flags, after: Flags) -> list[str]:
    """Return the changing fields for which the controller must drain the node first."""
    return kubelet.need_drain(kubelet.with_flags(before, own.flags), kubelet.with_flags(after, own.flags))


def _asked(fields: dict[str, Any], before: Flags, memory: Json) -> Wanted:
    """Return the wanted value of each field, as text. Null for a map takes back what we set in it, or else all of it.

    A value that means what the file has already keeps the file's spelling. A zero for a default needs no line there.
    """
    asked: Wanted = {}
    for name, value in fields.items():
        if value is None:
            ours, present = ([each for each in known if each.startswith(f"{name}/")] for known in (memory, before))
            asked.update(dict.fromkeys(ours or present or [name]))
        elif not kubelet.same_value(name, kubelet.text_of(value), before.get(name, [None])[0]):
            asked[name] = [kubelet.text_of(value)]
        elif name in before:
            asked[name] = before[name]
    return asked


def _patch(host: Host, own: Kubelet, ours: Wanted, after: Flags) -> dict[str, bytes | None]:
    """Return the new content of our kubeadm patch by its path, or nothing if the patch is current.

    `kubeadm upgrade` writes the kubelet's file anew from one ConfigMap. Only a patch keeps what is this node's alone.
    """
    signals = {name: values for name, values in after.items() if name.startswith(f"{kubelet.EVICTION}/")}
    patch = kubelet.nested({**(signals if set(signals) & set(ours) else {}), **ours})
    path = f"{host.dir}/patches/kubeletconfiguration-day2+merge.yaml"
    if not is_kubeadms(own):
        return {}
    try:
        present = host.read(path)
        is_current = not differences(
            kubelet.as_written(kubelet.load(present) if present else {}), kubelet.as_written(patch)
        )
    except FormatError as error:
        log.debug("%s is damaged, and ours alone, so it is written anew: %s", path, error)
        is_current = False
    return {} if is_current else {path: documents.dump(patch).encode() if patch else None}


def _has_bad_certificate(host: Host, own: Kubelet) -> bool:
    """Say whether the serving certificate is from a replaced CA. The kubelet itself renews only near the expiry."""
    chain, cas = trusted_in(host, own.serving_store), trusted_in(host, own.client_ca)
    signer = rotation_signer(host, ["ca"], cas)
    return bool(own.asks_for_serving and chain and signer and chain_to(chain[0], chain[1:], [signer]) is None)


def _edit(name: str, after: str) -> Edit:
    return {"name": name, "before": None, "after": after}
