"""One host's steps in an upgrade. The changes themselves are made by ordinary turns, from what is staged here."""

from __future__ import annotations

import contextlib
import logging
import re
from typing import Iterator, Sequence

from ... import progress
from ...checks import health, trial
from ...clients import cri
from ...config.components import APISERVER, ETCD, KUBELET, STATIC_PODS
from ...config.manifest import Manifest
from ...config.merge import hand_edits
from ...config.releases import release, release_in, tag_of
from ...engine import survey
from ...engine.change import DesiredConfig
from ...engine.desired_config import stage_desired_config
from ...engine.locking import on_this_host
from ...errors import Day2Error, describe
from ...node import kube_programs
from ...node.files import Write
from ...node.host import Host
from ...node.journal import Journal
from ...records import Json
from . import cluster, readiness
from .desired import Desired
from .feature import Upgrades
from .options import Options

log = logging.getLogger(__name__)

STEP = "upgrade"
# kubeadm 1.35 takes this flag out of its own file, in a phase that cannot be run beforehand.
_FLAGS_FILE, _DROPPED = "/var/lib/kubelet/kubeadm-flags.env", rb'--pod-infra-container-image=[^" ]*'


def run(options: Options) -> Json:
    steps = {"observe": _observe, "cluster": cluster.describe, "prepare": _prepare, "finish": cluster.finish}
    try:
        return steps.get(options.step, _stage)(options)
    except (Day2Error, OSError) as error:
        text = describe(error).rstrip(". ")
        raise Day2Error(f"{text[:1].upper()}{text[1:]}.", **getattr(error, "result", {})) from None


def _observe(options: Options) -> Json:
    """Report the version that each component runs, or that a pod which is down would run."""
    host = options.host
    pods = {name: each for name, each in host.components.items() if name in STATIC_PODS and each.is_pod}
    installed = kube_programs.installed_versions() if host.kubelet else {}
    is_interrupted = bool(Journal.unfinished(host.state))
    return {
        "changed": False,
        "node": host.node_name if host.kubelet else "",
        "tags": {name: tag_of(each.image) for name, each in pods.items()},
        "kubelet": str(kube_programs.running_version(host, KUBELET) or "") if host.kubelet else "",
        "installed": sorted({str(each or "") for each in installed.values()}),
        "has_programs": kube_programs.has_all(kube_programs.folder_of(host, options.version)),
        "is_interrupted": is_interrupted,
        "is_stuck": is_interrupted and any(health.error_of(options.access, each) for each in host.components.values()),
    }


def _prepare(options: Options) -> Json:
    """Fetch the programs and images, and find what the upgrade would change and what stands in its way.

    A preview keeps the programs in a temporary folder, and pulls no image.
    """
    host, kubelet = options.host, options.host.kubelet
    if not kubelet:
        raise Day2Error("it has no kubelet that has joined the cluster. Leave it out with --limit")
    refusals = list(readiness.system_problems(kubelet, options.target))
    warnings: list[str] = []
    with _programs(options, warnings) as folder:
        desired = Desired(options, folder)
        has_api = APISERVER in host.components
        tags = desired.etcd_tags() if has_api else []
        etcds = [desired.etcd(tag) for tag in tags]
        wanted = [*etcds[-1:], *(desired.control_plane() if has_api else ()), desired.kubelet(with_files=False)]
        changes = [Upgrades().render(host, each) for each in wanted]
        writes = [write for change in changes for write in change.writes]
        view = host.after(writes)
        images = [view.components[change.component].image for change in changes if change.writes]
        images += [each.wanted["new"]["spec"]["containers"][0]["image"] for each in etcds[:-1]]
        warnings += _pull(options, kubelet.runtime, list(filter(None, [*images, *options.images])))
        if has_api:
            refusals += [*_pinned_images(options, view), *_cluster_problems(options, desired)]
        if tags:
            refusals += _v2_data_problems(options, desired, tags[-1])
        try:
            due = [change.component for change in changes if change.writes]
            warnings += trial.require_start(
                host, [*writes, *_without_dropped_flag(options)], due, options.allow_unsafe_flags
            )
        except Day2Error as error:
            refusals.append(str(error))
    edited = {each.component: _hand_edits(options, each) for each in wanted if each.component != KUBELET}
    has_etcd_work = any(change.component == ETCD and change.writes for change in changes)
    return {
        "changed": False,
        "warnings": warnings,
        "refusals": [f"{each.rstrip('. ')}." for each in refusals],
        "etcd_tags": tags if has_etcd_work else [],
        "changes": {change.component: list(change.edits) for change in changes if change.writes},
        "hand_edits": {name: each for name, each in edited.items() if each},
        "diff": survey.diff(host, changes),
    }


