"""From a wish for the kubelet's configuration to its new file."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass, field
from typing import Any, Sequence

from ...config import documents, kubelet
from ...config.args import Flags, Wanted
from ...config.components import KUBELET
from ...config.flag_changes import Edit, applied, differences, report, resolve
from ...config.rewrite import rewrite
from ...engine.change import Change, Feature, Wish
from ...errors import Day2Error, FormatError
from ...node.authorities import rotation_signer, trusted_in
from ...node.files import Write, write_to
from ...node.given_files import GivenFiles
from ...node.host import Host
from ...node.units import Kubelet
from ...pki.certificates import chain_to
from ...records import Json, record
from . import traps

_MEMORY = ("flags", f"{KUBELET}.json")
_DEFAULTS = kubelet.settings_of({})


@dataclass(frozen=True)
class WantedKubelet:
    # By whole name, as `wanted_fields` gives them.
    fields: dict[str, Any] = field(default_factory=dict)
    # Whether its requests for a serving certificate get approved.
    serves: bool = False
    insist: Sequence[str] = ()
    files: Sequence[Json] = ()


class KubeletChanges(Feature):
    name = "kubelet_config"

    def grant(self, host: Host, wish: Wish) -> Change:
        own = host.kubelet
        try:
            if not own or not own.source:
                raise Day2Error("it runs without --config. Give it a config file first")
            return _change(host, own, record(WantedKubelet, wish.wanted))
        except Day2Error as error:
            cause = (
                f"{own and own.source} cannot be read: {error}. Repair it" if isinstance(error, FormatError) else error
            )
            raise Day2Error(f"Not changing the kubelet on {host.name}: {cause}") from None

    def lasting_after_undo(self, host: Host, component: str, edits: Sequence[Edit]) -> Json:
        """No field counts as set: what has been put back may be a zero that stands for the default."""
        fields = {each["name"]: each["after"] for each in edits}
        about = {"node": host.node_name, "set": [], "serves": False, "patches": "", "is_undo": True}
        return {**about, "fields": fields} if component == KUBELET else {}


def _change(host: Host, own: Kubelet, wanted: WantedKubelet) -> Change:
    data, memory = host.read(own.source) or b"", host.note(*_MEMORY)
    config = documents.load(data, "a KubeletConfiguration")
    before = kubelet.settings_of(config)
    asked = _asked(wanted.fields, before, memory)
    resolved = resolve(before, asked, memory, _DEFAULTS.get)
    changes, after = resolved.changes, applied(before, resolved.changes)
    given = GivenFiles(host, wanted.files)
    given.bring((values[0] for name, values in after.items() if name in asked and values[0].startswith("/")), str)
    writes, edits = list(given.writes), [*report(before, changes), *given.edits]
    if changes:
        writes += [host.state.write(resolved.memory, *_MEMORY)] if resolved.memory != memory else []
        writes.append(write_to(own.source, rewrite(data, kubelet.changed(config, changes)).encode(), 0o644))
    reasons = list(traps.refusals(host, host.after(writes), asked, changes, wanted.serves, wanted.insist))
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
        "node": host.node_name,
        "fields": {name: after.get(name, [None])[0] for name in asked},
        "set": [name for name in asked if asked[name]],
        "serves": wanted.serves and bool(changes.get("serverTLSBootstrap") or own.asks_for_serving),
        "patches": f"{host.dir}/patches" if _is_kubeadms(own) else "",
    }
    told = edits, traps.remarks(changes), lasting, wanted.insist, given.diffs
    return Change(KUBELET, KUBELET, "its configuration changes", writes, KUBELET, *told)


def _asked(fields: dict[str, Any], before: Flags, memory: Json) -> Wanted:
    """Null for a map takes back what we have set in it, or else all of it."""
    asked: Wanted = {}
    for name, value in fields.items():
        below = ([each for each in known if each.startswith(f"{name}/")] for known in (memory, before))
        names = next(filter(None, below), [name]) if value is None else [name]
        asked.update(dict.fromkeys(names, None if value is None else [kubelet.text_of(value)]))
    return asked


def _patch(host: Host, own: Kubelet, ours: Wanted, after: Flags) -> dict[str, bytes | None]:
    """`kubeadm upgrade` writes its file anew from one ConfigMap. Only a patch keeps what is this node's alone."""
    signals = {name: values for name, values in after.items() if name.startswith(f"{kubelet.EVICTION}/")}
    patch = kubelet.nested({**(signals if set(signals) & set(ours) else {}), **ours})
    path = f"{host.dir}/patches/kubeletconfiguration-day2+merge.yaml"
    present = host.read(path)
    with contextlib.suppress(FormatError):
        old = documents.load(present, "a patch") if present else {}
        if not _is_kubeadms(own) or not differences(kubelet.as_written(old), kubelet.as_written(patch)):
            return {}
    return {path: documents.dump(patch).encode() if patch else None}


def _is_kubeadms(own: Kubelet) -> bool:
    return own.source == "/var/lib/kubelet/config.yaml"


def _has_bad_certificate(host: Host, own: Kubelet) -> bool:
    """The kubelet asks for a new one near its end, but not because its CA has been replaced."""
    chain, cas = trusted_in(host, own.serving_store), trusted_in(host, own.client_ca)
    signer = rotation_signer(host, ["ca"], cas)
    return bool(own.asks_for_serving and chain and signer and chain_to(chain[0], chain[1:], [signer]) is None)


def _edit(name: str, after: str) -> Edit:
    return {"name": name, "before": None, "after": after}
