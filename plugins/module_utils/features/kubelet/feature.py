"""From a wish for the kubelet's configuration to its new file."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any, Sequence

from ...config import documents, kubelet
from ...config.args import Flags, Wanted
from ...config.components import KUBELET
from ...config.flag_changes import Edit, applied, differences, report, resolve
from ...config.rewrite import rewrite
from ...engine.change import Change, DesiredConfig, Feature
from ...errors import Day2Error, FormatError
from ...node.authorities import rotation_signer, trusted_in
from ...node.files import Write, write_to
from ...node.given_files import GivenFiles
from ...node.host import Host
from ...node.units import Kubelet
from ...pki.certificates import chain_to
from ...records import Json, record
from . import traps
from .report import MEMORY, is_kubeadms
from .report import report as node_report

_DEFAULTS = kubelet.settings_of({})


@dataclass(frozen=True)
class WantedKubelet:
    # By whole name, as `wanted_fields` gives them.
    fields: dict[str, Any] = field(default_factory=dict)
    # Whether its requests for a serving certificate get approved.
    serves: bool = False
    # The overrides, under the key that component_restart's `flags` and the state folder have for them.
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

    def lasting_after_undo(self, host: Host, component: str, edits: Sequence[Edit]) -> Json:
        """No field counts as set: what has been put back may be a zero that stands for the default."""
        own = host.kubelet
        if component != KUBELET or not own:
            return {}
        changes: Wanted = {each["name"]: None if each["after"] is None else [str(each["after"])] for each in edits}
        return node_report(host, own, applied(own.settings, changes), changes)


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
        writes += [host.state.write(resolved.memory, *MEMORY)] if resolved.memory != memory else []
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
        "serves": wanted.serves and bool(changes.get("serverTLSBootstrap") or own.asks_for_serving),
    }
    told = edits, traps.remarks(changes), lasting, wanted.insist, given.diffs
    return Change(KUBELET, KUBELET, "its configuration changes", writes, KUBELET, *told)


def _asked(fields: dict[str, Any], before: Flags, memory: Json) -> Wanted:
    """Null for a map takes back what we have set in it, or else all of it.

    A value that means what the file has already keeps the file's spelling. A zero for a default needs no line there.
    """
    asked: Wanted = {}
    for name, value in fields.items():
        below = ([each for each in known if each.startswith(f"{name}/")] for known in (memory, before))
        names = next(filter(None, below), [name]) if value is None else [name]
        if value is None:
            asked.update(dict.fromkeys(names))
        elif not kubelet.same_value(name, kubelet.text_of(value), before.get(name, [None])[0]):
            asked[name] = [kubelet.text_of(value)]
        elif name in before:
            asked[name] = before[name]
    return asked


def _patch(host: Host, own: Kubelet, ours: Wanted, after: Flags) -> dict[str, bytes | None]:
    """`kubeadm upgrade` writes its file anew from one ConfigMap. Only a patch keeps what is this node's alone."""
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
    except FormatError:  # the file is ours alone, so a damaged one is written anew
        is_current = False
    return {} if is_current else {path: documents.dump(patch).encode() if patch else None}


def _has_bad_certificate(host: Host, own: Kubelet) -> bool:
    """The kubelet asks for a new one near its end, but not because its CA has been replaced."""
    chain, cas = trusted_in(host, own.serving_store), trusted_in(host, own.client_ca)
    signer = rotation_signer(host, ["ca"], cas)
    return bool(own.asks_for_serving and chain and signer and chain_to(chain[0], chain[1:], [signer]) is None)


def _edit(name: str, after: str) -> Edit:
    return {"name": name, "before": None, "after": after}
