"""etcd's members, handled with etcdctl and systemd."""

import json

from .hosts import MANIFESTS, eventually

CLUSTERS = {"etcd": 2379, "etcd-events": 2383}


def is_stacked(host):
    return host.works(f"test -e {MANIFESTS}/etcd.yaml")


def clusters(host):
    """Return the client port of each etcd cluster on this host, by name."""
    return {"etcd": 2379} if is_stacked(host) else CLUSTERS


def status(host, port=2379):
    return json.loads(host.sh(host.etcdctl("endpoint status -w json", port)))[0]["Status"]


def ids(host, port=2379):
    listed = json.loads(host.sh(host.etcdctl("member list -w json", port)))["members"]
    assert not any(each.get("isLearner") for each in listed)
    return {each["peerURLs"][0]: each["ID"] for each in listed}


def hashes(cluster, port=2379):
    revision = min(status(host, port)["header"]["revision"] for host in cluster.etcd)
    words = f"endpoint hashkv --rev {revision} -w json"
    return [json.loads(host.sh(host.etcdctl(words, port)))[0]["HashKV"]["hash"] for host in cluster.etcd]


def stop(host):
    units = "kubelet" if is_stacked(host) else " ".join(CLUSTERS)
    host.sh(f"systemctl stop {units}; pkill -9 -x etcd || true; while pgrep -x etcd; do sleep 0.1; done")


def start(host):
    host.sh(f"systemctl start --no-block {'kubelet' if is_stacked(host) else ' '.join(CLUSTERS)}")


def wipe(host):
    stop(host)
    host.sh("rm -rf /var/lib/etcd/* /var/lib/etcd-events")


def write(host, mebibytes, keys=1):
    """Write so many mebibytes to etcd, or fewer if etcd refuses."""
    put = host.etcdctl(f"put /junk/$((n % {keys}))")
    host.sh(f"for n in $(seq {mebibytes}); do head -c 750K /dev/urandom | base64 -w0 | {put} >/dev/null || break; done")


def set_quota(cluster, size):
    """Set the quota of all members at once, which is quicker than a roll."""

    def edit(host):
        if is_stacked(host):
            host.sh(
                f"sed -i '/quota-backend/d; /^    - etcd$/a\\    - --quota-backend-bytes={size}' {MANIFESTS}/etcd.yaml"
            )
        else:
            host.sh(f"sed -i '/QUOTA/d; 1a ETCD_QUOTA_BACKEND_BYTES={size}' /etc/etcd.env; systemctl restart etcd")
        running = "/proc/$(pgrep -ox etcd)/cmdline /proc/$(pgrep -nx etcd)/environ"
        eventually(lambda: host.works(f"grep -qi 'quota.backend.bytes={size}' {running}"), "the new quota")

    cluster.each(edit, cluster.etcd)
    cluster.wait_until_healthy()
