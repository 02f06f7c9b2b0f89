"""A folder like kubeadm's /etc/kubernetes, made without the code under test."""

import base64
import ipaddress
import subprocess
from datetime import UTC, datetime, timedelta

import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils import turns
from ansible_collections.day2.kubeadm.plugins.module_utils.features.certificates import check, renew
from ansible_collections.day2.kubeadm.plugins.module_utils.records import record
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

SERVER, CLIENT = ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH
PKI = "/etc/kubernetes/pki"
# file: (CA, subject, usages)
PAIRS = {
    "apiserver": ("ca", "CN=kube-apiserver", [SERVER]),
    "apiserver-kubelet-client": ("ca", "CN=kube-apiserver-kubelet-client,O=kubeadm:cluster-admins", [CLIENT]),
    "front-proxy-client": ("front-proxy-ca", "CN=front-proxy-client", [CLIENT]),
    "apiserver-etcd-client": ("etcd/ca", "CN=kube-apiserver-etcd-client", [CLIENT]),
    "etcd/server": ("etcd/ca", "CN=node1", [SERVER, CLIENT]),
    "etcd/peer": ("etcd/ca", "CN=node1", [SERVER, CLIENT]),
    "etcd/healthcheck-client": ("etcd/ca", "CN=kube-etcd-healthcheck-client", [CLIENT]),
}
KUBECONFIGS = {
    "admin.conf": "CN=kubernetes-admin,O=kubeadm:cluster-admins",
    "scheduler.conf": "CN=system:kube-scheduler",
    "kubelet.conf": "CN=system:node:node1,O=system:nodes",
}
FLAGS = {
    "kube-apiserver": {
        "advertise-address": "192.0.2.11",
        "authorization-mode": "Node,RBAC",
        "service-cluster-ip-range": "10.96.0.0/12",
        "etcd-servers": "https://127.0.0.1:2379",
        "client-ca-file": f"{PKI}/ca.crt",
        "etcd-cafile": f"{PKI}/etcd/ca.crt",
        "requestheader-client-ca-file": f"{PKI}/front-proxy-ca.crt",
        "tls-cert-file": f"{PKI}/apiserver.crt",
        "tls-private-key-file": f"{PKI}/apiserver.key",
        "etcd-certfile": f"{PKI}/apiserver-etcd-client.crt",
        "etcd-keyfile": f"{PKI}/apiserver-etcd-client.key",
        "kubelet-client-certificate": f"{PKI}/apiserver-kubelet-client.crt",
        "kubelet-client-key": f"{PKI}/apiserver-kubelet-client.key",
        "proxy-client-cert-file": f"{PKI}/front-proxy-client.crt",
        "proxy-client-key-file": f"{PKI}/front-proxy-client.key",
    },
    "etcd": {
        "name": "node1",
        "data-dir": "/var/lib/etcd",
        "advertise-client-urls": "https://192.0.2.11:2379",
        "listen-client-urls": "https://127.0.0.1:2379,https://192.0.2.11:2379",
        **{f"{side}trusted-ca-file": f"{PKI}/etcd/ca.crt" for side in ("", "peer-")},
        "cert-file": f"{PKI}/etcd/server.crt",
        "key-file": f"{PKI}/etcd/server.key",
        "peer-cert-file": f"{PKI}/etcd/peer.crt",
        "peer-key-file": f"{PKI}/etcd/peer.key",
    },
    "kube-scheduler": {"kubeconfig": "/etc/kubernetes/scheduler.conf"},
}


def pem(thing):
    if isinstance(thing, x509.Certificate):
        return thing.public_bytes(serialization.Encoding.PEM)
    return thing.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def certificate(subject, issuer=None, days_left=300, days=365, usages=(), key=None, more=()):
    """With no usages it is a CA, and with no issuer self-signed."""
    key, name = key or ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(subject)
    end = datetime.now(UTC) + timedelta(days=days_left, hours=1)
    builder = x509.CertificateBuilder(
        issuer[0].subject if issuer else name, name, key.public_key(), x509.random_serial_number()
    )
    builder = builder.not_valid_before(end - timedelta(days=days)).not_valid_after(end)
    builder = builder.add_extension(x509.BasicConstraints(not usages, None), True)
    if usages:
        builder = builder.add_extension(x509.ExtendedKeyUsage(usages), False)
    if SERVER in usages:
        sans = [x509.DNSName("node1"), x509.IPAddress(ipaddress.ip_address("192.0.2.11"))]
        builder = builder.add_extension(x509.SubjectAlternativeName(sans), False)
    for extension in more:
        builder = builder.add_extension(extension, True)
    return builder.sign(issuer[1] if issuer else key, hashes.SHA256()), key


