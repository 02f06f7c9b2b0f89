"""Each CA is replaced, stage by stage."""

import base64
import json

import pytest
import yaml
from cluster.hosts import PKI, STORE, eventually

SSL = "/etc/ssl/etcd/ssl"
NAMES = ["kubernetes", "etcd", "front-proxy"]
CONFS = [f"/etc/kubernetes/{name}.conf" for name in ("admin", "controller-manager", "scheduler")]


class Ca:
    """Where a CA and its leaves are, and the ports on which those are served."""

    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        self.hosts, self.holder, self.ports = cluster.control_plane, cluster.first, ()
        if name == "kubernetes":
            self.path, self.ports, self.leaves = (
                f"{PKI}/ca.crt",
                (6443,),
                [f"{PKI}/apiserver.crt", f"{PKI}/apiserver-kubelet-client.crt", STORE, *CONFS],
            )
        elif name == "front-proxy":
            self.path, self.leaves = f"{PKI}/front-proxy-ca.crt", [f"{PKI}/front-proxy-client.crt"]
        elif cluster.first in cluster.etcd:
            self.path, self.ports = f"{PKI}/etcd/ca.crt", (2379, 2380)
            self.leaves = [
                f"{PKI}/{leaf}.crt"
                for leaf in ("etcd/server", "etcd/peer", "etcd/healthcheck-client", "apiserver-etcd-client")
            ]
        else:
            self.path, self.ports, self.hosts, self.holder = (
                f"{SSL}/ca.pem",
                (2379, 2380, 2382, 2383),
                cluster.etcd,
                cluster.etcd[0],
            )
            self.leaves = self.holder.sh(f"ls {SSL}/*-*.pem | grep -v key").split()
        self.old = self.holder.read(self.path)

    def stage(self, stage, *arguments, **variables):
        return self.cluster.play("rotate_ca", *arguments, day2_ca=self.name, day2_ca_stage=stage, **variables)

    def take(self, stage):
        """Then do what the manual asks of a client: take the kubeconfig anew."""
        self.cluster.forget_back_off()
        run = self.stage(stage).succeeds()
        self.cluster.workers[0].put("/root/probe/config", self.cluster.first.read(CONFS[0]))
        return run

    def assert_only(self, ca):
        verify = "openssl verify -CAfile " + self.path
        for host in self.hosts:
            assert host.read(self.path) == ca and ca.count("BEGIN") == 1
            for path in self.leaves:
                host.sh(f"{host.pem(path)} | {verify}")
            for port in self.ports:
                host.sh(f"(openssl s_client -connect {host.ip}:{port} </dev/null 2>/dev/null || true) | {verify}")
            assert not host.sh(
                "find /var/lib/day2/rotation* /etc/kubernetes -type f '(' -path '*rotation*' -o -name 'ca-signer*' ')'"
                " || true"
            )
        if self.name == "kubernetes":
            for host in self.cluster.nodes:
                assert host.read(self.path) == ca
                host.sh(f"{verify} {STORE}")
                assert base64.b64encode(ca.encode()).decode() in host.read("/etc/kubernetes/kubelet.conf")
        self.cluster.assert_healthy()
        self.cluster.assert_leases_are_renewed()


def accepts_old_client(ca):
    host = ca.holder
    curl = f"curl -sf --cacert {ca.path if ca.name != 'front-proxy' else PKI + '/ca.crt'} --cert /root/old-client.pem"
    if ca.name == "etcd":
        return host.works(f"{curl} https://127.0.0.1:2379/version")
    headers = "-H 'X-Remote-User: someone' -H 'X-Remote-Group: system:masters'"
    return host.works(f"{curl} {headers} https://{host.ip}:6443/api/v1/nodes")


def assert_csrs_are_signed(cluster):
    host = cluster.first
    request = host.sh(
        "openssl req -new -newkey rsa:2048 -nodes -keyout /dev/null -subj /CN=someone 2>/dev/null | base64 -w0"
    )
    spec = {"request": request, "signerName": "kubernetes.io/kube-apiserver-client", "usages": ["client auth"]}
    host.put(
        "/root/csr.json",
        json.dumps(
            {
                "apiVersion": "certificates.k8s.io/v1",
                "kind": "CertificateSigningRequest",
                "metadata": {"generateName": "test-"},
                "spec": spec,
            }
        ),
    )
    name = host.kubectl("create -f /root/csr.json -o jsonpath={.metadata.name}")
    host.kubectl(f"certificate approve {name}")
    issued = eventually(
        lambda: host.kubectl(f"get csr {name} -o jsonpath={{.status.certificate}}"), "the certificate", 60
    )
    host.sh(f"base64 -d | openssl verify -CAfile {PKI}/ca.crt", issued)


