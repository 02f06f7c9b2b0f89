"""age.py DAYS_LEFT [FILE...]: sign certificates again as if most of their year had passed. Keys stay.

Without files, it ages every leaf of this host. A CA pair on stdin stands in for one that the host lacks.
"""

import base64
import datetime
import glob
import os
import re
import sys

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n", re.DOTALL)
KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----\n", re.DOTALL)
LEAVES = (
    "/etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt /etc/kubernetes/*.conf /var/lib/kubelet/pki/kubelet.crt "
    "/home/*/.kube/config /etc/ssl/etcd/ssl/*.pem"
)


def read(path):
    with open(path, "rb") as file:
        return file.read()


def signing_keys():
    pairs = [
        read(key) + read(re.sub(r"\.key$", ".crt", key))
        for key in glob.glob("/etc/kubernetes/pki/**/*ca.key", recursive=True)
    ]
    pairs += [read(key) + read(key.replace("-key", "")) for key in glob.glob("/etc/ssl/etcd/ssl/ca-key.pem")]
    pairs += [pair for pair in sys.stdin.buffer.read().split(b"\0") if KEY.search(pair)]
    return {
        x509.load_pem_x509_certificate(CERTIFICATE.search(pair)[0]).subject: serialization.load_pem_private_key(
            KEY.search(pair)[0], None
        )
        for pair in pairs
    }


def aged(pem, with_cas):
    old = x509.load_pem_x509_certificate(pem)
    is_ca = any(getattr(each.value, "ca", False) for each in old.extensions)
    if is_ca and not with_cas:
        return pem
    if old.serial_number not in done:
        builder = x509.CertificateBuilder(
            old.issuer, old.subject, old.public_key(), x509.random_serial_number(), extensions=list(old.extensions)
        )
        builder = builder.not_valid_before(end - datetime.timedelta(days=3650 if is_ca else 365)).not_valid_after(end)
        # A kubelet throws its own CA's key away, and nobody checks that signature.
        key = rsa.generate_private_key(65537, 2048) if "-ca@" in old.issuer.rfc4514_string() else keys[old.issuer]
        done[old.serial_number] = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    return done[old.serial_number]


end = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(days=float(sys.argv[1]), hours=1)
keys, done, named = signing_keys(), {}, sys.argv[2:]
for path in {os.path.realpath(path) for pattern in named or LEAVES.split() for path in glob.glob(pattern)}:
    before = read(path)
    after = CERTIFICATE.sub(lambda found: aged(found[0], bool(named)), before)
    after = re.sub(
        rb"(?<=client-certificate-data: )\S+",
        lambda found: base64.b64encode(aged(base64.b64decode(found[0]), False)),
        after,
    )
    if after != before:
        with open(path, "wb") as file:
            file.write(after)
