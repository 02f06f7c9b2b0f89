import pytest
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.table import full_table, table
from unit.report.samples import UNREAD, ca, cert, host, mixed_fleet, stamp

LONG = "worker-{:04}.rack-12.production.eu-central.kubernetes.internal.example.org"
CONTROL_PLANE = [
    *("apiserver", "apiserver-etcd-client", "apiserver-kubelet-client", "front-proxy-client", "front-proxy-ca"),
    *("admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf"),
    *("etcd-ca", "etcd-server", "etcd-peer", "etcd-healthcheck-client"),
]


def healthy_fleet(pattern):
    """2,000 hosts, on which each certificate ends on another day than on any other host."""
    hosts = {}
    for number in range(2000):
        name = pattern.format(number)
        names = ["kubelet.conf", "kubelet-serving", f"node-{name}", f"member-{name}", f"admin-{name}", f"{name}-cni"]
        names += CONTROL_PLANE if number < 3 else []
        hosts[name] = host(ca(), *(cert(each, 2100 - number) for each in names))
    return hosts


def rows(lines):
    return [line.split() for line in lines]


def test_the_full_table_has_unknown_and_missing_first_then_the_soonest_expiry():
    assert full_table(mixed_fleet())[:11] == [
        "7 hosts (1 unknown), 8 certificates: 1 missing, 1 expired, 2 due, 4 ok",
        "",
        "HOST     CERTIFICATE  STATUS   EXPIRES     DAYS  REASON",
        "unread   -            unknown  -              -  timed out",
        "lost     apiserver    missing  -              -  /pki/apiserver.crt: it is missing",
        "late     apiserver    expired  2030-02-27    -2  it is expired",
        "soon     admin.conf   due      2030-03-06     5  it is due",
        "soon     apiserver    due      2030-03-21    20  it is due",
        "stale    apiserver    ok       2030-09-17   200  it is ok",
        "turning  apiserver    ok       2030-11-06   250  it is ok",
        "fine     apiserver    ok       2030-12-26   300  it is ok",
    ]


def test_the_full_table_names_every_host():
    hosts = {f"n{number}": host(cert(), notes=["same"]) for number in range(300)}
    words = " ".join(full_table(hosts)).replace(",", "").replace(":", "").split()
    assert all(words.count(name) == 2 for name in hosts)


def test_problems_come_first_and_what_is_healthy_is_folded():
    lines = table(mixed_fleet())
    assert rows(lines[:9]) == [*rows(full_table(mixed_fleet())[:8]), []]
    assert lines[lines.index("Notes:") + 3 : lines.index("To do:") - 1] == [
        "HEALTHY    HOSTS  SOONEST     DAYS  ON",
        "apiserver  3      2030-09-17   200  stale",
        "ca         1      2038-05-18  3000  fine",
    ]


@pytest.mark.parametrize("pattern", ["n{}", LONG, "node-{}", "10.0.0.{}"])
def test_2000_healthy_hosts_fit_60_lines(pattern):
    lines = table(healthy_fleet(pattern))
    assert len(lines) <= 60
    assert ["apiserver-etcd-client", "3", stamp(2098)[:10], "2098", pattern.format(2)] in rows(lines)
    for name in ("kubelet.conf", "node-HOST", "member-HOST", "admin-HOST", "HOST-cni"):
        assert [name, "2,000", stamp(101)[:10], "101", pattern.format(1999)] in rows(lines)


def test_certificates_that_kubespray_named_after_other_hosts_are_folded():
    lines = table({"etcd1": host(*(cert(f"node-w{number}", 100 + number) for number in range(500)))})
    assert rows(lines[3:]) == [["node-HOST", "1", stamp(100)[:10], "100", "etcd1"]]


def test_rare_names_share_a_row_that_keeps_their_soonest_expiry():
    lines = table({f"n{number}": host(ca(), cert(f"own{number}", 100 + number)) for number in range(2000)})
    assert len(lines) <= 60
    assert rows(lines)[-2][:2] == ["ca", "2,000"]
    assert rows(lines)[-1] == ["1,961", "other", "names", "1,961", stamp(139)[:10], "139", "n39"]


def test_a_host_that_is_named_like_a_certificate_does_not_rename_it():
    lines = table({"etcd": host(cert("etcd-peer"), cert("etcd-server", 3)), "ca": host(ca())})
    assert rows(lines)[3][:2] == ["etcd", "etcd-server"]
    assert [row[0] for row in rows(lines)[6:8]] == ["etcd-peer", "ca"]


