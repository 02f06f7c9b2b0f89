"""What clients and workloads notice, on a layout that has balancers."""

import contextlib
import json
from pathlib import Path

from lab.production import KUBESPRAY_HAPROXY, KUBESPRAY_NGINX
from lab.settings import BALANCER_PORT, VIP

from .hosts import PKI, eventually


def routes(cluster):
    """Return each route to the API, by name. The haproxy is the last host's, which does not hold the VIP."""
    return {
        "haproxy": f"{cluster.control_plane[-1].ip}:{BALANCER_PORT}",
        "vip": f"{VIP}:{BALANCER_PORT}",
        "kubespray-nginx": f"127.0.0.1:{KUBESPRAY_NGINX}",
        "kubespray-haproxy": f"127.0.0.1:{KUBESPRAY_HAPROXY}",
        "service": "10.96.0.1:443",
    }


@contextlib.contextmanager
def flowing(cluster, through=None, client=None):
    """Yields a dictionary that gets each route's tally. on_host/traffic.py says what is sent."""
    client, found = client or cluster.workers[0], {}
    client.put("/root/traffic/token", cluster.first.kubectl("create token workload --duration 2h"))
    client.put("/root/traffic/ca.crt", cluster.first.read(f"{PKI}/ca.crt"))
    client.put("/root/traffic/traffic.py", (Path(__file__).parent / "on_host/traffic.py").read_text())
    words = " ".join(f"{name}={address}" for name, address in (through or routes(cluster)).items())
    client.sh(f"cd /root/traffic; rm -f out started; systemd-run -qGd -u traffic python3 traffic.py {words}")
    try:
        eventually(lambda: client.works("test -e /root/traffic/started"), "the traffic to start", 60)
        yield found
    finally:
        client.sh("systemctl stop traffic")
    found.update(json.loads(client.read("/root/traffic/out")))


def failures(found):
    return {name: tally["failed"] for name, tally in found.items() if tally["failed"]}


def unexplained(found):
    """etcd drops a write that meets the few milliseconds in which its leadership moves."""
    return [each for tally in found.values() for each in tally["failed"] if "previous leader failure" not in each]


def workload(cluster):
    """Return lines that change if a pod restarts or is replaced, or a node leaves Ready even briefly."""
    pods = "{range .items[*]}{.metadata.uid} {.status.containerStatuses[0].restartCount}{'\\n'}{end}"
    ready = ".status.conditions[?(@.type=='Ready')]"
    nodes = f"{{range .items[*]}}{{.metadata.name}} {{{ready}.status}} {{{ready}.lastTransitionTime}}{{'\\n'}}{{end}}"
    return [
        *cluster.first.kubectl(f'get pods -A -l app -o jsonpath="{pods}"').splitlines(),
        *cluster.first.kubectl(f'get nodes -o jsonpath="{nodes}"').splitlines(),
    ]


@contextlib.contextmanager
def workload_undisturbed(cluster):
    before = workload(cluster)
    assert sum(" True " in line for line in before) == len(cluster.nodes), before
    yield
    after = workload(cluster)
    assert after == before, set(after) ^ set(before)
