"""Something that is wrong with a cluster, other than a certificate."""

from __future__ import annotations

from typing import TypedDict

UNHEALTHY, DRIFT = KINDS = "unhealthy", "drift"

# The playbooks that mend a finding with no decision by the operator. report/fixes.py has the command for each.
RECONCILE, CONFIGURE_KUBELET, INSTALL_TIMER = "reconcile", "kubelet", "timer"
BACK_UP, DEFRAG, REPLACE_MEMBER, MAINTAIN = "backup", "defrag", "replace_member", "maintain"
JOIN = "join"
ENCRYPT, DECRYPT = "encryption=enabled", "encryption=disabled"
# The topic of a finding that a half-done run of the playbook encryption would explain.
ENCRYPTION_TOPIC = "encryption"


class _Required(TypedDict):
    kind: str
    hosts: list[str]
    # The message ends with the operator's next step.
    message: str


class Finding(_Required, total=False):
    fix: str
    topic: str


def finding(kind: str, host: str, message: str, fix: str = "", topic: str = "") -> Finding:
    made: Finding = {"kind": kind, "hosts": [host], "message": message}
    if fix:
        made["fix"] = fix
    if topic:
        made["topic"] = topic
    return made
