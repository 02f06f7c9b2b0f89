"""An inventory with facts, Kubespray's own defaults, nested lists and vault, and no cached facts."""

import json
import re

import pytest
import yaml
from cluster import vault
from cluster.flags import NO_TRIAL
from cluster.hosts import DISCOVERY, PKI

SSL = "/etc/ssl/etcd/ssl"
SECRETS = {name: f"marked{name}7q4z" for name in ("inline", "file", "extra", "etcd", "env", "token", "san", "second")}
LOUD = ("-vvvv", "--diff")
ALL = """\
ip: "{{ ansible_default_ipv4.address }}"
cluster_name: prod.local
etcd_deployment_type: host
etcd_events_cluster_enabled: true
force_etcd_cert_refresh: false
etcd_cert_alt_names: [etcd, "etcd.kube-system.svc.{{ dns_domain }}"]
etcd_extra_vars:
  ETCD_SNAPSHOT_COUNT: "{{ 1000 * ansible_processor_nproc + 7 }}"
  ETCD_CORS: "https://{{ vault_origin }}.example.org:443"
"""
CLUSTER = """\
remove_anonymous_access: true
supplementary_addresses_in_ssl_keys:
  - ["api.{{ dns_domain }}", null]
  - "{{ groups.kube_control_plane | map('extract', hostvars, 'ip') | list }}"
  - "{{ vault_san }}.example.org"
apiserver_extra_volumes:
  - {name: logs, hostPath: "{{ audit_log_hostpath }}", mountPath: "{{ audit_log_mountpath }}", writable: true}
kube_kubeadm_apiserver_extra_args:
  audit-log-maxage: "{{ audit_log_maxage }}"
  external-hostname: "{{ main_access_ip }}"
  service-account-jwks-uri: "https://example.org/{{ vault_path }}/{{ from_extra_vars }}"
  requestheader-extra-headers-prefix: %s
"""
CONFIG = """\
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
scheduler:
  extraEnvs: [{name: PROXY_PASSWORD, value: %(env)s}]
"""


@pytest.fixture(scope="module")
def theirs(cluster, tmp_path_factory):
    """Plays on that inventory, and fails if the output or a report holds a secret or a line of a private key."""
    folder = tmp_path_factory.mktemp("theirs")
    inventory = folder / "inventory"
    (inventory / "group_vars/all").mkdir(parents=True)
    (inventory / "hosts.yml").write_text(re.sub(r" +ip: .*\n", "", (cluster.inventory / "hosts.yml").read_text()))
    (inventory / "group_vars/all/all.yml").write_text(ALL)
    hidden = {"vault_path": SECRETS["file"], "vault_origin": SECRETS["etcd"], "vault_san": SECRETS["san"]}
    (inventory / "group_vars/all/vault.yml").write_text(vault.encrypted(yaml.safe_dump(hidden)))
    (inventory / "group_vars/k8s_cluster.yml").write_text(CLUSTER % vault.inline(SECRETS["inline"]))
    (folder / "kubeadm.yaml").write_text(CONFIG % SECRETS)
    (folder / "extra.yml").write_text(
        f"from_extra_vars: {vault.inline(SECRETS['extra'])}day2_discovery_token: {SECRETS['token']}"
    )
    common = {
        "day2_kubeadm_config_file": str(folder / "kubeadm.yaml"),
        "day2_report_dir": str(folder / "report"),
    }

    def keys():
        script = f"sed -sn 3p {PKI}/*.key {SSL}/*-key.pem /var/lib/day2/rotation/*.key 2>/dev/null || true"
        return {line for lines in cluster.each(lambda host: host.sh(script).split()).values() for line in lines}

    def play(playbook, *arguments, **variables):
        secrets, options = {*SECRETS.values(), *keys()}, (vault.password_option(folder), "-e", f"@{folder}/extra.yml")
        run = cluster.with_inventory(inventory).play(playbook, *options, *arguments, **common, **variables).wait()
        written = run.raw + "".join(path.read_text() for path in folder.glob("report/*"))
        for secret in secrets | keys():
            assert secret not in written, f"{playbook} shows: {written[written.index(secret) - 600 :][:700]}"
        return run

    play.folder = folder
    return play


def test_check_and_recover_work_without_cached_facts(cluster, theirs):
    theirs("check", *LOUD).succeeds()
    report = json.loads((theirs.folder / "report/report.json").read_text())["hosts"]
    reasons = {each["name"]: each["reason"] for each in report["cp1"]["certificates"]}
    assert reasons["apiserver"].startswith(f"lacks SANs: api.prod.local, {cluster.control_plane[1].ip}, ")
    theirs("recover", "--check", *LOUD).succeeds()


