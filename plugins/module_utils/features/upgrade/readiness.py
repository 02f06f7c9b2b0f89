"""What stands in the way of an upgrade on one host. Each reason ends with the next step."""

from __future__ import annotations

import logging
import os
import re
from typing import Iterator

from ...clients.kube import Api
from ...cluster.access import Access
from ...config.components import ETCD
from ...config.releases import Release, release_in
from ...errors import Day2Error
from ...node import processes
from ...node.data_folder import DataFolder
from ...node.etcd_tools import IN_IMAGE
from ...node.units import Kubelet

log = logging.getLogger(__name__)

# What day2_allow_unsafe_flags lists to upgrade although a removed API is in use.
REMOVED_APIS = "removed-apis"
_METRIC = "apiserver_requested_deprecated_apis{"


def removed_apis(api: Api, target: Release) -> Iterator[str]:
    """Each API server counts for itself, and only since its start."""
    try:
        lines = api.samples(_METRIC)
    except Day2Error as error:
        yield f"It is unknown whether removed APIs are in use, since {error}. Repair that"
        return
    for line in lines:
        labels = dict(re.findall(r'(\w+)="([^"]*)"', line))
        gone = release_in(f"{labels.get('removed_release')}.0")
        if gone and gone <= target:
            name = f"{labels.get('resource')} in {labels.get('group')}/{labels.get('version')}".replace(" /", " ")
            yield (
                f"A client has asked this API server for {name}, which {labels['removed_release']} removes. Find it in"
                f" the audit log by k8s.io/deprecated, and update it. Then list {REMOVED_APIS} in"
                " day2_allow_unsafe_flags"
            )


def etcd_problems(access: Access) -> Iterator[str]:
    etcd = access.etcd()
    if not etcd:
        yield "This host has no valid certificate for etcd. Run day2.kubeadm.renew"
        return
    for member in etcd.survey():
        if member.error or member.learner:
            state = f"is unhealthy ({member.error})" if member.error else "is only a learner"
            yield f"The etcd member {member.label} {state}. day2.kubeadm.check says how to repair it"
            return
    for kind, advice in (("NOSPACE", "defrag"), ("CORRUPT", "check")):
        if etcd.alarms(kind):
            yield f"etcd has the alarm {kind}. Run day2.kubeadm.{advice}"


def v2_data_problems(access: Access) -> Iterator[str]:
    """etcd 3.6 stops on data in the old v2 store. The running member's own etcdutl looks for that."""
    member = access.host.components[ETCD]
    process = member.process()
    tool = f"/proc/{process.pid}/root/{IN_IMAGE}/etcdutl" if process else ""
    status, text = processes.output([tool, "check", "v2store", f"--data-dir={DataFolder(member).path}"], 120)
    log.debug("etcdutl check v2store has ended with %d", status)
    if status > 0 and "custom content" in text:
        yield "etcd has data in its v2 store, on which 3.6 stops. Delete that with the v2 API, then run again"


def system_problems(kubelet: Kubelet, target: Release) -> Iterator[str]:
    has_cgroup_v1 = not os.path.exists("/sys/fs/cgroup/cgroup.controllers")
    if (
        target.series >= (1, 35)
        and has_cgroup_v1
        and kubelet.setting("fail-cgroupv1", "failCgroupV1").lower() != "false"
    ):
        yield (
            f"This host has cgroup v1, on which the kubelet {target} does not start. Boot it with cgroup v2, or set"
            " failCgroupV1 to false in day2_kubelet_config"
        )
    runtime = release_in(processes.output(["containerd", "--version"])[1]) if "containerd" in kubelet.runtime else None
    if target.series >= (1, 38) and runtime and runtime.major < 2:
        yield f"The kubelet {target} does not work with containerd {runtime}. Upgrade that to 2 first"
