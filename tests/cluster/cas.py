"""A CA under rotation, and what must hold after it."""

import base64
import contextlib
import json

import yaml

from .hosts import DISCOVERY, MANIFESTS, PKI, STORE, eventually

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
        elif cluster.first.works(f"test -e {MANIFESTS}/etcd.yaml"):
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

    def take(self, stage, *arguments, **variables):
        """Run a stage, and then give the client the new kubeconfig, as the manual asks."""
        self.cluster.forget_back_off()
        run = self.stage(stage, *arguments, **variables).succeeds()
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

    def assert_discovery_files_follow(self):
        """A join by file must find the CAs that the cluster trusts, in a file that `discovery` would leave alone."""
        if self.name != "kubernetes":
            return
        for host in self.cluster.nodes:
            embedded = yaml.safe_load(host.read(DISCOVERY))["clusters"][0]["cluster"]["certificate-authority-data"]
            assert sorted(base64.b64decode(embedded).decode().split()) == sorted(self.holder.read(self.path).split())
        self.cluster.assert_nothing_to_do("discovery")

    def keep_a_client(self):
        """Save a copy of a client certificate that the present CA signed."""
        path = self.leaves[0 if self.name == "front-proxy" else 1]
        self.holder.sh(f"cat {path} {path.replace('.pem', '-key.pem').replace('.crt', '.key')} > /root/old-client.pem")

    def accepts_that_client(self):
        curl = f"curl -sf --cacert {self.path if self.name == 'etcd' else PKI + '/ca.crt'} --cert /root/old-client.pem"
        if self.name == "etcd":
            return self.holder.works(f"{curl} https://127.0.0.1:2379/version")
        headers = "-H 'X-Remote-User: someone' -H 'X-Remote-Group: system:masters'"
        return self.holder.works(f"{curl} {headers} https://{self.holder.ip}:6443/api/v1/nodes")

    def kill(self, stage):
        """Start a stage, and kill the controller once the second host has begun its restarts."""
        self.cluster.forget_back_off()
        host = self.hosts[1]
        before = host.pids()
        run = self.stage(stage).until(f"Gate, install, restart and prove {host}")
        eventually(lambda: host.pids() != before, f"a restart on {host}")
        run.kill()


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


@contextlib.contextmanager
def new_worker(cluster):
    """The spare host joins, with the CA's hash as openssl gives it, and leaves again."""
    fresh, host = cluster.spares[0], cluster.first
    join = yaml.safe_load(cluster.workers[0].read("/etc/kubernetes/kubeadm-client.conf"))
    pin = host.sh(f"openssl x509 -in {PKI}/ca.crt -noout -pubkey | openssl pkey -pubin -outform der | sha256sum")
    join["discovery"] = {
        "bootstrapToken": {
            "apiServerEndpoint": f"{host.ip}:6443",
            "token": host.sh("kubeadm token create"),
            "caCertHashes": [f"sha256:{pin.split()[0]}"],
        }
    }
    fresh.put("/root/join.yaml", yaml.safe_dump(join))
    cluster.join(fresh)
    try:
        yield fresh
    finally:
        fresh.sh("kubeadm reset --force")
        host.kubectl(f"delete node {fresh.name}")
