from ansible_collections.day2.kubeadm.plugins.module_utils.pki.certificates import CLIENT, SERVER
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.status import Needs, judge
from unit.config.shapes import cases
from unit.pki.made import DAY, NOW, authority, leaf

PAST = NOW - 10 * DAY


@cases(
    "own, issuer, needs, verdict",
    {
        "fine": ({"days": 31}, {}, Needs(["CP1"], [CLIENT]), ("ok", "expires on 2030-07-02", False)),
        "due to the second": ({"days": 30}, {}, Needs(), ("due", "expires soon, on 2030-07-01", False)),
        "expired to the second": (
            {"days": 10, "start": PAST},
            {},
            Needs(["new"]),
            ("expired", "expired on 2030-06-01", True),
        ),
        "from the future": (
            {"start": NOW + DAY},
            {},
            Needs(),
            ("not_yet_valid", "valid only from 2030-06-01 23:55 UTC; check this host's clock", False),
        ),
        "SAN added": ({}, {}, Needs(["cp1", "new"]), ("due", "lacks SANs: new", True)),
        "server usage only": (
            {"usages": [SERVER]},
            {},
            Needs(usages=[SERVER, CLIENT]),
            ("due", "lacks the usage clientAuth", True),
        ),
        "CA ends first": ({}, {"days": 100}, Needs(), ("ok", "its CA (CN=kubernetes) expires on 2030-09-09", False)),
        "CA due": ({}, {"days": 5}, Needs(), ("due", "its CA (CN=kubernetes) expires soon, on 2030-06-06", False)),
        "CA expired": (
            {},
            {"days": 5, "start": PAST},
            Needs(),
            ("expired", "its CA (CN=kubernetes) expired on 2030-05-27", False),
        ),
        "CA from the future": (
            {},
            {"start": NOW + DAY},
            Needs(),
            (
                "not_yet_valid",
                "its CA (CN=kubernetes) is valid only from 2030-06-01 23:55 UTC; check this host's clock",
                False,
            ),
        ),
    },
)
def test_verdicts(own, issuer, needs, verdict):
    assert judge(leaf(authority(), **own), [authority(**issuer).certificate], needs, 30 * DAY, NOW) == verdict