def test_one_problem_among_2000_hosts_is_the_first_row():
    hosts = healthy_fleet("n{}")
    hosts["n1234"]["certificates"][3] = cert("node-n1234", -1)
    assert rows(table(hosts))[3][:3] == ["n1234", "node-n1234", "expired"]


@pytest.mark.parametrize("pattern", ["n{:04}", LONG])
@pytest.mark.parametrize(
    ("results", "says"),
    [
        (lambda name, n: host(cert(days=-1 - n, reason=f"expired on {stamp(-1 - n)[:10]}")), "expired 2024-09-08"),
        (lambda name, n: host(cert(f"node-{name}", None)), "/pki/node-HOST.crt: it is missing"),
        (lambda name, n: {"unknown": f"no route to 10.0.{n // 250}.{n % 250}"}, "no route to 10.0.0.0 (on "),
        (lambda name, n: {"unknown": f"no route to 2001:db8::{n:x}"}, "numbers differ on the others"),
        (lambda name, n: host(cert(), notes=[f"it has run for {n} days"]), "more: it has run for 0 days"),
        (
            lambda name, n: host(cert(), pending_restarts=["etcd"], restart_reasons={"etcd": f"member-{name}.pem"}),
            "more: etcd: member-HOST.pem",
        ),
    ],
)
def test_the_same_problem_on_2000_hosts_is_given_once(pattern, results, says):
    lines = table({pattern.format(number): results(pattern.format(number), number) for number in range(2000)})
    assert len(lines) <= 30
    assert says in " ".join(" ".join(lines).split())


def test_hosts_that_share_a_problem_are_named():
    few = table({name: host(cert(days=3)) for name in ("cp1", "cp2", "cp3")})
    assert few[3].startswith("cp1, cp2, cp3  apiserver ")
    hosts = {f"worker{number:02}": host(cert(days=3)) for number in range(50)}
    many = table(hosts)
    assert many[3].startswith("50 hosts ")
    assert " ".join(many[4 : many.index("To do:")]).replace(",", "").split() == ["on", *hosts]


def test_no_problem_hides_behind_a_common_one():
    hosts = {f"n{number}": host(cert(days=3, reason="lacks SANs: 192.0.2.1")) for number in range(500)}
    odd = {
        "number": [cert(days=3, reason="lacks SANs: 192.0.2.2")],
        "word": [cert(days=3, reason="lacks SANs: api")],
        "status": [cert(days=3, status="invalid", reason="lacks SANs: 192.0.2.1")],
        "names": [cert(f"c{number}", 3) for number in range(80)],
        "files": [cert("twin", None, path=f"/pki/{number}.crt") for number in range(9)],
    }
    lines = table({**hosts, **{name: host(*found) for name, found in odd.items()}})
    for name, found in odd.items():
        assert [row[0] for row in rows(lines[: lines.index("To do:")]) if row].count(name) == len(found)


def test_restarts_rotations_notes_and_fixes_follow():
    text = "\n".join(full_table(mixed_fleet()))
    assert (
        "Pending restarts:\n  stale: etcd: peer.crt changed\n\n"
        "Rotations under way:\n  turning: the etcd CA is at the stage trust\n\n"
        "Notes:\n  turning: kube-vip uses admin.conf\n\n"
        "To do:\n  unread: "
    ) in text


def test_days_are_counted_to_the_ca_that_ends_first():
    leaf = cert(status="due", expires=stamp(9))
    assert table({"a": host(leaf, ca(days=9))})[3].split()[:5] == ["a", "apiserver", "due", "2030-03-10", "9"]
    assert table({"a": host(leaf)})[3].split()[:5] == ["a", "apiserver", "due", "2030-03-10", "-"]


def test_long_and_awkward_text_fits_a_terminal():
    why = 'ssh said "no"\r\n\x1b[31m' + "word " * 80
    lines = table({"a": {**UNREAD, "unknown": why}, "node." * 12: host(cert("n" * 30), notes=[why])})
    assert max(map(len, lines)) <= 125
    assert all(line.isprintable() for line in lines)
    assert 'ssh said "no"' in lines[3]
    assert " ".join(lines).count("word") == 160


def test_a_note_on_many_hosts_is_given_once():
    assert table({name: host(cert(), notes=["same"]) for name in "ba"})[2:4] == ["Notes:", "  a, b: same"]


def test_having_nothing_to_report_is_said():
    assert table({}) == ["0 hosts, 0 certificates"]
    assert table({"a": host()})[-1] == "  a: no certificates were found"
