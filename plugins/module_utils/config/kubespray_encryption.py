"""Whether encrypted data stays readable after Kubespray's next run.

With kube_encrypt_secret_data, each run rewrites Kubespray's own file as one rule: the inventory's resources, and the
first key of the inventory's algorithm, renamed to `key`. Without it, the flag goes, unless the extra args have it.
"""

from __future__ import annotations

import json
import posixpath
from dataclasses import dataclass
from typing import Sequence

from .encryption import FLAG, PLAIN, Encryption

SWITCH, RESOURCES, ALGORITHM = "kube_encrypt_secret_data", "kube_encryption_resources", "kube_encryption_algorithm"
EXTRA_ARGS = "kube_kubeadm_apiserver_extra_args"
# Kubespray overrides this with the key in a host's file, and evaluates it only if it finds none.
NO_FALLBACK = "kube_encrypt_token: \"{{ undef(hint='Include a host that has secrets_encryption.yaml') }}\"\n"
_KEY_NAME = "key"


@dataclass(frozen=True)
class Inventory:
    """What Kubespray's variables say, or its defaults."""

    encrypts: bool
    resources: Sequence[str]
    algorithm: str
    # The file that Kubespray writes, and the one that its extra args name, if any.
    own_file: str
    named_file: str = ""

    def rewrites(self, path: str) -> bool:
        return self.encrypts and _canonical(path) == _canonical(self.own_file)


def goal_refusal(inventory: Inventory, goal: str, resources: Sequence[str]) -> str | None:
    """Say why the inventory contradicts what day2_encryption asks for, or return None."""
    if goal == "disabled":
        if not inventory.encrypts:
            return None
        return (
            f"{SWITCH} is true, so Kubespray's next run would look for a key in the file, and fail. Put `{SWITCH}:"
            " false` in the inventory, and run no Kubespray until this playbook has succeeded"
        )
    if inventory.encrypts:
        return _uncovered(inventory, resources)
    if inventory.named_file:
        return None
    more = f" and {_resources_line(inventory, resources)}" if _uncovered(inventory, resources) else ""
    return (
        f"{SWITCH} is not true, so Kubespray would drop --{FLAG}, and what is encrypted could no longer be read. Put"
        f" `{SWITCH}: true`{more} in the inventory"
    )


def flag_refusal(inventory: Inventory, path: str) -> str | None:
    """Say why the API server would lose a flag that names `path`, or return None."""
    given = [inventory.own_file] if inventory.encrypts else []
    if inventory.named_file:
        given.append(inventory.named_file)
    if {_canonical(each) for each in given} == {_canonical(path)}:
        return None
    change = f"set --{FLAG} to {' and '.join(given)}, not to {path}" if given else f"drop --{FLAG}"
    return (
        f"Kubespray would {change}, and what is encrypted could no longer be read. In the inventory, put `{FLAG}:"
        f" {path}` in {EXTRA_ARGS}, and leave {SWITCH} false"
    )


def file_refusal(inventory: Inventory, path: str, present: Encryption, gets_new_key: bool) -> str | None:
    """Say why Kubespray would not keep what this host has, or will have after the run, or return None."""
    refusal = flag_refusal(inventory, path)
    if refusal or not inventory.encrypts:
        return refusal
    rules = [rule for rule in present.rules if rule.writer != PLAIN]
    by_kms = [name for rule in rules if not rule.writer.is_local for name in rule.resources]
    if by_kms:
        return (
            f"Kubespray would rewrite {path} without the KMS that encrypts {', '.join(by_kms)}. In the inventory, put"
            f" `{FLAG}: {path}` in {EXTRA_ARGS}, and set {SWITCH} to false"
        )
    refusal = _uncovered(inventory, [name for rule in rules for name in rule.resources])
    if refusal or gets_new_key:
        return refusal
    writers = list(dict.fromkeys(rule.writer for rule in rules))
    if len(writers) > 1 or any((key.kind, key.name) != (inventory.algorithm, _KEY_NAME) for key in writers):
        return (
            f"{path} writes with {' and '.join(map(str, writers))}, and Kubespray keeps only one key, of its"
            f" {ALGORITHM} ({inventory.algorithm}) and named `{_KEY_NAME}`. Run this with day2_encryption=rotate,"
            " which ends on such a key"
        )
    return None


def _uncovered(inventory: Inventory, resources: Sequence[str]) -> str | None:
    lost = [name for name in dict.fromkeys(resources) if not _covers(inventory.resources, name)]
    if not lost:
        return None
    return (
        f"Kubespray would rewrite the encryption file without {', '.join(lost)}, which could then no longer be read."
        f" Put {_resources_line(inventory, resources)} in the inventory"
    )


def _resources_line(inventory: Inventory, resources: Sequence[str]) -> str:
    """Return the inventory line that covers these resources too, without the overlaps that the API server refuses."""
    both = list(dict.fromkeys([*inventory.resources, *resources]))
    needed = [name for name in both if not _covers([other for other in both if other != name], name)]
    return f"`{RESOURCES}: {json.dumps(needed)}`"


def _covers(listed: Sequence[str], resource: str) -> bool:
    return bool({resource, f"*.{resource.partition('.')[2]}", "*.*"} & set(listed))


def _canonical(path: str) -> str:
    """Normalize a path. Kubespray makes /etc/kubernetes/pki a link to /etc/kubernetes/ssl."""
    return posixpath.normpath(path).replace("/etc/kubernetes/pki/", "/etc/kubernetes/ssl/", 1)
