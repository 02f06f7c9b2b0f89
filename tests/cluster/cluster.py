"""The cluster under test. All that is known of it comes from an inventory."""

import contextlib
import copy
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab.kubeadm import ANY_MACHINE
from lab.settings import INVENTORY

from .hosts import PKI, Host, eventually
from .runs import Run


class Cluster:
    def __init__(self):
        self.inventory = Path(os.environ.get("DAY2_INVENTORY") or INVENTORY)
        listed = subprocess.run(
            ["ansible-inventory", "-i", self.inventory, "--list"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
        data = json.loads(listed.stdout)
        variables = data["_meta"]["hostvars"]
        if not variables or not all(each.get("throwaway_hosts") is True for each in variables.values()):
            raise SystemExit(
                f"These tests break and reboot their hosts. If those in {self.inventory} may be lost, set"
                " throwaway_hosts: true."
            )
        self.by_name = {name: Host(name, self.inventory, each["ip"]) for name, each in variables.items()}
        self.control_plane, self.workers, self.etcd, self.spares = (
            [self.by_name[name] for name in data.get(group, {}).get("hosts", [])]
            for group in ("kube_control_plane", "kube_node", "etcd", "spare")
        )
        self.nodes = [*self.control_plane, *self.workers]
        self.hosts = list(dict.fromkeys([*self.etcd, *self.nodes]))
        self.first = self.control_plane[0]

    def each(self, work, hosts=None):
        hosts = self.hosts if hosts is None else hosts
        with ThreadPoolExecutor(8) as pool:
            return dict(zip([host.name for host in hosts], pool.map(work, hosts), strict=True))

    def play(self, playbook, *arguments, **variables):
        return Run(self.inventory, playbook, *arguments, **variables)

    def with_inventory(self, inventory):
        other = copy.copy(self)
        other.inventory = inventory
        return other

    def report(self, **variables):
        with tempfile.TemporaryDirectory() as folder:
            self.play("check", day2_report_dir=folder, **variables).wait()
            return json.loads(Path(folder, "report.json").read_text())["hosts"]

    def cas(self):
        """The CAs with their keys, for ageing certificates on hosts that lack them."""
        pairs = [
            self.first.attempt(f"cat {PKI}/ca.crt {PKI}/ca.key").stdout,
            self.etcd[0].attempt("cat /etc/ssl/etcd/ssl/ca{,-key}.pem").stdout,
        ]
        return "\0".join(pairs)

    def age(self, days, *paths, hosts=None):
        self.age_with(self.cas(), days, *paths, hosts=hosts)

    def age_with(self, cas, days, *paths, hosts=None):
        self.each(lambda host: host.age(days, *paths, cas=cas), hosts)

    def reboot(self, *, healthy=True):
        """Reboot every host. Afterwards every process has loaded what is on disk, and no container is in back-off."""
        self.each(Host.reboot)
        if healthy:
            self.wait_until_healthy()
            self.forget_back_off()

    def forget_back_off(self):
        """Restart the kubelets, which would otherwise delay a container's second restart within ten minutes."""

        def restart(host):
            host.sh("systemctl restart kubelet")
            eventually(lambda: host.works("curl -sf localhost:10248/healthz"), "the kubelet")

        self.each(restart, self.nodes)
        time.sleep(2)

    def wait_until_healthy(self):
        self.each(
            lambda host: eventually(lambda: host.works(host.etcdctl("endpoint health")), f"etcd on {host}", 400),
            self.etcd,
        )
        self.each(lambda host: eventually(host.ready, f"the control plane on {host}", 400), self.control_plane)

    def wait_until_nodes_are_ready(self):
        """A kubelet whose API server has been away, or has served other data, reports again only after a back-off."""
        self.first.kubectl("wait --for condition=Ready nodes --all --timeout 400s")

    def assert_healthy(self):
        assert all(self.each(Host.ready, self.control_plane).values())
        assert all(self.each(lambda host: host.works(host.etcdctl("endpoint health")), self.etcd).values())

    def assert_leases_are_renewed(self, nodes=None):
        """Wait until each node's Lease changes. Its time is not judged, since the hosts' clocks may differ."""

        def renewals():
            leases = json.loads(self.first.kubectl("-n kube-node-lease get leases -o json"))["items"]
            return {(each["metadata"]["name"], each["spec"]["renewTime"]) for each in leases}

        before, names = renewals(), {host.name for host in nodes or self.nodes}
        eventually(lambda: {name for name, _ in renewals() - before} >= names, "every node's Lease to be renewed", 60)

    @contextlib.contextmanager
    def counting_starts(self):
        """Yields a dictionary that gets, for each host, what was started meanwhile and how often."""
        before, started = self.each(Host.starts), {}
        yield started
        started.update(
            {name: dict(now - before[name]) for name, now in self.each(Host.starts).items() if now - before[name]}
        )

    @contextlib.contextmanager
    def unchanged(self, *, state=False, but_logs=False):
        """No file and no process may change; with `state`, none in our own folder either.

        `but_logs` allows the debug log, which a refusal writes.
        """
        more = "/var/lib/day2" if state else ""
        if but_logs:
            more += " -path /var/lib/day2/logs -prune -o"

        def observe():
            return self.each(lambda host: (host.files(more), host.pids()))

        before = observe()
        yield
        after = observe()
        assert after == before, {
            name: [set(a) ^ set(b) for a, b in zip(before[name], after[name], strict=True)] for name in after
        }

    @contextlib.contextmanager
    def unchanged_files(self, hosts=None):
        """Require that no file changes. Processes may come and go."""
        before = self.each(Host.files, hosts)
        yield
        assert self.each(Host.files, hosts) == before

    def assert_nothing_to_do(self, playbook, *arguments, **variables):
        with self.unchanged(state=True):
            run = self.play(playbook, *arguments, **variables).succeeds()
            assert run.changed == {}, repr(run)

    def join(self, fresh):
        """Join a host with its /root/join.yaml, after making the folders that Kubespray would have made."""
        if self.first.works(f"test -L {PKI}"):
            fresh.sh(f"mkdir -p /etc/kubernetes/ssl; ln -sfT ssl {PKI}")
        fresh.sh(f"kubeadm join {ANY_MACHINE} --config /root/join.yaml")

    @contextlib.contextmanager
    def probing(self, client=None, servers=None):
        """Write to these API servers, or all, and fail if a write is lost. Yields a dictionary that gets the gaps."""
        client, servers, found = client or self.nodes[-1], servers or self.control_plane, {}
        client.put("/root/probe/config", servers[0].read("/etc/kubernetes/admin.conf"))
        client.put("/root/probe/probe.py", (Path(__file__).parent / "on_host/probe.py").read_text())
        addresses = " ".join(host.ip for host in servers)
        client.sh(
            "cd /root/probe; rm -f out*; systemd-run --quiet --collect --same-dir --unit probe python3 probe.py config"
            f" out {addresses}"
        )
        try:
            eventually(lambda: client.works("test -e /root/probe/out.started"), "the probe's first write", 60)
            yield found
        finally:
            client.sh("systemctl stop probe")
        found.update(json.loads(client.read("/root/probe/out")))
        reader = next(host for host in self.control_plane if host.ready())
        for address, number in found["acknowledged"].items():
            name = address.replace(":", "-")
            assert int(reader.kubectl(f"get configmap probe-{name} -o jsonpath={{.data.number}}")) >= number

    @contextlib.contextmanager
    def keeping_quorum(self):
        """At no moment may a majority of the members be missing. Of three, that is two."""
        watcher = self.nodes[-1] if self.workers else self.first
        addresses = " ".join(host.ip for host in self.etcd)
        watcher.put("/root/watch.py", (Path(__file__).parent / "on_host/watch.py").read_text())
        watcher.sh(f"systemd-run --quiet --collect --unit watch python3 /root/watch.py /root/most-down {addresses}")
        try:
            yield
        finally:
            watcher.sh("systemctl stop watch")
        assert int(watcher.read("/root/most-down")) <= len(self.etcd) // 2

    @contextlib.contextmanager
    def replaced(self, host, path, script):
        """Change a file with this script, and put the file back afterwards."""
        host.sh(f"cp -a {path} /root/unspoilt; {script}")
        try:
            yield
        finally:
            host.sh(f"cp -a /root/unspoilt {path}")
