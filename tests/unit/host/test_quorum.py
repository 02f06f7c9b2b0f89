import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.etcd import Member
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.quorum import api_refusal_reason, etcd_refusal_reason


def members(shape):
    """u is up, d is down, l is a learner that is up. The first is the one to restart."""
    return [
        Member(str(n), f"m{n}", [], [], kind == "l", "timed out" if kind == "d" else None)
        for n, kind in enumerate(shape, 1)
    ]


@pytest.mark.parametrize(
    ("shape", "allow", "says"),
    [
        ("uuu", "never", None),
        (
            "uud",
            "auto",
            "m3 is unhealthy (timed out), so only 1 of 3 voters would remain and quorum needs 2. Repair m3",
        ),
        ("uud", "always", None),
        ("duu", "never", None),
        ("ddd", "never", None),
        ("uudl", "auto", "only 1 of 3 voters"),
        ("luud", "never", None),
        ("uuuud", "never", None),
        ("uuudd", "auto", "only 2 of 5 voters would remain and quorum needs 3. Repair m4 and m5"),
        ("uuud", "auto", "only 2 of 4 voters"),
        ("u", "auto", None),
        ("u", "never", "Set day2_allow_downtime"),
        ("uu", "auto", None),
        ("uul", "never", "only 1 of 2 voters"),
        ("ud", "auto", "m2 is unhealthy"),
    ],
)
def test_etcd(shape, allow, says):
    everyone = members(shape)
    refusal = etcd_refusal_reason(everyone, everyone[0], allow)
    assert says in refusal if says else refusal is None


@pytest.mark.parametrize(
    ("others", "allow", "says"),
    [
        ({"a": None, "b": "refused"}, "never", None),
        ({"a": "refused"}, "auto", "no other API server is ready (refused)"),
        ({"a": "refused"}, "always", None),
        ({}, "auto", None),
        ({}, "never", "the only API server"),
    ],
)
def test_api_servers(others, allow, says):
    refusal = api_refusal_reason(others, allow)
    assert says in refusal if says else refusal is None
