"""Marked secrets, through real Ansible at -vvvv with --diff. The scenario `inventory` adds ssh and a cluster."""

import json
import re

import pytest
import yaml
from cluster import vault
from unit.host.folder import FLAGS, Folder

LOUD = ("-vvvv", "--diff")
MARK = "7q4z"


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "host")


def unseen(text):
    assert not re.findall(f".{{0,200}}{MARK}.{{0,50}}", text)
    return text


def command(folder, name="kube-apiserver"):
    return yaml.safe_load((folder.root / f"manifests/{name}.yaml").read_text())["spec"]["containers"][0]


def test_a_secret_is_applied_replaced_and_undone_unseen(plays, folder):
    awkward = f"""it's "{MARK}" \\ é,x"""
    folder.manifest("kube-apiserver", {**FLAGS["kube-apiserver"], "oidc-client-id": f"before{MARK}"})
    plays.write("inventory/group_vars/all/vault.yml", vault.encrypted(json.dumps({"pin": f"pin{MARK}"}) + "# YAML"))
    config = "{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, scheduler: {extraEnvs: [%s]}}"
    plays.variables(
        f"""
kube_network_plugin: calico
day2_kubeadm_config_file: {plays.write("kubeadm.yaml", config % f"{{name: A, value: env{MARK}}}")}
day2_apiserver_sans: ["{{{{ pin }}}}.example.org"]
day2_apiserver_extra_args:
  v: 2
kube_kubeadm_apiserver_extra_args:
  oidc-issuer-url: "https://example.org/{{{{ pin }}}}"
  oidc-groups-prefix: {vault.inline(awkward.replace(chr(92), ""))}
  oidc-client-id: {vault.inline(f"marked{MARK}")}
"""
    )
    unseen(plays.run(plays.on_folder("check", folder), *LOUD, day2_report_dir="report"))
    text = unseen(plays.run(plays.on_folder("reconcile", folder), *LOUD))
    assert {"+v=2", "+oidc-client-id=********"} <= set(re.findall(r"\+[a-z-]+=\S*", text))
    assert {f"--oidc-client-id=marked{MARK}", f"--oidc-issuer-url=https://example.org/pin{MARK}"} <= set(
        command(folder)["command"]
    )
    assert command(folder, "kube-scheduler")["env"] == [{"name": "A", "value": f"env{MARK}"}]

    lines = re.search(r"unless its inventory has:\n((?:[a-z_]+:.*\n(?:[ #-].*\n|\n)*)+)", plays.raw)[1]
    assert "oidc-client-id: !vault |" in lines and "https://example.org/{{ pin }}" in lines
    unseen(plays.run(plays.on_folder("check", folder), *LOUD, day2_report_dir="report"))
    assert not [path for path in plays.folder.glob("report/*") if MARK in path.read_text()]

    plays.variables("")
    text = unseen(plays.run(plays.on_folder("rollback", folder), *LOUD))
    assert "Undoing run 2" in text
    assert f"--oidc-client-id=before{MARK}" in command(folder)["command"]
    assert "it was already undone" in plays.run(plays.on_folder("rollback", folder))


def test_the_modules_alone_hide_them_too(plays, folder):
    places = f"manifest_dir: {folder.root}/manifests, state_dir: {folder.state}"
    play = f"""
- hosts: all
  gather_facts: false
  vars:
    hidden: {vault.inline(f"marked{MARK}")}
  tasks:
    - day2.kubeadm.static_pod_reconcile:
        <<: {{{places}}}
        component: kube-scheduler
        extra_args:
          kube-api-content-type: "a{{{{ hidden }}}}"
          master: "https://me:{{{{ 'pw7q' + '4z' }}}}@example.org"
        extra_envs: [{{name: A, value: "{{{{ 'env7q' + '4z' }}}}"}}]
      register: done
    - debug: {{var: done}}
    - day2.kubeadm.static_pod_reconcile:
        <<: {{{places}}}
        component: kube-scheduler
        extra_args: {{config: "/etc/{{{{ hidden }}}}/config.yaml"}}
"""
    text = unseen(plays.run(play, *LOUD, ok=False))
    assert "which the pod cannot see" in text
    assert f"--kube-api-content-type=amarked{MARK}" in command(folder, "kube-scheduler")["command"]


def test_a_san_is_hidden_in_the_turn_too_whose_options_lack_it(plays, folder):
    plays.variables(f"day2_apiserver_sans:\n  - {vault.inline(f'marked{MARK}.example.org')}")
    assert "lacks SANs: ********" in unseen(plays.run(plays.on_folder("renew", folder), *LOUD))
    shown = folder.openssl(f"x509 -text -in {folder.root}/pki/apiserver.crt")
    assert f"DNS:marked{MARK}.example.org" in shown


def test_a_refused_value_is_not_quoted(plays):
    plays.variables(f"day2_apiserver_sans:\n  - {vault.inline(f'not a name {MARK}')}")
    text = unseen(plays.run("check", *LOUD, ok=False))
    assert "cannot be a SAN" in text


def test_a_kubelets_settings_are_hidden(plays, folder):
    plays.variables(f"kube_network_plugin: calico\nday2_kubelet_config:\n  providerID: {vault.inline(f'marked{MARK}')}")
    assert "providerID: ********" in unseen(plays.run(plays.on_folder("kubelet", folder), *LOUD))


def test_none_rests_in_clear_on_the_controllers_disk(plays, folder):
    plays.variables(f"day2_scheduler_extra_args:\n  kube-api-content-type: {vault.inline(f'marked{MARK}')}")
    scratch = plays.folder / "scratch"
    search = [{"shell": f"ls {scratch}/*/day2-key && ! grep -r {MARK[:2]}''{MARK[2:]} {scratch}/*/day2-*"}]
    plays.run(plays.on_folder("control_plane", folder, post_tasks=search), env={"ANSIBLE_LOCAL_TEMP": str(scratch)})
    assert f"--kube-api-content-type=marked{MARK}" in command(folder, "kube-scheduler")["command"]