def test_reconcile_renews_and_applies_with_one_restart_each(cluster, theirs, figure):
    cluster.age(10)
    cluster.forget_back_off()
    theirs("reconcile", "--check", *LOUD).succeeds().says("+service-account-jwks-uri=********")
    with cluster.counting_starts() as started, cluster.keeping_quorum(), cluster.probing() as gaps:
        run = theirs("reconcile", *LOUD, day2_apiserver_extra_args={"v": 1}).succeeds()
    figure(f"reconcile took {run.seconds:.0f}s at -vvvv; gaps: {gaps}; started: {started}")
    run.says("Kubespray will undo the change to kube-apiserver", "!vault |", "{{ vault_path }}")

    pods = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
    assert started == {
        **{host.name: {"etcd": 1, "etcd-events": 1} for host in cluster.etcd},
        **{host.name: dict.fromkeys((*pods, "kubelet"), 1) for host in cluster.control_plane},
    }
    for host in cluster.etcd:
        count = 1000 * int(host.sh("nproc")) + 7
        wanted = {f"ETCD_SNAPSHOT_COUNT={count}", f"ETCD_CORS=https://{SECRETS['etcd']}.example.org:443"}
        assert wanted <= set(host.environment("etcd"))
        assert host.lasts(f"{SSL}/member-{host.name}.pem", 360)
        assert "etcd.kube-system.svc.prod.local" in host.served(2379, "-ext subjectAltName")
    for host in cluster.control_plane:
        assert {
            "--audit-log-maxage=30",
            f"--external-hostname={host.ip}",
            f"--service-account-jwks-uri=https://example.org/{SECRETS['file']}/{SECRETS['extra']}",
            f"--requestheader-extra-headers-prefix={SECRETS['inline']}",
        } <= set(host.command_line("kube-apiserver"))
        assert SECRETS["env"] in host.sh("cat /proc/$(pgrep -of '^kube-scheduler ')/environ")
        assert host.works("grep ' /var/log/audit rw' /proc/$(pgrep -of '^kube-apiserver ')/mountinfo")
        sans = host.served(6443, "-ext subjectAltName")
        assert all(name in sans for name in ("api.prod.local", SECRETS["san"], *(h.ip for h in cluster.control_plane)))
        assert "none" not in sans.lower() and host.lasts(f"{PKI}/apiserver.crt", 360)
    assert SECRETS["token"] in cluster.workers[0].read(DISCOVERY)
    config = cluster.first.kubectl("-n kube-system get configmap kubeadm-config -o yaml")
    assert all(SECRETS[name] in config for name in ("inline", "file", "env", "san"))

    with cluster.unchanged(state=True):
        assert theirs("reconcile", *LOUD, day2_apiserver_extra_args={"v": 1}).succeeds().changed == {}


def test_no_module_sent_a_secret_to_the_hosts_log(cluster):
    for host in cluster.hosts:
        log = host.sh("journalctl -o verbose | grep -i -e MODULE= -e 'Invoked with' || true")
        assert not [secret for secret in SECRETS.values() if secret in log]


def test_a_rollback_hides_what_is_no_longer_in_the_inventory(cluster, theirs):
    """Before any later run changes kubeadm-config, which would then stay as it is."""
    first = cluster.first.sh("ls /var/lib/day2/backups | head -1")
    theirs("rollback", "--check", *LOUD, day2_rollback_run=first).succeeds().says("--- before: kubeadm-config")
    run = cluster.play("rollback", "--check", *LOUD, day2_rollback_run=first).succeeds()
    run.says("-service-account-jwks-uri=********", "-cors=********")
    # Hosts remember secret flags. A SAN is known for a secret only while its vault is at hand.
    assert not [name for name, secret in SECRETS.items() if secret in run.raw and name != "san"]


def test_a_failure_that_quotes_a_log_shows_no_secret(theirs):
    (theirs.folder / "fatal.yml").write_text(
        f"day2_etcd_extra_args:\n  auto-compaction-retention: {vault.inline(SECRETS['second'])}"
    )
    fatal = (*LOUD, "-e", f"@{theirs.folder}/fatal.yml")
    theirs("etcd", *fatal).fails("Its trial start ended with", "********")
    theirs("etcd", *fatal, **NO_TRIAL).fails("Its log ends", "********", "rolled back")


@pytest.mark.parametrize(
    ("playbook", "variables"),
    [
        ("check", {}),
        ("renew", {"day2_force_renew": True, "day2_rotate_keys": True, "day2_cert_names": ["node-w1", "admin.conf"]}),
        ("recover", {}),
        ("discovery", {}),
        ("control_plane", {"day2_apiserver_extra_args": {"v": 1}, "day2_scheduler_extra_args": {"v": 1}}),
        ("timer", {"day2_timer_calendar": "2099-01-01"}),
        ("timer", {"day2_timer_state": "absent"}),
        ("rotate_ca", {"day2_ca": "front-proxy", "day2_ca_stage": "trust"}),
    ],
)
def test_no_playbook_shows_a_secret(cluster, theirs, playbook, variables):
    cluster.forget_back_off()
    theirs(playbook, *LOUD, **variables).succeeds()
