"""Render a component's upgrade into its new files, install the kubelet's programs in its turn, and limit the undo."""

from __future__ import annotations

import base64
import logging
import os
import re
from typing import Callable, Collection, Mapping, Sequence

from ...clients import http
from ...cluster.access import Access
from ...config import kubelet
from ...config.components import ETCD, KUBELET
from ...config.flag_changes import Edit
from ...config.manifest import Manifest
from ...config.merge import upgrade_manifest
from ...config.releases import Release, release, release_in, tag_of
from ...config.rewrite import rewrite
from ...engine.change import Change, DataLoss, DesiredConfig, Feature, Verification
from ...errors import Day2Error
from ...node import kube_programs
from ...node.component import Component
from ...node.files import Write, write_to
from ...node.host import Host
from ...node.journal import Journal
from ...node.state_shapes import PROGRAMS
from ...node.units import Kubelet
from ...records import Json

log = logging.getLogger(__name__)

_REASON = "it is upgraded"


def topic_of(previous: Release, target: Release) -> str:
    return f"upgrade from {previous} to {target}"


def releases_in(topic: str) -> tuple[Release, Release] | None:
    """Return the two versions of an upgrade's topic, or None for any other topic."""
    found = re.fullmatch(r"upgrade from ([0-9.]+) to ([0-9.]+)", topic)
    return (release(found[1]), release(found[2])) if found else None


class Upgrades(Feature):
    """The kubelet's programs are too large for the journal. So that holds a numbered note, and the programs follow it.

    They are installed after the note is written, and put back before it is. So a crash leaves the journal ahead.
    """

    name = "upgrade"

    def render(self, host: Host, desired: DesiredConfig) -> Change:
        name, wanted = desired.component, desired.wanted
        component = host.components[name]
        if component.problem:
            raise Day2Error(f"Not upgrading {name} on {host.name}: {component.problem}")
        if isinstance(component, Kubelet):
            writes, edits = _kubelet(host, component, wanted)
        else:
            writes, edits = _pod(host, component, wanted)
        return Change(name, wanted["topic"], _REASON, writes, name, edits)

    def prepare_verification(self, access: Access, reconfigured: Collection[str]) -> Verification | None:
        host = access.host
        before = {name: host.components[name] for name in reconfigured}

        def verify(_: float) -> Sequence[str]:
            for name, old in before.items():
                wanted = _wanted_release(host.components[name]) if host.components[name].has_new_program(old) else None
                running = kube_programs.running_version(host, name) if wanted else None
                if running and running != wanted:
                    raise Day2Error(f"{name} on {host.name} should run {wanted}, and runs {running}")
            return ()

        return verify

    def before_settings_written(self, host: Host, view: Host, component: str) -> None:
        now, coming = _note_of(host.components[component]), _note_of(view.components[component])
        if coming.get("number", 0) < now.get("number", 0):
            kube_programs.install(host, now["previous"], now["holds"])

    def after_settings_written(self, host: Host, old: Component) -> None:
        now = _note_of(host.components[old.name])
        if now.get("number", 0) > _note_of(old).get("number", 0):
            kube_programs.install(host, now["version"], now["holds"])

    def keeps(self, host: Host, undo: Sequence[Write]) -> Mapping[str, str]:
        """A rollback leaves etcd's version alone. Only a turn that has failed takes it back."""
        member = host.components.get(ETCD)
        if not member:
            return {}
        path, old = os.path.realpath(member.source), host.after(undo).components.get(ETCD)
        unproved = (entry["path"] for journal in Journal.unfinished(host.state) for entry in journal.index["entries"])
        return {path: "etcd only goes forward"} if old and old.has_new_program(member) and path not in unproved else {}

    def data_loss_on_undo(self, access: Access, view: Host, stop_api: Callable[[], None]) -> DataLoss | None:
        member, old = access.host.components.get(ETCD), view.components.get(ETCD)
        new, previous = (_wanted_release(each) if each else None for each in (member, old))
        if not member or not new or not previous or new.series == previous.series or not _has_moved_on(access, new):
            return None
        reason = f"etcd {previous} would not start, since the cluster's data is now that of {new}"
        return DataLoss(reason, ETCD, [os.path.realpath(member.source)], "its new image")

    def against_rollback(self, host: Host, paths: Collection[str]) -> str | None:
        note = host.note(PROGRAMS, f"{KUBELET}.json")
        running = (
            kube_programs.running_version(host, KUBELET)
            if host.state.path(PROGRAMS, f"{KUBELET}.json") in paths
            else None
        )
        if note and running and str(running) not in (note["version"], note["previous"]):
            return (
                f"installed the kubelet {note['version']}, and someone has installed {running} since. It is not undone"
            )
        return None


def _pod(host: Host, component: Component, wanted: Json) -> tuple[list[Write], list[Edit]]:
    data = host.read(component.source) or b""
    pod, edits = upgrade_manifest(Manifest(data), wanted["old"], wanted["new"])
    return [write_to(component.source, rewrite(data, pod).encode())] if edits else [], edits


def _kubelet(host: Host, own: Kubelet, wanted: Json) -> tuple[list[Write], list[Edit]]:
    running = kube_programs.running_version(host, KUBELET)
    if not running:
        raise Day2Error(f"Not upgrading the kubelet on {host.name}: it is not running. Start it")
    if {str(each) for each in (running, *kube_programs.installed_versions().values())} == {wanted["version"]}:
        return [], []
    writes, edits = [], [Edit(name="its version", before=str(running), after=wanted["version"])]
    for path, encoded in wanted["files"].items():
        data, present = base64.b64decode(encoded), host.read(path)
        if path == own.source and present:
            data, added = _with_new_fields(present, data)
            edits += added
        if data != present:
            writes.append(write_to(path, data, 0o644))
    earlier = own.programs
    # A turn that was cut short may have lost the holds that it had noted.
    holds = sorted({*wanted["holds"], *(earlier["holds"] if earlier.get("version") == wanted["version"] else ())})
    previous = earlier["previous"] if earlier.get("version") == str(running) == wanted["version"] else str(running)
    note = {"number": earlier.get("number", 0) + 1, "previous": previous, "holds": holds}
    note.update(version=wanted["version"], program=wanted["program"])
    return [*writes, host.state.write(note, PROGRAMS, f"{KUBELET}.json")], edits


def _with_new_fields(present: bytes, kubeadms: bytes) -> tuple[bytes, list[Edit]]:
    """Add the fields that kubeadm sets and the node lacks or leaves empty. The node's own values stay, also a 0."""
    config = kubelet.load(present)
    own, theirs = kubelet.settings_of(config), kubelet.as_written(kubelet.load(kubeadms))
    added = {
        name: values
        for name, values in theirs.items()
        if not kubelet.value_in(own, name) and not kubelet.means_default(name, values[0])
    }
    edits = [Edit(name=f"kubeadm's {name}", before=None, after=values[0]) for name, values in added.items()]
    return rewrite(present, kubelet.changed(config, dict(added)), last_wins=True).encode() if added else present, edits


def _note_of(component: Component) -> Json:
    return component.programs if isinstance(component, Kubelet) else {}


def _wanted_release(component: Component) -> Release | None:
    return release_in(_note_of(component).get("version") or tag_of(component.image))


def _has_moved_on(access: Access, new: Release) -> bool:
    """Say whether etcd has raised its cluster's version, or is about to since every member runs the new one."""
    etcd = access.etcd()
    if not etcd:
        return False
    answers = []
    for target in etcd.endpoints:
        try:
            answers.append(http.request(target, "GET", "/version", etcd.context).json)
        except Day2Error as error:
            log.debug("%s does not tell its version: %s", target, error)
            answers.append({})

    def is_new(text: str) -> bool:
        return (release_in(text) or ())[:2] == new.series

    return any(is_new(each.get("etcdcluster", "")) for each in answers) or all(
        is_new(each.get("etcdserver", "")) for each in answers
    )
