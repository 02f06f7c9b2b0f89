"""What a control-plane host signs for a worker that may send anything."""

import shutil
from datetime import UTC, datetime

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.certificates import sign
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID
from unit.config.shapes import cases
from unit.host.folder import CLIENT, SERVER, Folder, certificate, pem

OWN, OTHER, ALIAS = (f"CN=system:node:{name},O=system:nodes" for name in ("w1", "w2", "ip-10-0-0-1"))
ADMIN = "CN=kubernetes-admin,O=kubeadm:cluster-admins"


@pytest.fixture
def signer(tmp_path):
    return Folder(tmp_path / "signer")


def request_of(signer, pair, *, run="this run", new_key=True, file="admin.conf"):
    """What the product itself asks for on a host that holds this pair, and no CA's key."""
    worker = Folder(signer.root.parent.parent / f"worker{pair[0].serial_number}{run}")
    worker.cas = signer.cas
    shutil.copytree(signer.root, worker.root, dirs_exist_ok=True)
    worker.kubeconfig(file, pair) if file.endswith(".conf") else worker.put(file, pair)
    for key in worker.pki.rglob("*ca.key"):
        key.unlink()
    return worker.renew(names=[file], force=True, rotate_keys=new_key, challenge=run)["csrs"][0]


def csr(subject, key=None, *extensions):
    builder = x509.CertificateSigningRequestBuilder(x509.Name.from_rfc4514_string(subject))
    for extension in extensions or [x509.ExtendedKeyUsage([CLIENT])]:
        builder = builder.add_extension(extension, False)
    made = builder.sign(key or ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
    return made.public_bytes(serialization.Encoding.PEM).decode()


def signed(signer, request, **options):
    given = {"only_for": ["w1"], "others": ["w2", "cp1", "node1"], "challenge": "this run", **options}
    (answer,) = signer.call(sign, requests=[request], **given)["certificates"].values()
    return x509.load_pem_x509_certificate(answer.encode())


def had(signer, subject, days_left=10, ca="ca", usages=(CLIENT,)):
    return certificate(subject, signer.cas[ca], days_left, usages=list(usages))


def days_of(answer):
    return (answer.not_valid_after_utc - datetime.now(UTC)).days


@pytest.mark.parametrize("new_key", [False, True])
@pytest.mark.parametrize(("subject", "days_left"), [(OWN, 10), (OWN, -10), (ALIAS, 10)])
def test_it_gets_its_own(signer, subject, days_left, new_key):
    pair = had(signer, subject, days_left)
    answer = signed(signer, request_of(signer, pair, new_key=new_key))
    assert answer.subject == pair[0].subject and (answer.public_key() == pair[1].public_key()) != new_key
    answer.verify_directly_issued_by(signer.cas["ca"][0])


@cases(
    "subject, days_left, says",
    {
        "an administrator's": (ADMIN, 10, "not one of that worker's own"),
        "an administrator's, expired": (ADMIN, -10, "not one of that worker's own"),
        "the scheduler's": ("CN=system:kube-scheduler", 10, "not one of that worker's own"),
        "another node's": (OTHER, 10, "not one of that worker's own"),
        "another node's, expired": (OTHER, -10, "not one of that worker's own"),
        "an unknown node's, expired": (ALIAS, -10, "has expired, and the inventory does not give"),
        "its own name, as a master": (OWN + ",O=system:masters", 10, "more than a kubelet's"),
    },
)
def test_a_stolen_pair_is_not_renewed(signer, subject, days_left, says):
    with pytest.raises(Day2Error, match=says):
        signed(signer, request_of(signer, had(signer, subject, days_left)))


def test_a_recovery_takes_an_expired_certificate_for_a_name_that_no_other_host_has(signer):
    assert signed(signer, request_of(signer, had(signer, ALIAS, -10)), after_expiry=True)
    with pytest.raises(Day2Error, match="not one of that worker's own"):
        signed(signer, request_of(signer, had(signer, OTHER, -10)), after_expiry=True)


@pytest.mark.parametrize("proof", ["an old request", "from another run", "for another key", "by another key", "none"])
def test_a_proof_must_cover_the_new_key_and_this_run(signer, proof):
    pair = had(signer, ALIAS)
    honest, earlier = request_of(signer, pair), request_of(signer, pair, run="another run")
    request = {
        "an old request": {**honest, "csr": csr(ALIAS), "proof": csr(ALIAS, pair[1])},
        "from another run": earlier,
        "for another key": {**honest, "csr": csr(ALIAS)},
        "by another key": {**request_of(signer, had(signer, ALIAS)), "previous": honest["previous"]},
        "none": {**honest, "proof": ""},
    }[proof]
    assert signed(signer, honest)
    with pytest.raises(Day2Error, match="shows no earlier certificate"):
        signed(signer, request)


def test_a_certificate_of_its_own_making_proves_nothing(signer):
    forged = certificate(ALIAS, certificate("CN=ca"), usages=[CLIENT])
    asked = {"name": "a", "ca": "ca", "csr": csr(ALIAS, forged[1]), "previous": pem(forged[0]).decode()}
    with pytest.raises(Day2Error, match="shows no earlier certificate"):
        signed(signer, asked)


@cases(
    "subject, extensions",
    {
        "the API's name": (
            OWN,
            [x509.ExtendedKeyUsage([CLIENT]), x509.SubjectAlternativeName([x509.DNSName("kubernetes")])],
        ),
        "serving": (OWN, [x509.ExtendedKeyUsage([CLIENT, SERVER])]),
        "another usage": (OWN, [x509.ExtendedKeyUsage([CLIENT, ExtendedKeyUsageOID.OCSP_SIGNING])]),
        "signing certificates": (
            OWN,
            [x509.ExtendedKeyUsage([CLIENT]), x509.KeyUsage(*[True] * 3, False, False, True, *[False] * 3)],
        ),
        "a second name": (OWN + ",CN=kubernetes-admin", []),
        "a user's id": (OWN + ",1.3.6.1.4.1.57683.2=0", []),
    },
)
def test_nothing_rides_along_with_its_own_name(signer, subject, extensions):
    with pytest.raises(Day2Error, match="more than a kubelet's"):
        signed(signer, {"name": "a", "ca": "ca", "csr": csr(subject, None, *extensions)})


def test_the_signer_sets_the_lifetime(signer):
    asked = {**request_of(signer, had(signer, OWN)), "validity": "2900d"}
    assert days_of(signed(signer, asked)) == 364
    assert days_of(signed(signer, asked, validity="90d")) == 89
    assert days_of(signed(signer, asked, only_for=None)) == 2899


@cases(
    "subject, usages, granted",
    {
        "Kubespray's for this worker": ("CN=etcd-node-w1", [CLIENT, SERVER], True),
        "kubeadm's for a CNI": ("CN=kube-apiserver-etcd-client", [CLIENT], True),
        "another worker's": ("CN=etcd-node-w2", [CLIENT], False),
        "an administrator's": ("CN=etcd-admin-w1", [CLIENT], False),
        "a member's": ("CN=cp9", [CLIENT, SERVER], False),
        "etcd's superuser": ("CN=root", [CLIENT], False),
    },
)
def test_etcd_identities(signer, subject, usages, granted):
    request = request_of(signer, had(signer, subject, 10, "etcd/ca", usages), file="apiserver-etcd-client")
    if granted:
        assert signed(signer, request).subject.rfc4514_string() == subject
    else:
        with pytest.raises(Day2Error, match="not one of that worker's own"):
            signed(signer, request)


@pytest.mark.parametrize("name", ["apiserver", "front-proxy-client", "apiserver-etcd-client"])
def test_the_control_planes_own_pairs_are_no_workers(signer, name):
    pair = (
        x509.load_pem_x509_certificate((signer.pki / f"{name}.crt").read_bytes()),
        serialization.load_pem_private_key((signer.pki / f"{name}.key").read_bytes(), None),
    )
    with pytest.raises(Day2Error, match="not one of that worker's own"):
        signed(signer, request_of(signer, pair, file=name))


def test_a_serving_certificate_for_another_hosts_name_is_not_renewed(signer):
    request = request_of(signer, had(signer, "CN=w1", usages=[SERVER]), file="apiserver")
    with pytest.raises(Day2Error, match="not one of that worker's own"):
        signed(signer, request)
