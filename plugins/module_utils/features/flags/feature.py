"""Render a component's new manifest or env file from its desired flags."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field
from typing import Any, Callable, Sequence

from ...config import flag_tables, kubeadm, kubespray_env, shutdown
from ...config.args import Flags, Wanted, as_list, env_name, parse_argv, wanted_flags, without_url_slashes
from ...config.components import APISERVER, ETCDS
from ...config.durations import duration
from ...config.envfile import EnvFile, flags_of
from ...config.flag_changes import Edit, Resolved, applied, differences, report, resolve
from ...config.flag_rules import dropped_items
from ...config.kubespray_flags import differences_from
from ...config.listeners import probe_endpoint, urls
from ...config.manifest import Manifest
from ...config.shutdown import POD_GRACE
from ...engine.change import Change, DesiredConfig, Feature
from ...errors import Day2Error, FormatError
from ...node.component import Component
from ...node.files import Write, write_to
from ...node.given_files import GivenFiles
from ...node.host import Host
from ...node.named_files import unused_mounts
from ...node.own_settings import FLAG_HISTORY
from ...node.units import EtcdUnit
from ...records import Json, record
from .checks import refusals
from .mounts import volumes_for

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WantedFlags:
    """The desired config of one component. `args`, `envs` and `volumes` are in any form that users may give."""

    args: Any = None
    envs: Any = None
    volumes: Any = None
    # Whether to add the flags that this version cannot do without.
    required: bool = False
    # The flags whose safety checks the user overrides. The name is fixed: component_restart's `flags` and the state
    # folder have this key.
    insist: Sequence[str] = ()
    # From Kubespray's variables: the flags that are only compared with the manifest, and etcd's settings.
    expected: Sequence[Json] = ()
    inventory: Json = field(default_factory=dict)
    # How long the balancer needs to notice a failing /readyz.
    graceful: str = ""
    # The operator's files. Only those that the flags name, directly or through another file, are written.
    files: Sequence[Json] = ()
    # The paths of those that the turn removes. A mount of ours that is left for one goes, even if nothing else changes.
    absent_files: Sequence[str] = ()


class FlagChanges(Feature):
    name = "flags"

    def render(self, host: Host, desired: DesiredConfig) -> Change:
        name, wanted = desired.component, record(WantedFlags, desired.wanted)
        editor = _Editor(host, host.components[name], wanted)
        try:
            editor.edit()
            after = host.after(editor.writes)
            editor.warnings += differences_from(wanted.expected, name, after.components[name].flags)
            editor.warnings += dropped_items(name, editor.component.flags, after.components[name].flags)
            reasons = list(refusals(host, after, name, list(wanted.insist))) if editor.edits else []
        except FormatError as error:
            reasons = [f"{editor.component.source}: {error}"]
        except Day2Error as error:
            reasons = [str(error).rstrip(".")]
        if reasons:
            raise Day2Error(f"Not changing {name} on {host.name}: {'. '.join(reasons)}")
        log.debug("%s: changing %s", name, [edit["name"] for edit in editor.edits] or "nothing")
        details = editor.edits, editor.warnings, editor.lasting, wanted.insist, editor.given.diffs
        return Change(name, name, "its flags change", editor.writes, name, *details)


class _Editor:
    """Works out the writes that give one component its desired flags, and the edits and warnings to report."""

    def __init__(self, host: Host, component: Component, wanted: WantedFlags) -> None:
        self.host, self.component, self.wanted, self.name = host, component, wanted, component.name
        self.inventory = wanted.inventory
        self.writes: list[Write] = []
        self.edits: list[Edit] = []
        self.warnings: list[str] = []
        # What kubeadm's configuration must say for an upgrade to keep these flags.
        self.lasting: Json = {}
        self.given = GivenFiles(host, wanted.files)

    def edit(self) -> None:
        if self.component.problem:
            raise Day2Error(self.component.problem)
        self.memory = self.host.note(FLAG_HISTORY, f"{self.name}.json")
        self.data = self.host.read(self.component.source) or b""
        resolved = self._edit_unit(self.component) if isinstance(self.component, EtcdUnit) else self._edit_pod()
        if self.writes and resolved.memory != self.memory:
            self.writes.insert(0, self.host.state.write(resolved.memory, FLAG_HISTORY, f"{self.name}.json"))

    def _args(self, inherited: Wanted) -> Wanted:
        args = {**inherited, **wanted_flags(self.wanted.args)}
        if self.name in ETCDS:
            args, self.warnings = without_url_slashes(args)
        return args

    def _edit_pod(self) -> Resolved:
        manifest = Manifest(self.data)
        before, version = manifest.flags, manifest.version
        in_file = self.component.flags if "config-file" in self.component.flags else {}
        inherited = (
            {"listen-metrics-urls": self.inventory["metrics_urls"]} if self.inventory.get("metrics_urls") else {}
        )
        seconds = duration(self._graceful or "0s", "graceful_shutdown").total_seconds()
        graceful = shutdown.graceful(seconds, version) if self._graceful else {}
        args = self._args(
            {**graceful, **wanted_flags(inherited), **wanted_flags(self.inventory.get("extra_vars"), "etcd_extra_vars")}
        )
        gone = flag_tables.dropped(self.name, version)
        memory = {name: note for name, note in self.memory.items() if not (name in gone and args.get(name, []) is None)}
        resolved = resolve(
            in_file or manifest.flags_like(args),
            args,
            memory,
            lambda name: flag_tables.kubeadm_default(self.name, name, before, version),
        )
        changes = resolved.changes
        if self.wanted.required:
            changes.update(flag_tables.required(self.name, version, applied(before, changes)))
        after = applied(before, changes)
        self.warnings += [
            f"{self.name} has had no --{name} since {gone[name]}. Set it to null." for name in after if name in gone
        ]

        if changes and in_file:
            raise Day2Error(f"with --config-file, etcd ignores its flags. Set {next(iter(changes))} in that file")
        manifest.set_flags(changes)
        self._move_probes(manifest, before, after)
        self.edits = report(before, changes)
        self._fit_grace_period(manifest, before, after)
        envs = kubeadm.envs(self.wanted.envs, "extra_envs")
        volumes = kubeadm.volumes(self.wanted.volumes, "extra_volumes")
        self._put(manifest, "env", envs, manifest.set_env)
        self._put(manifest, "volume", volumes, manifest.set_volume)
        mounts = volumes_for(self.given, manifest, self.wanted.insist)
        self._put(manifest, "volume", mounts, manifest.set_volume)
        self.writes += self.given.writes
        self.edits += self.given.edits
        mounts_absent = any(each["hostPath"] in self.wanted.absent_files for each in manifest.host_volumes)
        if manifest.edited or self.writes or mounts_absent:
            self._drop_unused_mounts(manifest)
        if manifest.edited:
            self.writes.append(write_to(self.component.source, manifest.render()))
        reached = self.given.reached.values()
        # The flags that null has put back to an earlier value, rather than removed.
        # The flags that were given as null and that the host still runs, with the value that they went back to.
        standing = {name: after[name] for name, values in resolved.extra_args.items() if not values and name in after}
        self.lasting = {"args": as_list(resolved.extra_args), "envs": envs, "volumes": [*volumes, *mounts]}
        if reached:
            self.lasting["loads"] = [each["path"] for each in reached]
        if standing:
            self.lasting["standing"] = standing
        return resolved

    def _drop_unused_mounts(self, manifest: Manifest) -> None:
        for name in unused_mounts(self.host.after(self.writes), manifest):
            manifest.drop_volume(name)
            self.edits.append({"name": f"volume {name}", "before": "set", "after": None})

    def _put(self, manifest: Manifest, kind: str, entries: list[Json], put: Callable[[Json], None]) -> None:
        """Apply each entry to the manifest with `put`, and report those that change it."""
        for entry in entries:
            was = repr(manifest.pod)
            put(entry)
            if repr(manifest.pod) != was and manifest.edited:
                self.edits.append(
                    {"name": f"{kind} {entry['name']}", "before": None, "after": entry.get("hostPath", "set")}
                )

    def _move_probes(self, manifest: Manifest, before: Flags, after: Flags) -> None:
        new = probe_endpoint(self.name, after)
        old = probe_endpoint(self.name, before)
        if old and new and old != new:
            manifest.move_probes(old, new)

    def _fit_grace_period(self, manifest: Manifest, before: Flags, after: Flags) -> None:
        """Make the pod's grace period cover its shutdown delay, since the kubelet kills the pod when the period ends.

        A period that we set is shortened again when the delay is.
        """
        present, (was, needed) = manifest.spec.get(POD_GRACE), map(shutdown.pod_grace, (before, after))
        is_enough = isinstance(present, int) and present != was and present >= (needed or 0)
        if (was != needed or self._graceful) and not is_enough and needed != present:
            manifest.spec[POD_GRACE] = needed
            if not needed:
                del manifest.spec[POD_GRACE]
            elif not self._graceful:
                self.warnings.append(f"{self.name} gets {POD_GRACE}: {needed}. Only a kubeadm patch makes that last.")
            old, new = (None if each is None else str(each) for each in (present, needed))
            self.edits.append({"name": f"pod {POD_GRACE}", "before": old, "after": new})
        if self._graceful and needed:
            self._write_grace_patch(manifest.spec[POD_GRACE])

    def _write_grace_patch(self, seconds: int) -> None:
        """Write the grace period as a kubeadm patch, since kubeadm's configuration has no field for it."""
        folder = f"{self.host.dir}/patches"
        path, text = f"{folder}/{self.name}-day2+strategic.yaml", f"spec:\n  {POD_GRACE}: {seconds}\n".encode()
        if self.host.read(path) != text:
            self.writes.append(write_to(path, text, 0o644))
            self.edits.append({"name": "kubeadm patch", "before": None, "after": path})
            self.warnings.append(f"To keep {self.name}'s {POD_GRACE}, give `kubeadm upgrade` --patches {folder}.")

    @property
    def _graceful(self) -> str:
        return self.wanted.graceful if self.name == APISERVER else ""

    def _edit_unit(self, unit: EtcdUnit) -> Resolved:
        env, args = EnvFile(self.data), self._args({})
        original = env.values
        self.warnings += [f"{unit.source}: {warning}" for warning in env.warnings]
        if self.wanted.envs:
            self.warnings.append(f"extraEnvs are not applied to {self.name}: it is a systemd unit, not a pod.")
        self._apply_inventory(env, {env_name(name) for name in args})
        current = flags_of(env.values)

        def default(name: str) -> list[str] | None:
            # Without a value of ours to go back to, null must not take away TLS or the member's addresses.
            return current.get(name) if name.endswith(("-file", "-cert-auth", "-client-urls")) else None

        resolved = resolve(
            current, {name: values and [",".join(values)] for name, values in args.items()}, self.memory, default
        )
        for name, values in resolved.changes.items():
            env.set(env_name(name), values[0] if values else None)
        changes = differences(flags_of(original), flags_of(env.values))
        clashing = [name for name in changes if name in parse_argv(unit.argv) or "config-file" in unit.flags]
        if clashing or (changes and not unit.source):
            raise Day2Error(
                f"its unit does not take --{(clashing or list(changes))[0]} from an env file. Change it where the unit"
                " sets it"
            )
        self.edits = report(flags_of(original), changes)
        if env.lines != EnvFile(self.data).lines:
            self.writes.append(write_to(unit.source, env.render(), 0o640))
        self.lasting = {"args": as_list(resolved.extra_args)}
        return resolved

    def _apply_inventory(self, env: EnvFile, overridden: set[str]) -> None:
        metrics, port = self.inventory.get("metrics_urls"), self.inventory.get("metrics_port")
        if port and not metrics:
            own = urls(self.component.flags, "listen-peer-urls")[0]._replace(scheme="http", port=int(port))
            metrics = f"{own},http://127.0.0.1:{port}"
        if metrics and kubespray_env.METRICS_URLS not in overridden:
            kubespray_env.set_metrics_urls(env, metrics)
        variables = {
            key: value for key, value in (self.inventory.get("extra_vars") or {}).items() if key not in overridden
        }
        if variables:
            kubespray_env.set_extra_vars(env, variables)
        ignored = [
            key for key, value in variables.items() if env.values.get(key) != EnvFile(f"{key}={value}").values.get(key)
        ]
        self.warnings += [
            f"{key} in etcd_extra_vars has no effect: {self.component.source} sets it again further down."
            for key in ignored
        ]
