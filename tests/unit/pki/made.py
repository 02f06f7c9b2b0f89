"""Keys and certificates for tests, at a fixed time."""

import subprocess
from datetime import datetime, timedelta

from ansible_collections.day2.kubeadm.plugins.module_utils.pki import issue
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.certificates import CLIENT, SERVER
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

NOW = datetime.fromisoformat("2030-06-01T00:00+00:00")
DAY = timedelta(days=1)
_KEYS = {}


def key(name="leaf", kind="P-256"):
    """The same key for the same name."""
    if (name, kind) not in _KEYS:
        _KEYS[name, kind] = _new_key(kind)
    return _KEYS[name, kind]


def _new_key(kind):
    if kind == "RSA":
        return rsa.generate_private_key(65537, 2048)
    if kind == "Ed25519":
        return ed25519.Ed25519PrivateKey.generate()
    return ec.generate_private_key(ec.SECP384R1() if kind == "P-384" else ec.SECP256R1())


def authority(name="kubernetes", days=3650, start=NOW, kind="P-256", parent=None, identity=None):
    own, identity = key(name, kind), identity or issue.ca_identity(name)
    if parent:
        certificate = parent.sign(identity, own.public_key(), days * DAY, start)
    else:
        certificate = issue.self_sign(identity, own, days * DAY, start)
    return issue.Authority(certificate, own, certificate.not_after)


def identity(name="cp1", groups=(), sans=("cp1", "192.0.2.10"), usages=(SERVER, CLIENT)):
    return issue.leaf_identity(name, groups, sans, usages)


def leaf(ca, days=365, start=NOW, owner="leaf", **fields):
    return ca.sign(identity(**fields), key(owner).public_key(), days * DAY, start)


def openssl(folder, command):
    done = subprocess.run(["openssl", *command.split()], cwd=folder, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout
