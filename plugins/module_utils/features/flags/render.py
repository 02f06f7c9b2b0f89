"""Plan the change of one component's flags."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Mapping

from ...config import flag_tables, kubeadm, kubespray_env
from ...config.args import Flags, Wanted, as_list, env_name, parse_argv, wanted_flags, without_url_slashes
from ...config.components import ETCDS
from ...config.envfile import EnvFile, flags_of
from ...config.flag_changes import Resolved, applied, differences, report, resolve
from ...config.kubespray_flags import differences_from
from ...config.listeners import probe_endpoint, urls
from ...config.manifest import Manifest
from ...errors import Day2Error, FormatError
from ...node.component import Component
from ...node.files import Write, write_to
from ...node.host import Host
from ...node.units import EtcdUnit
from .checks import refusals

# The flags that we set and the values that they replaced, a file for each component.
MEMORY = "flags"


@dataclass
class FlagPlan:
    writes: list[Write] = field(default_factory=list)
    changes: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # What kubeadm's configuration must say for an upgrade to keep this.
    lasting: dict[str, Any] = field(default_factory=dict)


def plan_flags(host: Host, name: str, wanted: Mapping[str, Any]) -> FlagPlan:
    """`wanted` has args, envs, volumes, required, insist, what Kubespray `expected`, and for etcd its `inventory`."""
    component = host.components[name]
    try:
        if component.problem:
            raise Day2Error(component.problem)
        plan = _Planner(host, component, wanted).plan()
        after = host.after(plan.writes)
        plan.warnings += differences_from(wanted.get("expected") or [], name, after.components[name].flags)
        reasons = list(refusals(host, after, name, wanted.get("insist") or [])) if plan.changes else []
    except FormatError as error:
        reasons = [f"{component.source}: {error}"]
    except Day2Error as error:
        reasons = [str(error).rstrip(".")]
    if reasons:
        raise Day2Error(f"Not changing {name} on {host.name}: {'. '.join(reasons)}")
    return plan


class _Planner:
    def __init__(self, host: Host, component: Component, wanted: Mapping[str, Any]) -> None:
        self.host, self.component, self.wanted, self.name = host, component, wanted, component.name
        self.inventory = wanted.get("inventory") or {}
        self.result = FlagPlan()
        self.memory = host.note(MEMORY, f"{self.name}.json")
        self.data = host.read(component.source) or b""

    def plan(self) -> FlagPlan:
        resolved = self._unit(self.component) if isinstance(self.component, EtcdUnit) else self._pod()
        if self.result.writes and resolved.memory != self.memory:
            self.result.writes.insert(0, self.host.state.write(resolved.memory, MEMORY, f"{self.name}.json"))
        return self.result

    def _args(self, inherited: Wanted) -> Wanted:
        args = {**inherited, **wanted_flags(self.wanted.get("args"))}
        if self.name in ETCDS:
            args, self.result.warnings = without_url_slashes(args)
        return args

    def _pod(self) -> Resolved:
        manifest = Manifest(self.data)
        before, version = manifest.flags, manifest.version
        in_file = self.component.flags if "config-file" in self.component.flags else {}
        inherited = (
            {"listen-metrics-urls": self.inventory["metrics_urls"]} if self.inventory.get("metrics_urls") else {}
        )
        args = self._args(
            {**wanted_flags(inherited), **wanted_flags(self.inventory.get("extra_vars"), "etcd_extra_vars")}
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
        if self.wanted.get("required"):
            changes.update(flag_tables.required(self.name, version, applied(before, changes)))
        after = applied(before, changes)
        self.result.warnings += [
            f"{self.name} has had no --{name} since {gone[name]}. Set it to null." for name in after if name in gone
        ]

        if changes and in_file:
            raise Day2Error(f"with --config-file, etcd ignores its flags. Set {next(iter(changes))} in that file")
        manifest.set_flags(changes)
        self._move_probes(manifest, before, after)
        self.result.changes = report(before, changes)
        envs = kubeadm.envs(self.wanted.get("envs"), "extra_envs")
        volumes = kubeadm.volumes(self.wanted.get("volumes"), "extra_volumes")
        for kind, entries, put in (("env", envs, manifest.set_env), ("volume", volumes, manifest.set_volume)):
            for entry in entries:
                was = repr(manifest.pod)
                put(entry)
                if repr(manifest.pod) != was and manifest.edited:
                    self.result.changes.append(
                        {"name": f"{kind} {entry['name']}", "before": None, "after": entry.get("hostPath", "set")}
                    )
        if manifest.edited:
            self.result.writes.append(write_to(self.component.source, manifest.render()))
        standing = {name: after[name] for name, values in resolved.extra_args.items() if not values and name in after}
        self.result.lasting = {"args": as_list(resolved.extra_args), "envs": envs, "volumes": volumes}
        self.result.lasting.update({"standing": standing} if standing else {})
        return resolved

    def _move_probes(self, manifest: Manifest, before: Flags, after: Flags) -> None:
        new = probe_endpoint(self.name, after)
        old = probe_endpoint(self.name, before)
        if old and new and old != new:
            manifest.move_probes(old, new)

    def _unit(self, unit: EtcdUnit) -> Resolved:
        env, args = EnvFile(self.data), self._args({})
        original = env.values
        self.result.warnings += [f"{unit.source}: {warning}" for warning in env.warnings]
        if self.wanted.get("envs"):
            self.result.warnings.append(f"extraEnvs are not applied to {self.name}: it is a systemd unit, not a pod.")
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
        self.result.changes = report(flags_of(original), changes)
        if env.lines != EnvFile(self.data).lines:
            self.result.writes.append(write_to(unit.source, env.render(), 0o640))
        self.result.lasting = {"args": as_list(resolved.extra_args)}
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
        self.result.warnings += [
            f"{key} in etcd_extra_vars has no effect: {self.component.source} sets it again further down."
            for key in ignored
        ]
