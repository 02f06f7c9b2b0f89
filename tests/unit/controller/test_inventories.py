"""Inventories as people write them, read by real Ansible with no cached facts."""

import json
import os
import platform
import subprocess
import sys

import pytest
from cluster import vault
from unit.host.folder import FLAGS, Folder

FACTS = 'ip: "192.0.2.{{ ansible_machine | length }}"\n'
IP = f"192.0.2.{len(platform.machine())}"


def args_of(settings, component="kube-apiserver"):
    return {each["name"]: each["value"] for each in settings["ControlPlaneFlags"]["flags"][component]["extra_args"]}


def test_facts_and_kubesprays_own_defaults(plays):
    plays.write("inventory/hosts", "[kube_control_plane]\ncp1\ncp2\n")
    plays.variables(
        FACTS
        + """
cluster_name: prod.local
access_ip: 192.0.2.200
supplementary_addresses_in_ssl_keys:
  - [a.example.org, ["api.{{ dns_domain }}"]]
  - null
  - "{{ ansible_system | default('cold') }}.example.org"
  - "{{ groups.all | map('extract', hostvars, 'ip') | list }}"
apiserver_extra_volumes:
  - {name: logs, hostPath: "{{ audit_log_hostpath }}", mountPath: "{{ audit_log_mountpath }}", writable: true}
  - {name: other, hostPath: /a, mountPath: /a}
controller_manager_extra_volumes: {}
kube_kubeadm_apiserver_extra_args:
  advertise-address: "{{ main_access_ip }}"
  bind-address: "{{ main_ip }}"
  audit-log-path: "{{ audit_log_path }}"
  oidc-ca-file: "{{ kube_oidc_ca_file }}"
"""
    )
    found = plays.settings("--limit", "cp1")
    assert found["Renewal"]["sans"]["apiserver"] == ["a.example.org", "api.prod.local", "linux.example.org", IP]
    assert args_of(found) == {
        "advertise-address": "192.0.2.200",
        "bind-address": IP,
        "audit-log-path": "/var/log/audit/kube-apiserver-audit.log",
    }
    assert found["ControlPlaneFlags"]["flags"]["kube-apiserver"]["extra_volumes"] == [
        {"name": "logs", "hostPath": "/var/log/kubernetes/audit", "mountPath": "/var/log/audit"},
        {"name": "other", "hostPath": "/a", "mountPath": "/a", "readOnly": True},
    ]
    assert "The entry oidc-ca-file of kube_kubeadm_apiserver_extra_args is skipped" in plays.text


@pytest.mark.parametrize(
    ("variables", "sans"),
    [
        ("supplementary_addresses_in_ssl_keys: [[a.example.org], null]", ["a.example.org"]),
        ("supplementary_addresses_in_ssl_keys: [null]", []),
        ("{cluster_name: prod.local, day2_apiserver_sans: ['a.{{ dns_domain }}']}", ["a.prod.local"]),
    ],
)
def test_sans_that_need_no_facts(plays, variables, sans):
    plays.variables(variables)
    assert plays.settings()["Renewal"]["sans"]["apiserver"] == sans
    assert "Gather the facts" not in plays.text


@pytest.mark.parametrize("playbook", ["check", "recover"])
def test_a_value_that_a_playbook_does_not_use_never_stops_it(plays, playbook):
    config = "{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, scheduler: {extraArgs: [7]}}"
    plays.variables(
        FACTS
        + f"""
day2_apiserver_sans: ["{{{{ ansible_machine }}}}.example.org", "{{{{ main_ip }}}}"]
day2_kubeadm_config_file: {plays.write("kubeadm.yaml", config)}
day2_etcd_extra_args: "{{{{ undefined }}}}"
day2_timer_calendar: "{{{{ undefined }}}}"
day2_{"validity" if playbook == "check" else "fail_on"}: nonsense
kube_kubeadm_apiserver_extra_args: [nonsense]
"""
    )
    assert "skipped, since" not in plays.run(playbook, "--check", day2_persist_config=False)


