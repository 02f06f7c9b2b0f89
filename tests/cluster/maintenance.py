"""What the tests of maintain share: task files, boot ids, cordons and budgets."""

import contextlib
import json

from lab.settings import BALANCER_PORT

from .hosts import eventually

ALWAYS = {"day2_reboot": "always"}


def task_file(folder, script):
    """Write a task file that runs this shell script, and return the variable that names it."""
    path = folder / "tasks.yml"
    path.write_text(json.dumps([{"name": "The operator's work", "ansible.builtin.shell": script}]))
    return {"day2_maintenance_tasks": str(path)}


def boots(cluster):
    return cluster.each(lambda host: host.sh("cat /proc/sys/kernel/random/boot_id"))


@contextlib.contextmanager
def rebooting(cluster):
    """Yields a set that gets the hosts with a new boot id."""
    before, found = boots(cluster), set()
    yield found
    found.update(name for name, boot_id in boots(cluster).items() if boot_id != before[name])


def cordoned(asker):
    return asker.kubectl("get nodes --field-selector spec.unschedulable=true -o jsonpath={..metadata.name}").split()


def away(member):
    """Return the host that etcd's key names, or None."""
    value = member.sh(member.etcdctl("get /day2/away --print-value-only"))
    return json.loads(value)["host"] if value else None


def assert_at_rest(cluster):
    cluster.assert_healthy()
    assert cordoned(cluster.first) == [] and away(cluster.etcd[0]) is None
    cluster.play("check", day2_fail_on=["unhealthy"]).succeeds()


@contextlib.contextmanager
def budget(cluster, rule):
    cluster.first.kubectl(f"create pdb workload --selector app=workload {rule}")
    try:
        eventually(lambda: cluster.first.kubectl("get pdb workload -o jsonpath={.status.expectedPods}") == "2", "it")
        yield
    finally:
        cluster.first.kubectl("delete pdb workload")


@contextlib.contextmanager
def watching_workload(cluster):
    """Yields a list that gets the workload's available pods, as the spare host sees them five times a second."""
    client, found = cluster.spares[0], []
    client.put("/root/header", f"Authorization: Bearer {cluster.first.kubectl('create token workload --duration 2h')}")
    url = f"https://127.0.0.1:{BALANCER_PORT}/apis/apps/v1/namespaces/default/deployments/workload"
    client.put(
        "/root/watch.sh", f"while sleep 0.2; do curl -ksf -H @/root/header '{url}?pretty=false'; done > /root/seen"
    )
    client.sh("systemd-run -qG -u watch-workload sh /root/watch.sh")
    try:
        yield found
    finally:
        client.sh("systemctl stop watch-workload")
    lines = client.read("/root/seen").splitlines()[:-1]
    found += [json.loads(line)["status"].get("availableReplicas", 0) for line in lines]
