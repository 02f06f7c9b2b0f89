"""A backup or a drill passes only if the restore would work."""

import json

from cluster import encryption

PROVIDERS = {"secrets": "secretbox", "configmaps": "aescbc", "serviceaccounts": "aesgcm"}
KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"


def file_with_new_keys():
    rules = [
        {
            "resources": [resource],
            "providers": [{kind: {"keys": [{"name": "key", "secret": encryption.new_secret()}]}}, {"identity": {}}],
        }
        for resource, kind in PROVIDERS.items()
    ]
    return json.dumps({**json.loads(encryption.config()), "resources": rules})


def test_a_file_that_lacks_a_key_fails_the_backup_and_the_drill(cluster, safe):
    right, wrong = file_with_new_keys(), file_with_new_keys()
    encryption.restart_with(cluster, right)
    for kind in ("secret generic", "configmap", "serviceaccount"):
        cluster.first.kubectl(f"create {kind} encrypted")
    cluster.play("backup", **safe.backup).succeeds()
    whole = safe.newest
    cluster.each(lambda host: host.put(encryption.FILE, wrong), cluster.control_plane)
    try:
        run = cluster.play("backup", day2_backup_keep=1, **safe.backup)
        run.fails("The backup has failed", *(f"the key {kind}:v1:key" for kind in PROVIDERS.values()))
        assert whole.exists() and safe.newest != whole
        cluster.play("restore", "--check", **safe.restore()).fails("the archive lacks the key", "stopped nothing")
    finally:
        cluster.each(lambda host: host.put(encryption.FILE, right), cluster.control_plane)
    cluster.play("backup", day2_backup_keep=1, **safe.backup).succeeds()
    assert list(safe.folder.iterdir()) == [safe.newest]


def test_an_archive_from_a_newer_release_is_refused(cluster, safe, tmp_path):
    opened = safe.unpack(tmp_path / "opened")
    index = json.loads((opened / "index.json").read_text())
    index["versions"][cluster.first.name]["kube-apiserver"] = "kube-apiserver:v1.99.0"
    (opened / "index.json").write_text(json.dumps(index))
    run = cluster.play("restore", "--check", **safe.restore(safe.pack(opened, tmp_path / "newer")))
    run.fails("its data is from kube-apiserver 1.99", "Nothing was stopped")


def test_no_trial_restore_takes_a_disk_below_the_eviction_threshold(cluster, safe):
    """The kubelet is not restarted, so it evicts nothing meanwhile."""
    edit = f"sed -i 's/nodefs.available: .*/nodefs.available: 99.9%/' {KUBELET_CONFIG}"
    with cluster.replaced(cluster.etcd[-1], KUBELET_CONFIG, edit):
        run = cluster.play("restore", day2_restore_confirm=True, **safe.restore())
        run.fails("evicts pods below", "nodefs.available<99.9%", "stopped nothing")
    run.says(f"{cluster.etcd[0]}: the archive restores")
    assert {host.sh("ls /var/lib/etcd") for host in cluster.etcd} == {"member"}
    cluster.assert_healthy()
