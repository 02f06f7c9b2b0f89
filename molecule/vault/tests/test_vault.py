"""Vault holds all three CAs, and one renew has it sign every leaf."""

import json
import os
import secrets
import socket
import subprocess

import pytest
from cluster.hosts import MANIFESTS, PKI, eventually

from lab.rootfs import cached, conda

CAS = {"kubernetes": "ca", "front-proxy": "front-proxy-ca", "etcd": "etcd/ca"}
PAIRS = ("apiserver", "apiserver-kubelet-client", "apiserver-etcd-client", "front-proxy-client")
LEAVES = [
    *(f"{PKI}/{name}.crt" for name in (*PAIRS, "etcd/server", "etcd/peer", "etcd/healthcheck-client")),
    *(f"/etc/kubernetes/{name}.conf" for name in ("admin", "controller-manager", "scheduler")),
]


class Vault:
    def __init__(self):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.listens = f"127.0.0.1:{free.getsockname()[1]}"
        self.program, self.token = (
            cached("vault", lambda folder: conda(folder, "vault")) / "bin/vault",
            secrets.token_hex(),
        )
        self.environment = {**os.environ, "VAULT_ADDR": f"http://{self.listens}", "VAULT_TOKEN": self.token}
        self.variables = {
            "day2_sign_tasks": "vault",
            "day2_vault_addr": f"http://{self.listens}",
            "day2_vault_token": self.token,
            "day2_vault_mounts": list(CAS),
        }

    def __call__(self, words, stdin=""):
        done = subprocess.run(
            [self.program, *words.split()],
            input=stdin,
            env=self.environment,
            text=True,
            capture_output=True,
            check=False,
        )
        assert done.returncode == 0 or words == "status", done.stderr
        return done.stdout


@pytest.fixture(scope="module")
def vault(cluster, tmp_path_factory):
    vault, log = Vault(), tmp_path_factory.mktemp("vault") / "log"
    options = f"-dev -dev-no-store-token -dev-root-token-id={vault.token} -dev-listen-address={vault.listens}".split()
    with (
        open(log, "wb") as file,
        subprocess.Popen([vault.program, "server", *options], stdout=file, stderr=file) as server,
    ):
        try:
            eventually(lambda: "Unseal Key" in log.read_text(), "Vault", 60)
            vault.unseal_key = log.read_text().partition("Unseal Key: ")[2].split()[0]
            for mount, stem in CAS.items():
                vault(f"secrets enable -path={mount} pki")
                vault(
                    f"write {mount}/config/ca pem_bundle=-", cluster.first.sh(f"cat {PKI}/{stem}.crt {PKI}/{stem}.key")
                )
            cluster.age(10, *LEAVES, hosts=cluster.control_plane)
            keys = " ".join(f"{PKI}/{stem}.key" for stem in CAS.values())
            script = f"rm {keys}; sed -i /--cluster-signing-/d {MANIFESTS}/kube-controller-manager.yaml"
            cluster.each(lambda host: host.sh(script), cluster.control_plane)
            cluster.reboot()
            yield vault
        finally:
            server.terminate()


def renew(cluster, vault, *arguments, **more):
    """The token comes from the environment, since -vvv prints the command line's variables."""
    variables = {name: value for name, value in {**vault.variables, **more}.items() if value != vault.token}
    run = cluster.play("renew", "-vvv", *arguments, env={"VAULT_TOKEN": vault.token}, **variables).wait()
    assert vault.token not in run.raw
    return run


def test_a_lifetime_that_is_cut_short_changes_nothing(cluster, vault):
    with cluster.unchanged():
        renew(cluster, vault, day2_renew_before="40d").fails("the next run would renew it again")
    for mount in CAS:
        vault(f"secrets tune -max-lease-ttl=9000h {mount}")


def test_a_sealed_vault_changes_nothing(cluster, vault):
    vault("operator seal")
    with cluster.unchanged():
        assert renew(cluster, vault, "--check").succeeds().changed
        renew(cluster, vault).fails("Vault is sealed", "Nothing was changed")
    vault(f"operator unseal {vault.unseal_key}")


def test_a_wrong_answer_for_one_host_changes_nothing_on_any(cluster, vault, tmp_path):
    swapped = "{{ day2_signed | combine({'admin.conf': day2_signed['scheduler.conf']}) }}"
    sign = f"{vault.program} write -field=certificate kubernetes/sign-verbatim csr=- ttl=8760h"
    signed = "{{ dict(day2_requests | map(attribute='name') | zip(answers.results | map(attribute='stdout'))) }}"
    tasks = [
        {
            "ansible.builtin.command": {"cmd": sign, "stdin": "{{ item.csr }}"},
            "environment": {"VAULT_ADDR": vault.environment["VAULT_ADDR"]},
            "loop": "{{ day2_requests }}",
            "register": "answers",
            "delegate_to": "localhost",
            "become": False,
        },
        {"ansible.builtin.set_fact": {"day2_signed": signed}},
        {"ansible.builtin.set_fact": {"day2_signed": swapped}, "when": "inventory_hostname == 'cp3'"},
    ]
    (tmp_path / "sign.yml").write_text(json.dumps(tasks))
    with cluster.unchanged():
        by_tasks = {"day2_sign_tasks": str(tmp_path / "sign.yml"), "day2_cert_names": ["admin.conf", "scheduler.conf"]}
        renew(cluster, vault, **by_tasks).fails("has failed on cp3,", "admin.conf is refused")
        renew(cluster, vault, day2_vault_mounts=["etcd"]).fails("None of Vault's mounts")


def test_one_run_renews_every_leaf_with_its_groups(cluster, vault):
    def identities(host):
        return [host.x509(path, "-subject -ext subjectAltName") for path in LEAVES]

    before = cluster.each(identities, cluster.control_plane)
    vault("auth enable approle")
    vault("policy write signer -", 'path "+/sign-verbatim" { capabilities = ["update"] }')
    vault("write auth/approle/role/day2 token_policies=signer")
    role_id, secret_id = (
        vault("read -field=role_id auth/approle/role/day2/role-id"),
        vault("write -f -field=secret_id auth/approle/role/day2/secret-id"),
    )
    variables = {name: value for name, value in vault.variables.items() if value != vault.token}
    run = cluster.play(
        "renew", "-vvv", env={"VAULT_ROLE_ID": role_id, "VAULT_SECRET_ID": secret_id}, **variables
    ).succeeds()
    assert secret_id not in run.raw and "hvs." not in run.raw
    assert cluster.each(identities, cluster.control_plane) == before
    for host in cluster.control_plane:
        assert all(host.lasts(path, 300) for path in LEAVES)
        assert host.served(6443) == host.x509(f"{PKI}/apiserver.crt", "-serial")
        assert host.kubectl("auth can-i '*' '*'") == "yes"
    cluster.assert_healthy()
    cluster.assert_nothing_to_do("renew", **vault.variables)
