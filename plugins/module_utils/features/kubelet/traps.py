"""Refuse changes of a kubelet's configuration that would have no effect, or that are known to harm its node."""

from __future__ import annotations

import glob
import os
import re
from typing import Collection, Iterator, Mapping, Tuple

from ...config.args import Flags, Wanted
from ...config.flag_rules import how_to_override
from ...config.kubelet import as_written, load, need_drain
from ...config.kubelet_rules import fatal_settings
from ...node import files
from ...node.host import Host
from ...node.units import Kubelet

# The field to list as an override, and the reason for the refusal.
Hazards = Iterator[Tuple[str, str]]
# Any other field's flag is its name with dashes.
_FLAGS = {
    "authentication/anonymous/enabled": "anonymous-auth",
    "authentication/webhook/enabled": "authentication-token-webhook",
    "authentication/x509/clientCAFile": "client-ca-file",
    "authorization/mode": "authorization-mode",
    "eventRecordQPS": "event-qps",
    "logging/verbosity": "v",
    "podPidsLimit": "pod-max-pids",
    "registryPullQPS": "registry-qps",
    "reservedSystemCPUs": "reserved-cpus",
    "serverTLSBootstrap": "rotate-server-certificates",
    "staticPodPath": "pod-manifest-path",
}
# field: the harmful value, or None for any change; and the harm
_HARMS = {
    "authentication/anonymous/enabled": ("true", "anyone could talk to the kubelet"),
    "authentication/x509/clientCAFile": (None, "the API servers might no longer be let in"),
    "authorization/mode": ("AlwaysAllow", "any client could run commands in its pods"),
    "containerRuntimeEndpoint": (None, "it would lose sight of its running pods"),
    "enableDebuggingHandlers": ("false", "logs, exec and /configz would fail"),
    "enableServer": ("false", "logs, exec and /configz would fail"),
    "podLogsDir": (None, "the logs of a component that fails could not be found"),
    "runOnce": ("true", "it would exit"),
    "staticPodPath": (None, "it would stop its static pods"),
}
_KERNEL = {"vm.overcommit_memory": "1", "kernel.panic": "10", "kernel.panic_on_oops": "1"}
_SYSCTLS = ("/usr/lib/sysctl.d/*.conf", "/etc/sysctl.d/*.conf", "/etc/sysctl.conf")


def refusals(
    view: Host, named: Collection[str], changes: Wanted, serves: bool, overrides: Collection[str]
) -> Iterator[str]:
    """Yield each reason to refuse the changes. pod_risks.py asks about the pods, since a rollback can end them too."""
    own = view.kubelet
    if not own:
        return
    yield from _overruled(view, own, named)
    if changes:
        yield from (f"it would exit at its start: {each}" for each in fatal_settings(own.effective_settings))
    if own.asks_for_serving and own.setting("tls-cert-file", "tlsCertFile") and "serverTLSBootstrap" in changes:
        yield "it has a serving certificate of yours. To replace that, set tlsCertFile and tlsPrivateKeyFile to null"
    for name, reason in _harms(changes, serves):
        if name.partition("/")[0] not in overrides:
            yield f"{reason}. {how_to_override(name.partition('/')[0])}"


def undone_by_kubespray(
    before: Flags, after: Flags, unkept: Mapping[str, str], overrides: Collection[str]
) -> Iterator[str]:
    """Refuse a change that needs a drain, if Kubespray would take it back.

    Kubespray drains no node, and leaves the CPU and memory managers' state files in place.
    """
    for name in need_drain(before, after):
        if name in unkept and name.partition("/")[0] not in overrides:
            yield (
                f"Kubespray's next run would take {name} back under running pods, and the kubelet might not start."
                f" First set it in {unkept[name]} too. {how_to_override(name.partition('/')[0])}"
            )


def remarks(changes: Wanted) -> list[str]:
    late = [name for name in ("clusterDNS", "clusterDomain", "resolvConf", "seccompDefault") if name in changes]
    return [f"The kubelet's {', '.join(late)} reaches only new pods. Restart those that need it."] if late else []


def _overruled(view: Host, own: Kubelet, names: Collection[str]) -> Iterator[str]:
    """Yield a reason for each field that a flag or a drop-in overrules. Only feature gates merge with their flag."""
    flags = {flag.replace("-", ""): flag for flag in own.flags if flag != "feature-gates"}
    for name in names:
        flag = flags.get(_FLAGS.get(name, name.partition("/")[0].lower()).replace("-", ""))
        if flag:
            yield f"its flag --{flag} wins over {name}. Take the flag away where its unit sets it"
    for path in own.drop_ins:
        theirs = as_written(load(view.read(path) or b""))
        yield from (f"{path} wins over {name}. Change it there, or take it out" for name in names if name in theirs)


def _harms(changes: Wanted, serves: bool) -> Hazards:
    for name, (value, harm) in _HARMS.items():
        if name in changes and (value is None or changes[name] == [value]):
            yield name, f"with that {name}, {harm}"
    if changes.get("serverTLSBootstrap") == ["true"] and not serves:
        yield "serverTLSBootstrap", "logs and exec would fail until its request is approved. Set day2_kubelet_serving"
    lacking = _lacking_sysctls() if changes.get("protectKernelDefaults") == ["true"] else []
    if lacking:
        # These sysctls are right at present only because the kubelet has set them itself.
        yield "protectKernelDefaults", f"after a reboot it would not start. Put {', '.join(lacking)} in /etc/sysctl.d"


def _lacking_sysctls() -> list[str]:
    paths = sorted((path for pattern in _SYSCTLS for path in glob.glob(pattern)), key=os.path.basename)
    text = b"\n".join(files.read(path) or b"" for path in paths if os.path.isfile(path)).decode(errors="replace")
    found = {key.replace("/", "."): value for key, value in re.findall(r"(?m)^[ \t-]*([\w./]+) *= *(\S+)", text)}
    return [f"{key}={value}" for key, value in _KERNEL.items() if found.get(key) != value]
