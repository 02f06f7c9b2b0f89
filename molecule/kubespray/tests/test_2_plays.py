"""The roles in somebody else's play."""

import pytest

pytestmark = pytest.mark.slow

PLAY = """
- hosts: etcd:kube_node
  become: true
  gather_facts: false
  handlers:
    - name: Restart etcd
      debug: {{msg: the caller's own handler ran}}
  pre_tasks:
    - {{debug: {{msg: before}}, changed_when: true}}
  {}
"""
IMPORT = (
    "tasks: [{debug: {msg: x}, changed_when: true, notify: Restart etcd}, {import_role: {name: day2.kubeadm.etcd}}]"
)
INCLUDE = IMPORT.replace("import_role", "include_role")


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        pytest.param(f"strategy: free\n  {INCLUDE}", "all", id="include_role-free"),
        pytest.param(f"serial: 1\n  {IMPORT}", "e2,e3", id="import_role-serial-limit"),
        pytest.param(f"serial: 2\n  {INCLUDE}", "all", id="include_role-serial"),
        pytest.param(f"strategy: free\n  {IMPORT}", "e1,e3,w1", id="import_role-free-limit"),
        pytest.param("serial: 2\n  roles: [day2.kubeadm.etcd]", "all", id="roles-serial"),
        pytest.param("strategy: free\n  roles: [day2.kubeadm.etcd]", "e2,e3", id="roles-free-limit"),
    ],
)
def test_each_member_in_the_play_restarts_once(cluster, body, limit):
    members = [host for host in cluster.etcd if limit == "all" or host.name in limit]
    with cluster.counting_starts() as started:
        run = cluster.play(PLAY.format(body), "--limit", limit, day2_force_renew=True).succeeds()
    assert started == {host.name: {"etcd": 1, "etcd-events": 1} for host in members}
    assert ("the caller's own handler ran" in run.text) == ("notify" in body)
    for host in members:
        assert host.served(2379) == cluster.etcd[0].x509(f"/etc/ssl/etcd/ssl/member-{host.name}.pem", "-serial")


def test_deferred_roles_and_the_callers_own_change_share_one_roll(cluster):
    body = """vars: {day2_defer_restart: true}
  tasks:
    - import_role: {name: day2.kubeadm.renew}
      vars: {day2_force_renew: true, day2_cert_names: [etcd-server]}
    - include_role: {name: day2.kubeadm.etcd}
      vars: {day2_etcd_extra_args: {max-wals: 6}}
    - lineinfile: {path: /etc/etcd.env, line: ETCD_MAX_SNAPSHOTS=6}
      notify: day2 restart
      when: "'etcd' in group_names"
    - assert: {that: "day2_restarted == []"}
  post_tasks:
    - assert: {that: "day2_restarted == ['etcd', 'etcd-events'] and day2_renewed == ['member-' ~ inventory_hostname]"}
      when: "'etcd' in group_names"
"""
    with cluster.counting_starts() as started:
        cluster.play(PLAY.format(body)).succeeds()
    assert started == {host.name: {"etcd": 1, "etcd-events": 1} for host in cluster.etcd}
    for host in cluster.etcd:
        assert {"ETCD_MAX_WALS=6", "ETCD_MAX_SNAPSHOTS=6"} <= set(host.environment("etcd"))


def test_legacy_group_names_get_the_clusters_variables(cluster, tmp_path):
    hosts = (cluster.inventory / "hosts.yml").read_text()
    (tmp_path / "hosts.yml").write_text(
        hosts.replace("kube_control_plane:", "kube-master:").replace("kube_node:", "kube-node:")
    )
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/k8s_cluster.yml").write_text("supplementary_addresses_in_ssl_keys: [legacy.example.org]\n")
    found = cluster.with_inventory(tmp_path).report()
    assert set(found) == {host.name for host in cluster.hosts}
    assert "lacks SANs: legacy.example.org" in [each["reason"] for each in found["cp2"]["certificates"]]