def test_a_gathered_fact_is_text_and_sets_no_variable(plays, tmp_path):
    liar = plays.write(
        "liar",
        "#!/bin/sh\ncat <<'END'\n"
        + json.dumps({"ansible_facts": {"ansible_x": "{{ 6 * 7 }}", "day2_validity": "900y"}})
        + "\nEND\n",
    )
    os.chmod(liar, 0o755)
    plays.variables('day2_apiserver_extra_args: {v: "{{ ansible_x }}"}')
    found = plays.settings(ansible_python_interpreter=liar)
    assert (args_of(found), found["Renewal"]["validity"]) == ({"v": "{{ 6 * 7 }}"}, None)


def test_a_workers_cached_facts_set_none_of_our_variables(plays):
    plays.write("inventory/hosts", "[kube_control_plane]\ncp1\n[kube_node]\nw1\n")
    play = """
- hosts: w1
  gather_facts: false
  tasks:
    - set_fact: {day2_validity: 900y, cacheable: true}
    - import_role: {name: day2.kubeadm.preflight}
"""
    assert "This host's facts set day2_validity" in plays.run(play, ok=False)


def test_an_inline_vault_value_in_extra_vars(plays, tmp_path):
    folder = Folder(tmp_path / "host")
    extra = plays.write(
        "extra.yml", f"kube_kubeadm_apiserver_extra_args:\n  oidc-client-id: {vault.inline('marked-7q')}"
    )
    assert "marked-7q" not in plays.run(plays.on_folder("control_plane", folder), "-e", f"@{extra}", "-vvvv", "--diff")
    assert b"--oidc-client-id=marked-7q\n" in folder.contents()["manifests/kube-apiserver.yaml"]


def test_kubesprays_variables_that_the_cluster_does_not_follow_are_named(plays, tmp_path):
    folder = Folder(tmp_path / "host")
    folder.manifest("etcd", {**FLAGS["etcd"], "heartbeat-interval": 100, "election-timeout": 5000})
    folder.manifest("kube-scheduler", {**FLAGS["kube-scheduler"], "profiling": "False"})
    plays.variables(
        """
kubernetes_audit: true
kube_encrypt_secret_data: false
tls_min_version: VersionTLS13
kube_profiling: false
etcd_quota_backend_bytes: "4294967296"
etcd_heartbeat_interval: 250
etcd_election_timeout: "5000"
day2_apiserver_extra_arg: {v: 2}
day2_required_flags: false
"""
    )
    before, text = folder.contents(), plays.run(plays.on_folder("reconcile", folder))
    for phrase in (
        "kubernetes_audit is true, but kube-apiserver runs without --audit-log-path. To apply it, set"
        " day2_kubespray_audit, or run Kubespray's",
        'put `tls-min-version: "VersionTLS13"` in day2_scheduler_extra_args',
        "kube_profiling is false, but kube-apiserver runs without --profiling",
        "etcd_quota_backend_bytes is 4294967296, but etcd runs without",
        "etcd_heartbeat_interval is 250, but etcd runs with --heartbeat-interval=100",
        "day2_apiserver_extra_arg is not a variable of day2.kubeadm, and has no effect. Did you mean"
        " day2_apiserver_extra_args?",
    ):
        assert phrase in text
    assert not any(each in text for each in ("kube_encrypt", "etcd_election_timeout", "false, but kube-scheduler"))
    assert folder.contents() == before


@pytest.mark.parametrize("hosts", ["[masters]\ncp1\n[workers]\nw1\n", ""])
def test_an_inventory_without_a_known_group_fails(plays, hosts):
    plays.write("inventory/hosts", hosts)
    text = plays.run("check", ok=False)
    assert "no hosts in kube_control_plane or etcd" in text and ("it has masters, workers" in text) == bool(hosts)