def test_a_stage_out_of_order_and_a_limit_are_refused(cluster):
    ca = Ca(cluster, "etcd")
    with cluster.unchanged():
        ca.stage("issue").fails("Run the stage trust first")
        ca.stage("retire").fails("Run the stage trust first")
        ca.stage("trust", "--limit", "cp1").fails("Use no --limit")
        assert ca.stage("trust", "--check").succeeds().changed


@pytest.mark.parametrize("name", NAMES)
def test_three_stages_leave_only_the_new_ca(cluster, name, figure):
    ca = Ca(cluster, name)
    client = {"kubernetes": f"{PKI}/apiserver-kubelet-client.crt", "front-proxy": ca.leaves[0], "etcd": ca.leaves[1]}[
        name
    ]
    ca.holder.sh(f"cat {client} {client.replace('.pem', '-key.pem').replace('.crt', '.key')} > /root/old-client.pem")
    with cluster.probing() as gaps:
        ca.take("trust")
        assert cluster.report()[ca.holder.name]["rotations"] == {name: "trust"}
        ca.stage("retire").fails("Run the stage issue first")
        cluster.assert_nothing_to_do("renew")
        ca.take("issue")
        assert accepts_old_client(ca)
        assert_csrs_are_signed(cluster)
        cluster.assert_nothing_to_do("rotate_ca", day2_ca=name, day2_ca_stage="issue")
        ca.take("retire")
    figure(f"gaps: {gaps}")

    new = ca.holder.read(ca.path)
    assert new != ca.old
    ca.assert_only(new)
    assert not accepts_old_client(ca)
    assert_csrs_are_signed(cluster)
    published = cluster.first.kubectl("get configmaps -A -o yaml")
    assert (
        ca.old.splitlines()[5] not in published and base64.b64encode(ca.old.encode()).decode()[400:500] not in published
    )
    cluster.assert_nothing_to_do("rotate_ca", day2_ca=name, day2_ca_stage="retire")
    ca.stage("abort").fails("no way back")


@pytest.mark.parametrize("name", NAMES)
def test_a_killed_stage_is_finished_and_an_abort_goes_back(cluster, name):
    ca = Ca(cluster, name)
    cluster.forget_back_off()
    ca.stage("trust").until("Gate, install, restart and prove cp2").kill()
    ca.stage("issue").fails("Run the stage trust first")
    ca.take("trust")
    ca.take("issue")
    # What is renewed now must come from the new CA.
    if name == "kubernetes":
        cluster.play("renew", day2_force_renew=True, day2_cert_names=["admin.conf"]).succeeds()
        assert cluster.first.x509(CONFS[0], "-issuer_hash") == cluster.first.x509(ca.path, "-subject_hash")
    ca.take("abort")
    ca.assert_only(ca.old)
    assert_csrs_are_signed(cluster)
    cluster.assert_nothing_to_do("rotate_ca", day2_ca=name, day2_ca_stage="abort")


def test_cas_that_are_running_out_are_extended_and_no_leaf_changes(cluster):
    cas = [Ca(cluster, name) for name in NAMES]
    cluster.forget_back_off()
    leaves = [ca.holder.x509(ca.leaves[0], "-serial") for ca in cas]
    keys = [ca.holder.x509(ca.path, "-subject -pubkey") for ca in cas]
    extend = {"day2_ca": "all", "day2_ca_stage": "extend", "day2_ca_validity": "200y"}
    cluster.play("rotate_ca", **extend).succeeds()
    assert [ca.holder.x509(ca.leaves[0], "-serial") for ca in cas] == leaves
    assert [ca.holder.x509(ca.path, "-subject -pubkey") for ca in cas] == keys
    for ca in cas:
        assert ca.holder.lasts(ca.path, 150 * 365)
        ca.assert_only(ca.holder.read(ca.path))
    cluster.assert_nothing_to_do("rotate_ca", **extend)


def test_a_new_worker_joins(cluster):
    fresh, host = cluster.spares[0], cluster.first
    join = yaml.safe_load(cluster.workers[0].read("/etc/kubernetes/kubeadm-client.conf"))
    pin = host.sh(
        f"openssl x509 -in {PKI}/ca.crt -noout -pubkey | openssl pkey -pubin -outform der | sha256sum"
    ).split()[0]
    join["discovery"] = {
        "bootstrapToken": {
            "apiServerEndpoint": f"{host.ip}:6443",
            "token": host.sh("kubeadm token create"),
            "caCertHashes": [f"sha256:{pin}"],
        }
    }
    fresh.put("/root/join.yaml", yaml.safe_dump(join))
    fresh.sh("kubeadm join --ignore-preflight-errors=all --config /root/join.yaml")
    cluster.assert_leases_are_renewed([fresh])
    Ca(cluster, "kubernetes").stage("trust").fails(f"nodes that are not in the inventory: {fresh.name}")
