"""The metrics and the example alerts, as judged by Prometheus's promtool."""

import json
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config.metrics import metrics
from unit.report.samples import AWKWARD, NOW, UNREAD, cert, host, mixed_fleet, stamp

DOCS = Path(__file__).resolve().parents[3] / "docs"
# Where promtool's clock starts.
EPOCH = datetime.fromtimestamp(0, UTC)


def promtool(*args, text=None):
    done = subprocess.run(["promtool", *args], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def samples(text):
    return [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]


def test_promtool_accepts_every_kind_of_finding_and_awkward_text():
    hosts = {**mixed_fleet(), AWKWARD: host(cert(AWKWARD, path="two\nlines\udce9"))}
    assert promtool("check", "metrics", text=metrics(hosts, NOW)) == ""


def test_a_label_reads_back_as_it_was_given():
    series, _ = samples(metrics({AWKWARD: UNREAD}, NOW))[0]
    assert json.loads(series.removeprefix("day2_check_timestamp_seconds{host=").removesuffix("}")) == AWKWARD


def test_expiry_is_that_of_the_chain_and_no_series_repeats():
    found = samples(metrics({"a": host(cert(expires=stamp(2)), cert())}, NOW))
    assert [int(value) for series, value in found if "expiry" in series] == [NOW.timestamp() + 2 * 86400]
    assert len(dict(found)) == len(found)


def test_the_manual_lists_exactly_the_metrics():
    documented = re.findall(r"(?m)^\| `(day2_\w+)` \|", (DOCS / "reports.md").read_text())
    key = {"kind": "encryption", "name": "secretbox:v1:key", "used_for": ["secrets"], "since": stamp(-1)}
    etcd = {"etcd": {"db_size_bytes": 1, "quota_bytes": 2}}
    member = host(findings=[], etcd=etcd, keys=[key], key_rotations={"encryption": "trust"}, last_backup=0)
    written = re.findall(r"# TYPE (\w+)", metrics({**mixed_fleet(), "member": member}, NOW))
    assert sorted(documented) == sorted(written)


def test_the_example_rules_are_valid():
    assert "SUCCESS" in promtool("check", "rules", str(DOCS / "alerts.yml"))


def test_each_alert_fires_on_our_metrics_for_the_right_host(tmp_path):
    hosts = {
        "fine": host(cert(now=EPOCH), cert("kubelet", 20, EPOCH, renewed_by="kubelet")),
        "soon": host(cert(days=20, now=EPOCH)),
        "late": host(cert(days=-1, now=EPOCH)),
        "lost": host(cert(days=None)),
        "stale": host(pending_restarts=["etcd"], rotations={"etcd": "trust"}),
        "unread": UNREAD,
        "odd": host(findings=[{"kind": "drift", "message": "It differs."}]),
        "unsaved": host(last_backup=0),
    }
    series = [{"series": name, "values": f"{value}+0x200"} for name, value in samples(metrics(hosts, EPOCH))]
    firing = {
        "Day2CertificateExpiresSoon": ("2h", ["soon"]),
        "Day2CertificateExpiring": ("2h", ["late"]),
        "Day2CertificateUnusable": ("2h", ["lost"]),
        "Day2RestartPending": ("2h", ["stale"]),
        "Day2Finding": ("2h", ["odd"]),
        "Day2HostUnknown": ("2h", ["unread"]),
        "Day2BackupOld": ("4d", ["unsaved"]),
        "Day2CheckStale": ("3d", list(hosts)),
        "Day2RotationUnfinished": ("8d", [""]),
        "Day2CheckAbsent": ("9d", [""]),
    }
    (group,) = yaml.safe_load((DOCS / "alerts.yml").read_text())["groups"]
    assert set(firing) == {rule["alert"] for rule in group["rules"]}
    checks = [
        {
            "expr": f'count by (host) (ALERTS{{alertname="{alert}",alertstate="firing"}})',
            "eval_time": when,
            "exp_samples": [{"labels": f'{{host="{name}"}}' if name else "{}", "value": 1} for name in names],
        }
        for alert, (when, names) in firing.items()
    ]
    checks.append({"expr": 'ALERTS{host="fine"} or ALERTS{alertname="Day2CheckAbsent"}', "eval_time": "1d"})
    tests = [{"interval": "1h", "input_series": series, "promql_expr_test": checks}]
    suite = tmp_path / "suite.yml"
    suite.write_text(
        json.dumps({"rule_files": [str(DOCS / "alerts.yml")], "evaluation_interval": "1h", "tests": tests})
    )
    assert "SUCCESS" in promtool("test", "rules", str(suite))
