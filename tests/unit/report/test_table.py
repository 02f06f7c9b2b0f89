from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.table import table
from unit.report.samples import UNREAD, ca, cert, host, mixed_fleet, stamp


def test_unknown_and_missing_come_first_then_the_soonest_expiry():
    assert table(mixed_fleet())[:11] == [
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


def test_restarts_rotations_notes_and_fixes_follow():
    text = "\n".join(table(mixed_fleet()))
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


def test_long_and_awkward_text_fits_a_terminal_and_the_debug_module():
    why = 'ssh said "no"\r\n\x1b[31m' + "word " * 80
    lines = table({"a": {**UNREAD, "unknown": why}, "node." * 12: host(cert("n" * 30), notes=[why])})
    assert max(map(len, lines)) <= 125
    assert all(line.isprintable() and '"' not in line for line in lines)
    assert " ".join(lines).count("word") == 160


def test_a_note_on_many_hosts_is_given_once():
    assert table({name: host(cert(), notes=["same"]) for name in "ba"})[-2:] == ["Notes:", "  a, b: same"]


def test_having_nothing_to_report_is_said():
    assert table({}) == ["0 hosts, 0 certificates"]
    assert table({"a": host()})[-1] == "  a: no certificates were found"
