import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import FormatError
from ansible_collections.day2.kubeadm.plugins.module_utils.pki import issue
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.certificates import Identity, chain_to, leaf_first
from cryptography import x509
from unit.config.shapes import cases
from unit.pki.made import DAY, NOW, authority, identity, key, leaf

ROOT_CA = authority("root")
MIDDLE_CA = authority("middle", parent=ROOT_CA)
ROOT, MIDDLE, LEAF = ROOT_CA.certificate, MIDDLE_CA.certificate, leaf(MIDDLE_CA)
SHORT_ROOT = authority("root", days=1).certificate
NAMESAKE = issue.self_sign(ROOT, key("other"), DAY, NOW)
NO_SUBORDINATES = Identity(ROOT.name, [x509.Extension(x509.BasicConstraints.oid, True, x509.BasicConstraints(True, 0))])


@cases(
    "extra, trusted, chain",
    {
        "intermediate beside the leaf": ([MIDDLE], [ROOT], [MIDDLE, ROOT]),
        "intermediate trusted": ([], [ROOT, MIDDLE], [MIDDLE]),
        "intermediate missing": ([], [ROOT], None),
        "root only brought along": ([MIDDLE, ROOT], [], None),
        "same name, other key": ([MIDDLE], [NAMESAKE], None),
        "root renewed": ([MIDDLE], [SHORT_ROOT, ROOT], [MIDDLE, ROOT]),
        "root allows no intermediate": ([MIDDLE], [authority("root", identity=NO_SUBORDINATES).certificate], None),
        "trusted itself": ([], [LEAF], []),
    },
)
def test_chains(extra, trusted, chain):
    assert chain_to(LEAF, extra, trusted) == chain


def test_an_end_certificate_is_no_issuer():
    not_a_ca = authority("cp2", parent=ROOT_CA, identity=identity("cp2"))
    assert chain_to(leaf(not_a_ca), [not_a_ca.certificate], [ROOT]) is None


def test_the_leaf_is_found_in_any_order():
    assert leaf_first([ROOT, MIDDLE, LEAF]) == [LEAF, ROOT, MIDDLE]


def test_two_leaves_are_ambiguous():
    with pytest.raises(FormatError, match="2 end certificates"):
        leaf_first([LEAF, leaf(ROOT_CA)])
