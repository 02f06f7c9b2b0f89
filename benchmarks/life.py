"""Upgrades, a change of flags and the replacement of a host, against the same work by kubeadm in a script."""

import tempfile
from pathlib import Path

import yaml
from cluster import flags, joins, traffic, upgrades
from cluster.archives import Safe
from cluster.cluster import Cluster
from cluster.hosts import eventually

from lab import lifecycle
from lab.settings import BALANCER_PORT

from .care import peak_of, timed
from .figures import DEFAULTS, report

VERSION = "1.34.3"


def under_traffic(name, cluster, work):
    """Return the work's seconds, and the requests that have failed through a haproxy outside the cluster."""
    with traffic.flowing(cluster, {"haproxy": f"127.0.0.1:{BALANCER_PORT}"}, cluster.spares[0]) as found:
        seconds = timed(work)
    failed = found["haproxy"]["failed"]
    report(f"{name}: time", seconds, unit="s")
    report(f"{name}: failed requests of {found['haproxy']['requests']}", len(failed), unit="")
    return seconds, len(failed)


def upgrade():
    """Each way gets a fresh cluster, and upgrades its three control-plane hosts with their kubelets."""

    def by_us():
        with tempfile.TemporaryDirectory() as folder:
            variables = {**wanted, **Safe(Path(folder)).backup}
            run = cluster.play("upgrade", "--limit", "kube_control_plane", env=DEFAULTS, **variables)
            report("upgrade: largest process", peak_of(run), 150, "MB")

    def by_kubeadm():
        for host in cluster.control_plane:
            host.put("/root/upgrade.sh", (Path(__file__).parent / "upgrade.sh").read_text())
            host.sh(f"bash /root/upgrade.sh {VERSION} {'apply' if host is cluster.first else 'node'}")

    figures = []
    for name, way in (("upgrade", by_us), ("kubeadm", by_kubeadm)):
        lifecycle.up("previous")
        cluster = Cluster()
        wanted = upgrades.offer(cluster, VERSION)
        figures.append(under_traffic(name, cluster, way))
        for host in cluster.control_plane:
            assert {upgrades.version_of(host, each) for each in ("kubelet", *upgrades.CONTROL_PLANE)} == {VERSION}
    (ours, lost), (theirs, they_lost) = figures
    report("upgrade / kubeadm", ours / theirs, 0.25)
    report("upgrade: failed requests", lost, they_lost, "")


def flag_change():
    """Each way gives all four components a new flag. kubeadm does so in an upgrade to the same version."""

    def by_us():
        run = cluster.play("reconcile", env=DEFAULTS, **flags.on_all_four(0))
        report("reconcile: largest process", peak_of(run), 150, "MB")

    def by_kubeadm():
        config, wanted = yaml.safe_load(flags.recorded(cluster)), flags.on_all_four(1).values()
        sections = (config["etcd"]["local"], config["apiServer"], config["controllerManager"], config["scheduler"])
        for section, given in zip(sections, wanted, strict=True):
            kept = [each for each in section["extraArgs"] if each["name"] not in given]
            section["extraArgs"] = kept + [{"name": name, "value": str(value)} for name, value in given.items()]
        flags.upload(cluster.first, config)
        for host in cluster.control_plane:
            phase = f"apply v{VERSION} --yes" if host is cluster.first else "node"
            host.sh(f"kubeadm upgrade {phase} --certificate-renewal=false --ignore-preflight-errors=all")

    lifecycle.up("stacked")
    cluster, seconds = Cluster(), []
    for number, (name, way) in enumerate((("reconcile", by_us), ("kubeadm upgrade", by_kubeadm))):
        cluster.forget_back_off()
        seconds.append(timed(way))
        report(f"{name}: time", seconds[-1], unit="s")
        for host in cluster.control_plane:
            assert f"--max-requests-inflight={401 + number}" in host.command_line("kube-apiserver")
    report("reconcile / kubeadm upgrade", seconds[0] / seconds[1], 0.15)


def join():
    """The first host is destroyed and reinstalled before each way. Each ends once the new API server is ready."""

    def by_us():
        report("join: largest process", peak_of(cluster.play("join", env=DEFAULTS, **joins.IN_THE_LAB)), 150, "MB")

    def by_kubeadm():
        peer.put("/root/replace.sh", (Path(__file__).parent / "replace.sh").read_text())
        command = peer.sh(f"bash /root/replace.sh {host}")
        host.sh(f"{command} --apiserver-advertise-address {host.ip} --ignore-preflight-errors=all")
        eventually(host.ready, "the new control plane")

    lifecycle.up("roomy")
    cluster, seconds = Cluster(), []
    host, peer, _ = cluster.control_plane
    cluster.first = peer
    for name, way in (("join", by_us), ("kubeadm and etcdctl", by_kubeadm)):
        joins.destroy(cluster, host)
        lifecycle.reinstall(host.name)
        seconds.append(under_traffic(name, cluster, way)[0])
        assert joins.voters(host) == ["cp1", "cp2", "cp3"]
    report("join / kubeadm and etcdctl", seconds[0] / seconds[1], 1)