class Folder:
    def __init__(self, base, days_left=300, ca_days_left=3000):
        self.root, self.pki, self.state = base / "kubernetes", base / "kubernetes/pki", base / "state"
        (self.pki / "etcd").mkdir(parents=True)
        (self.root / "manifests").mkdir()
        self.cas = {
            name: certificate(f"CN={name}", None, ca_days_left, 3650) for name in ("ca", "etcd/ca", "front-proxy-ca")
        }
        for name, pair in self.cas.items():
            self.put(name, pair)
        for name, (ca, subject, usages) in PAIRS.items():
            self.put(name, certificate(subject, self.cas[ca], days_left, usages=usages))
        for name, subject in KUBECONFIGS.items():
            self.kubeconfig(name, certificate(subject, self.cas["ca"], days_left, usages=[CLIENT]))
        for name, flags in FLAGS.items():
            self.manifest(name, flags)

    def put(self, name, pair):
        (self.pki / f"{name}.crt").write_bytes(pem(pair[0]))
        (self.pki / f"{name}.key").write_bytes(pem(pair[1]))

    def kubeconfig(self, name, pair):
        self.write_kubeconfig(name, *map(pem, (*pair, self.cas["ca"][0])))

    def write_kubeconfig(self, name, *cert_key_and_ca):
        cert, key, ca = (base64.b64encode(each).decode() for each in cert_key_and_ca)
        config = {
            "clusters": [
                {"name": "k", "cluster": {"server": "https://api.example.org:6443", "certificate-authority-data": ca}}
            ],
            "users": [{"name": "u", "user": {"client-certificate-data": cert, "client-key-data": key}}],
            "contexts": [{"name": "c", "context": {"cluster": "k", "user": "u"}}],
            "current-context": "c",
        }
        (self.root / name).write_text("# kept\n" + yaml.safe_dump(config))

    def manifest(self, name, flags):
        container = {
            "name": name,
            "image": f"{name}:{'3.5.16-0' if name == 'etcd' else 'v1.34.3'}",
            "command": [name, *(f"--{flag}={value}" for flag, value in flags.items())],
            "volumeMounts": [{"name": "pki", "mountPath": PKI, "readOnly": True}],
        }
        spec = {"containers": [container], "volumes": [{"name": "pki", "hostPath": {"path": PKI}}]}
        (self.root / f"manifests/{name}.yaml").write_text(
            yaml.safe_dump({"kind": "Pod", "metadata": {"name": name}, "spec": spec})
        )

    def other_pod(self, name, path, inside="/config"):
        container = {"name": name, "volumeMounts": [{"name": "own", "mountPath": inside}]}
        spec = {"containers": [{"name": "first"}, container], "volumes": [{"name": "own", "hostPath": {"path": path}}]}
        (self.root / f"manifests/{name}.yaml").write_text(
            yaml.safe_dump({"kind": "Pod", "metadata": {"name": name}, "spec": spec})
        )

    def flags(self, component, check_mode=False, **wanted):
        return self.turn(check_mode, flags={component: wanted})

    def options(self, **more):
        restart = {"timeout": "5s", "drain_grace": "1s", "allow_downtime": "auto"}
        return {
            "kubernetes_dir": str(self.root),
            "state_dir": str(self.state),
            "renew_before": "30d",
            **restart,
            **more,
        }

    def call(self, operation, check_mode=False, **options):
        return operation.run(record(operation.Options, self.options(check_mode=check_mode, **options)))

    def turn(self, check_mode=False, **options):
        return self.call(turns, check_mode, **options)

    def check(self, **options):
        return {each["name"]: each for each in self.call(check, **options)["certificates"]}

    def renew(self, check_mode=False, **options):
        return self.call(renew, check_mode, **options)

    def contents(self):
        return {str(path.relative_to(self.root)): path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def openssl(self, words):
        return subprocess.run(
            f"openssl {words}", shell=True, cwd=self.pki, check=True, capture_output=True, text=True
        ).stdout
