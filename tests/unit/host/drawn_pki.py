"""A control-plane host's folder with a PKI drawn from a seed, and its edges as openssl judges them."""

import base64
import functools
import subprocess

import yaml
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from unit.host.folder import CLIENT, FLAGS, KUBECONFIGS, PAIRS, PKI, SERVER, Folder, certificate, pem

# What each verifier checks: the component and flag that name its bundle, and the leaves that are shown to it.
VERIFIERS = {
    "api": ("kube-controller-manager", "root-ca-file", ["apiserver"]),
    "clients": ("kube-apiserver", "client-ca-file", [*KUBECONFIGS, "addon.conf", "apiserver-kubelet-client"]),
    "proxy": ("kube-apiserver", "requestheader-client-ca-file", ["front-proxy-client"]),
    "etcd-servers": ("kube-apiserver", "etcd-cafile", ["etcd/server"]),
    "etcd-clients": ("etcd", "trusted-ca-file", ["apiserver-etcd-client", "etcd/healthcheck-client"]),
    "etcd-peers": ("etcd", "peer-trusted-ca-file", ["etcd/peer"]),
}
PROFILES = {
    **{name: (subject, usages) for name, (_, subject, usages) in PAIRS.items()},
    **{name: (subject, [CLIENT]) for name, subject in {**KUBECONFIGS, "addon.conf": "CN=addon"}.items()},
    "sni": ("CN=sni", [SERVER]),
}


@functools.cache
def _rsa(number):
    return rsa.generate_private_key(65537, 2048)


class DrawnFolder(Folder):
    def __init__(self, base, draw, days_left):
        super().__init__(base)
        for path in [*self.pki.rglob("*.*"), *self.root.glob("*.conf")]:
            path.unlink()
        self.draw, self.days_left, self.rsa_keys = draw, days_left, iter(range(99))
        # Each is its pair, and the intermediates that go after its leaves.
        self.issuers, self.roots, self.issuer_of, self.keys = [], [], {}, {}
        for number in range(draw.randint(1, 4)):
            self._authority(number)
        flags = {name: dict(each) for name, each in {**FLAGS, "kube-controller-manager": {}}.items()}
        self.bundles = {name: draw.sample(self.roots, draw.randint(1, len(self.roots))) for name in VERIFIERS}
        for name, (component, flag, leaves) in VERIFIERS.items():
            (self.pki / f"{name}-bundle.pem").write_bytes(b"".join(pem(each[0]) for each in self.bundles[name]))
            flags[component][flag] = f"{PKI}/{name}-bundle.pem"
            for leaf in leaves:
                self._leaf(leaf, draw.choice(self.bundles[name]))
        self._leaf("sni", draw.choice(self.roots))
        flags["kube-apiserver"]["tls-sni-cert-key"] = f"{PKI}/sni.crt,{PKI}/sni.key:sni.example.org"
        if draw.random() < 0.4:
            self._leaf("etcd/peer", draw.choice(self.bundles["etcd-peers"]), self.keys["etcd/server"])
            (self.pki / "etcd/peer.key").unlink()
            flags["etcd"]["peer-key-file"] = flags["etcd"]["key-file"]
        for name, each in flags.items():
            self.manifest(name, each)
        self.other_pod("addon", "/etc/kubernetes/addon.conf")

    def _key(self):
        return _rsa(next(self.rsa_keys)) if self.draw.random() < 0.15 else ec.generate_private_key(ec.SECP256R1())

    def _authority(self, number):
        root = certificate(f"CN=root{number}", None, 3000, 3650, key=self._key())
        middle = certificate(f"CN=middle{number}", root, 2000, 3650, key=self._key())
        self.roots.append(root)
        self.issuers.append([root, middle] if self.draw.random() < 0.4 else [root])
        for kind, pair in zip(("root", "middle"), self.issuers[-1], strict=False):
            if self.draw.random() < 0.75:
                self.put(f"{self.draw.choice(('', 'etcd/'))}{kind}{number}", pair)

    def _leaf(self, name, root, key=None):
        issuer = self.issuer_of[name] = self.draw.choice(self.issuers[self.roots.index(root)])
        subject, usages = PROFILES[name]
        leaf, key = certificate(subject, issuer, self.days_left, usages=usages, key=key or self._key())
        self.keys[name] = key
        chain = pem(leaf) + (b"" if issuer is root else pem(issuer[0]))
        if name.endswith(".conf"):
            self.write_kubeconfig(name, chain, pem(key), (self.pki / "api-bundle.pem").read_bytes())
        else:
            (self.pki / f"{name}.crt").write_bytes(chain)
            (self.pki / f"{name}.key").write_bytes(pem(key))

    def embedded(self, name, part, field):
        return base64.b64decode(yaml.safe_load((self.root / name).read_text())[f"{part}s"][0][part][f"{field}-data"])

    def chain_of(self, leaf):
        if leaf.endswith(".conf"):
            return self.embedded(leaf, "user", "client-certificate")
        return (self.pki / f"{leaf}.crt").read_bytes()

    def failing_edges(self):
        edges = [
            (leaf, name, (self.pki / f"{name}-bundle.pem").read_bytes())
            for name, (_, _, leaves) in VERIFIERS.items()
            for leaf in leaves
        ]
        edges += [("apiserver", name, self.embedded(name, "cluster", "certificate-authority")) for name in KUBECONFIGS]
        return [(leaf, verifier) for leaf, verifier, cas in edges if not self._verifies(leaf, cas)]

    def _verifies(self, leaf, cas):
        chain, trusted = self.root.parent / "chain", self.root.parent / "trusted"
        chain.write_bytes(self.chain_of(leaf))
        trusted.write_bytes(cas)
        purpose = "sslserver" if PROFILES[leaf][1][0] == SERVER else "sslclient"
        command = ["openssl", "verify", "-purpose", purpose, "-trusted", trusted, "-untrusted", chain, chain]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0