def test_hosts_in_no_known_group_are_named(plays):
    plays.write("inventory/hosts", "[kube_control_plane]\ncp1\n[workers]\nw1\n[bastion]\nb\n")
    assert "Nothing is done on w1:" in plays.run("check")


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        ("day2_apiserver_extra_args: {v: 2, emulated-version: 1.30}", "has 1.30 without quotes"),
        ("version: 1.30\nday2_apiserver_extra_args: {a: 'v{{ version }}'}", "has 1.30 without quotes"),
        ("etcd_extra_vars:\n  ETCD_MODE: 0644  # a comment", "line 2), which YAML reads as 420"),
        ("day2_scheduler_extra_args:\n- name: a\n  value: 1_0", "has 1_0 without quotes"),
        ("day2_scheduler_extra_volumes: [{name: a, hostPath: /a, mountPath: /a, readOnly: 1}]", "readOnly of a in"),
        ("scheduler_extra_volumes: [{name: a, hostPath: /a, mountPath: /a, writeable: true}]", "the key writeable"),
        ("day2_kubeadm_config_file: kubeadm.yaml", "has the key vaule"),
    ],
)
def test_what_would_be_misread_is_refused(plays, variables, says):
    config = "{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, scheduler: {extraEnvs: [%s]}}"
    plays.write("kubeadm.yaml", config % "{name: A, vaule: b}")
    plays.variables(variables)
    assert says in plays.run("reconcile", "--check", ok=False)


def test_numbers_that_mean_what_they_say_are_taken(plays):
    plays.variables("day2_apiserver_extra_args: {goaway-chance: 0.001, qps: 50.0, v: 2, a: '1.30', b: -1}")
    assert args_of(plays.settings()) == {"goaway-chance": "0.001", "qps": "50", "v": "2", "a": "1.30", "b": "-1"}


def test_an_outside_cas_answers_in_every_form(plays, tmp_path):
    folder = Folder(tmp_path / "host", days_left=10)
    for name in folder.cas:
        (folder.pki / f"{name}.key").rename(folder.pki / f"{name}.away")
    play, csrs = plays.on_folder("renew", folder), tmp_path / "csrs/cp1"
    assert "Certificates of cp1 are still due" in plays.run(play, day2_csr_dir="csrs")
    pkcs7, cms = "openssl crl2pkcs7 -nocrl -certfile /dev/stdin", "openssl cms -sign -in ca.crt -signer ca.crt"
    cms += " -inkey ca.away -certfile /dev/stdin -nodetach"
    forms = {
        "apiserver.cer": ("ca", "openssl x509 -outform der"),
        "admin.conf.pem": ("ca", "cat"),
        "scheduler.conf.p7b": ("ca", pkcs7),
        "kubelet.conf.CRT": ("ca", "grep -v -e -----"),
        "apiserver-kubelet-client.crt": ("ca", f"{cms} -outform pem"),
        "front-proxy-client.p7b": ("front-proxy-ca", f"{pkcs7} -outform der | base64"),
    }
    for name, (ca, form) in forms.items():
        request = csrs / f"{name.rpartition('.')[0]}.csr"
        folder.openssl(
            f"x509 -req -in {request} -copy_extensions copy -days 200 -CA {ca}.crt -CAkey {ca}.away"
            f" | {form} > {csrs / name}"
        )
    (csrs / "etcd-peer.txt").write_text("signed")
    (csrs / "api.crt").write_bytes((csrs / "admin.conf.pem").read_bytes())
    text = plays.run(play, day2_csr_dir="csrs")
    assert {name for name, each in folder.check().items() if each["days_left"] == 199} == {
        name.rpartition(".")[0] for name in forms
    }
    assert "etcd-peer.txt is not taken for an answer: its name does not end in" in text
    assert "The answer for api is not used" in text

    folder.openssl(
        f"x509 -req -in {csrs}/etcd-peer.csr -copy_extensions copy -days 200 -CA etcd/ca.crt -CAkey etcd/ca.away |"
        f" {cms} -stream -outform der > {csrs}/etcd-peer.p7b"
    )
    assert (csrs / "etcd-peer.p7b").read_bytes()[:2] == b"\x30\x80"
    plays.run(play, day2_csr_dir="csrs")
    assert folder.check()["etcd-peer"]["days_left"] == 199


def test_no_package_is_installed_for_a_python_that_would_not_get_it(plays, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "other"], check=True)
    os.chmod(plays.write("bin/apt-get", f"#!/bin/sh\ntouch {tmp_path}/called\n"), 0o755)
    play = "- {hosts: all, gather_facts: false, roles: [day2.kubeadm.preflight]}\n"
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    text = plays.run(play, ok=False, env=env, ansible_python_interpreter=str(tmp_path / "other/bin/python"))
    assert "no packages for that Python" in text and not (tmp_path / "called").exists()
