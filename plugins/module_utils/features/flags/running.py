"""Describe the settings that one control-plane host runs, as far as kubeadm-config has to record them."""

from __future__ import annotations

import hmac
import logging
from dataclasses import dataclass, field
from typing import Iterator, Mapping

from ...config import documents, encryption, kubeadm, recorded_settings
from ...config.args import same
from ...config.components import APISERVER, ETCD
from ...config.flag_rules import named_paths
from ...config.flag_tables import kubeadm_default
from ...config.manifest import Manifest
from ...config.recorded_settings import ARGS, KUBEADM_VOLUMES, VERSION, VOLUMES, Setting, Values, digest, is_our_mount
from ...errors import FormatError
from ...node.host import Host
from ...node.named_files import unused_mounts
from ...node.own_settings import FLAG_HISTORY
from ...node.static_pod import StaticPod
from ...pki.certificates import certificates_in, leaf_first
from .mounts import MOUNT_TYPE

log = logging.getLogger(__name__)

ENCRYPTION = Setting(APISERVER, ARGS, encryption.FLAG)
# For each entry of kubeadm-config that this host has changed, the digests of the values before and after.
PAST_VALUES = "recorded.json"
_SERVING_CERTIFICATE = {APISERVER: "tls-cert-file", ETCD: "cert-file"}


@dataclass
class HostSettings:
    """One host's settings, by their keys. It passes through the controller, so values are digests keyed for one run."""

    node: str = ""
    # The host's static pods, and those of them whose settings are unreadable or not yet proved.
    components: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    running: dict[str, str] = field(default_factory=dict)
    # The values that we have set, recorded or taken out of the record.
    past: dict[str, list[str]] = field(default_factory=dict)
    # The settings that the inventory names, those that must be recorded, and those that kubeadm writes by itself.
    named: list[str] = field(default_factory=list)
    required: list[str] = field(default_factory=list)
    default: list[str] = field(default_factory=list)
    # Whether its API server writes encrypted data, which no API server can read without the encryption flag.
    encrypts: bool = False


def keyed(challenge: str, plain_digest: str) -> str:
    """Turn a digest into one that can be compared only within the run that has this random `challenge`."""
    return plain_digest and hmac.new(challenge.encode(), plain_digest.encode(), "sha256").hexdigest()[:32]


def values_on(host: Host) -> Values:
    """Read the settings of this host's static pods. Our own mounts are given as we would make them today."""
    values: Values = {}
    for name, pod, manifest in _pods(host):
        unused = unused_mounts(host, manifest)
        for setting, value in recorded_settings.in_manifest(name, manifest, _sans(host, pod)).items():
            if not is_our_mount(setting, value):
                values[setting] = value
            elif value["name"] not in unused:
                values[setting] = {**value, "pathType": MOUNT_TYPE}
    return values


def describe(host: Host, values: Values, named: Values, challenge: str) -> HostSettings:
    """Summarize this host's settings.

    `named` has the inventory's settings, with None for a flag that is set to null.
    """
    past = {Setting.from_key(key): list(each) for key, each in host.state.load(PAST_VALUES).get("values", {}).items()}
    default = {setting for setting, value in values.items() if setting.kind == VOLUMES and _is_kubeadm_volume(value)}
    for name, pod, _ in _pods(host):
        memory = host.note(FLAG_HISTORY, f"{name}.json")
        for flag, note in memory.items():
            setting = Setting(name, ARGS, flag)
            past.setdefault(setting, []).append(digest(setting, note["set"]))
        for flag, present in pod.flags.items():
            usual = memory.get(flag, {}).get("default", kubeadm_default(name, flag, pod.flags))
            if same(flag, present, usual):
                default.add(Setting(name, ARGS, flag))

    required = {ENCRYPTION, VERSION, *(setting for setting in named if named[setting]), *_once_recorded(host, values)}
    required.update(setting for setting in past if digest(setting, values.get(setting)) in past[setting])
    required.update(each for setting in list(required) for each in mounts_for(values, setting))
    required.update(setting for setting, value in values.items() if is_our_mount(setting, value))

    pods = [name for name, each in host.components.items() if each.is_pod and name in kubeadm.SECTIONS]
    return HostSettings(
        node=host.node_name,
        components=pods,
        unknown=[name for name in pods if host.components[name].problem],
        running={setting.key: keyed(challenge, digest(setting, value)) for setting, value in values.items()},
        past={setting.key: [keyed(challenge, each) for each in digests if each] for setting, digests in past.items()},
        named=sorted(setting.key for setting in named),
        required=sorted(setting.key for setting in required if values.get(setting)),
        default=sorted(setting.key for setting in default),
        encrypts=_encrypts(host),
    )


def mounts_for(values: Values, flag: Setting) -> list[Setting]:
    """Return the mounts, other than kubeadm's own, through which a pod sees the files that a flag names."""
    if flag.kind != ARGS or not values.get(flag):
        return []
    mounts = [setting for setting in values if (setting.component, setting.kind) == (flag.component, VOLUMES)]
    found = []
    for _, path in named_paths({flag.name: values[flag]}):
        around = [each for each in mounts if f"{path}/".startswith(each.name.rstrip("/") + "/")]
        found += sorted(around, key=lambda each: len(each.name))[-1:]
    return [setting for setting in found if not _is_kubeadm_volume(values[setting])]


def _is_kubeadm_volume(volume: Mapping[str, str]) -> bool:
    return bool(KUBEADM_VOLUMES.fullmatch(volume["name"]))


def _pods(host: Host) -> Iterator[tuple[str, StaticPod, Manifest]]:
    for name, pod in host.components.items():
        if name in kubeadm.SECTIONS and isinstance(pod, StaticPod) and pod.manifest:
            yield name, pod, pod.manifest


def _sans(host: Host, pod: StaticPod) -> list[str]:
    path = pod.path(_SERVING_CERTIFICATE.get(pod.name, ""))
    return [name for leaf in leaf_first(certificates_in(host.read(path)))[:1] for name in leaf.sans] if path else []


def _once_recorded(host: Host, values: Values) -> Iterator[Setting]:
    """Yield the settings that the module kubeadm_config has recorded from this host, and that it still runs."""
    for name in host.state.names("configmap"):
        if not name.endswith(".json"):
            continue
        note = host.state.load("configmap", name)
        before, after = (
            recorded_settings.in_config(documents.load(note[side], "a configuration")) for side in ("before", "after")
        )
        for setting, value in after.items():
            if digest(setting, before.get(setting)) != digest(setting, value) == digest(setting, values.get(setting)):
                yield setting


def _encrypts(host: Host) -> bool:
    path = host.components[APISERVER].path(encryption.FLAG) if APISERVER in host.components else ""
    if not path:
        return False
    try:
        rules = encryption.Encryption(host.read(path)).rules
    except FormatError as error:
        log.debug("%s is unreadable, so the data counts as encrypted: %s", path, error)
        # A file that cannot be read is no proof that nothing is encrypted.
        return True
    return any(rule.providers and rule.writer != encryption.PLAIN for rule in rules)