def _stage(options: Options) -> Json:
    """Stage the desired configs of the stage etcd, control_plane or kubelet."""
    desired = Desired(options, kube_programs.folder_of(options.host, options.version))
    if options.step == ETCD:
        # An etcdutl before 3.5.20 could not tell when the run began.
        problems = _v2_data_problems(options, desired, options.etcd_tag)
        if problems:
            raise Day2Error(problems[0])
        wanted = [desired.etcd(options.etcd_tag)]
    else:
        wanted = [desired.kubelet(with_files=True)] if options.step == KUBELET else desired.control_plane()
    staged = [each.component for each in wanted if stage_desired_config(options, each, [Upgrades()])[0].changed]
    return {"changed": bool(staged), "components": staged}


@contextlib.contextmanager
def _programs(options: Options, warnings: list[str]) -> Iterator[str]:
    """Yield a folder with the new programs."""
    host = options.host
    folder = kube_programs.folder_of(host, options.version)
    if not options.check_mode:
        with on_this_host(options):
            kube_programs.provide(folder, options.target, options.upload_dir)
            warnings += kube_programs.keep_present(host, options.target)
    with kube_programs.previewed(host, options.target, options.upload_dir) as found:
        yield found


def _pull(options: Options, runtime: str, images: Sequence[str]) -> list[str]:
    lacking = [each for each in dict.fromkeys(images) if not cri.has_image(runtime, each)]
    if options.check_mode:
        return [f"The real run pulls {each} on {options.host.name}, and only then can try it." for each in lacking]
    for image in lacking:
        progress.waiting_for(f"the image {image}")
        cri.pull(runtime, image)
    return []


def _v2_data_problems(options: Options, desired: Desired, tag: str) -> list[str]:
    is_to_36 = release(tag).series == (3, 6) != release(desired.tag(ETCD)).series
    return list(readiness.v2_data_problems(options.access)) if is_to_36 else []


def _pinned_images(options: Options, view: Host) -> Iterator[str]:
    """`view` has the new manifests."""
    for name, pod in view.components.items():
        if name in STATIC_PODS and name != ETCD and release_in(tag_of(pod.image)) != options.target:
            yield f"{name} would keep the image {pod.image}. Take it out of the patches in {view.dir}/patches"


def _cluster_problems(options: Options, desired: Desired) -> list[str]:
    problems = list(readiness.etcd_problems(options.access))
    if readiness.REMOVED_APIS not in options.allow_unsafe_flags:
        problems += readiness.removed_apis(options.access.ready_api(), options.target)
    try:
        ignored = options.ignore_preflight_errors
        desired.kubeadm.require_preflight(
            options.target, ignored if "all" in ignored else [*ignored, *cluster.idle_checks(options)]
        )
    except Day2Error as error:
        problems.append(f"{error}. Correct that, or list the check in day2_ignore_preflight_errors")
    return problems


def _hand_edits(options: Options, desired: DesiredConfig) -> list[str]:
    source = options.host.components[desired.component].source
    return hand_edits(desired.wanted["old"], Manifest(options.host.read(source) or b"").pod)


def _without_dropped_flag(options: Options) -> list[Write]:
    text, found = re.subn(_DROPPED, b"", options.host.read(_FLAGS_FILE) or b"")
    return [Write(_FLAGS_FILE, text)] if found else []
