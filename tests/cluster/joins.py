"""What the tests of join and remove share."""

import json

import yaml

from lab import lifecycle, releases

from .hosts import eventually

# The lab's hosts are containers, and its registry does not exist.
IN_THE_LAB = {"day2_ignore_preflight_errors": ["all"]}
SECRETS = "/etc/kubernetes /etc/ssl/etcd /var/lib/day2 /var/lib/kubelet /var/lib/etcd* /home/*/.kube"


def destroy(cluster, host):
    """Destroy a host, and wait until the cluster has noticed."""
    lifecycle.destroy(host.name)
    peer = next(each for each in cluster.control_plane if each is not host)
    ready = f"get node {host} -o jsonpath='{{.status.conditions[?(@.type==\"Ready\")].status}}'"
    eventually(
        lambda: peer.attempt(f"kubectl --kubeconfig /etc/kubernetes/admin.conf {ready}").stdout == "Unknown", host
    )


def without_programs(host):
    """Take Kubernetes' programs and the kubelet's unit off a blank host. Return the variables that provide them."""
    host.sh("rm /usr/local/bin/kube{adm,let,ctl} /etc/systemd/system/kubelet.service; systemctl daemon-reload")
    return {"day2_binaries_dir": str(releases.kubernetes("1.34.3"))}


def voters(host, port=2379):
    listed = json.loads(host.sh(host.etcdctl("member list -w json", port)))["members"]
    return sorted(each.get("name", "") + " (learner)" * each.get("isLearner", False) for each in listed)


def nodes(host):
    return sorted(host.kubectl("get nodes -o jsonpath={..metadata.name}").split())


def tokens(host):
    return host.kubectl(
        "-n kube-system get secrets --field-selector type=bootstrap.kubernetes.io/token -o name"
    ).split()


def assert_wiped(host):
    assert host.attempt(f"grep -rlE --exclude=*.log 'PRIVATE KEY|client-key-data|secretbox' {SECRETS}").stdout == ""
    assert not host.pids() and not host.works("ls -d /var/lib/etcd*/member")
    assert not host.works("systemctl is-enabled kubelet") and not host.works("systemctl is-enabled day2-renew.timer")


def inventory_with(cluster, folder, control_plane):
    """Return the cluster under an inventory that has these control-plane hosts."""

    def group(hosts):
        return {"hosts": {each.name: dict.fromkeys(("ansible_host", "ip"), each.ip) for each in hosts}}

    inventory = yaml.safe_load((cluster.inventory / "hosts.yml").read_text())
    inventory["all"]["children"] = {"kube_control_plane": group(control_plane), "kube_node": group(cluster.workers)}
    (folder / "hosts.yml").write_text(yaml.safe_dump(inventory, sort_keys=False))
    other = cluster.with_inventory(folder)
    other.control_plane = other.etcd = list(control_plane)
    other.nodes = other.hosts = [*control_plane, *cluster.workers]
    other.first = control_plane[0]
    return other
