"""A two-tier CA that is not in the cluster. openssl plays it."""

import subprocess

import pytest
from cluster.hosts import PKI

LEAF = f"{PKI}/apiserver.crt"
ONLY = {"day2_cert_names": ["apiserver"]}


def openssl(folder, words):
    subprocess.run(f"openssl {words}", shell=True, cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def ca(cluster, tmp_path_factory):
    """The cluster's CA becomes the root: its key leaves the hosts, and an intermediate does the signing."""
    folder = tmp_path_factory.mktemp("ca")
    (folder / "root.pem").write_text(cluster.first.read(f"{PKI}/ca.crt") + cluster.first.read(f"{PKI}/ca.key"))
    openssl(
        folder,
        "req -x509 -CA root.pem -newkey rsa:2048 -nodes -keyout issuing.key -out issuing.crt -days 900 -subj"
        " /CN=issuing",
    )
    cluster.each(
        lambda host: host.sh(
            f"mv {PKI}/ca.key /root/; sed -i /--cluster-signing-/d"
            " /etc/kubernetes/manifests/kube-controller-manager.yaml"
        ),
        cluster.control_plane,
    )
    cluster.age_with((folder / "root.pem").read_text(), 10, LEAF, hosts=cluster.control_plane)
    cluster.reboot()
    return folder


def sign(ca, request, how="-copy_extensions copy -days 200", chain=True):
    answer = request.with_suffix(".crt")
    openssl(ca, f"x509 -req -in {request} -CA issuing.crt -CAkey issuing.key {how} -out {answer}")
    answer.write_text((answer.read_text() + (ca / "issuing.crt").read_text() * chain).replace("\n", "\r\n"))


def test_requests_go_out_and_nothing_changes(cluster, ca):
    with cluster.unchanged():
        cluster.play("renew", day2_csr_dir=str(ca / "csrs"), **ONLY).succeeds().says("Have these signed")
    assert sorted(str(path.relative_to(ca / "csrs")) for path in ca.glob("csrs/*/*")) == [
        f"cp{n}/apiserver.csr" for n in (1, 2, 3)
    ]
    cluster.assert_nothing_to_do("renew", day2_csr_dir=str(ca / "csrs"), **ONLY)


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda ca, request: sign(ca, request, "-days 200"), "it lacks 10.96.0.1, 192.0.2.11, 192.0.2.12, cp2"),
        (lambda ca, request: sign(ca, request, chain=False), "does not chain"),
        (
            lambda ca, request: (
                sign(ca, ca / "csrs/cp1/apiserver.csr"),
                (ca / "csrs/cp1/apiserver.crt").rename(request.with_suffix(".crt")),
            ),
            "for another key",
        ),
    ],
)
def test_a_wrong_answer_is_refused_before_it_lands(cluster, ca, spoil, says):
    spoil(ca, ca / "csrs/cp2/apiserver.csr")
    with cluster.unchanged():
        cluster.play("renew", day2_csr_dir=str(ca / "csrs"), **ONLY).fails("is refused", says)


def test_the_answers_are_installed_with_their_intermediate(cluster, ca):
    for request in ca.glob("csrs/*/*.csr"):
        sign(ca, request)
    cluster.play("renew", day2_csr_dir=str(ca / "csrs"), **ONLY).succeeds()
    for host in cluster.control_plane:
        assert "issuing" in host.served(6443, "-issuer") and host.lasts(LEAF, 190)
        host.sh(f"curl -sf --cacert {PKI}/ca.crt https://{host.ip}:6443/readyz")
    cluster.assert_nothing_to_do("renew", day2_csr_dir=str(ca / "csrs"), **ONLY)
