"""Make docs/report.png from an invented fleet, with Chromium: python -m tools.screenshot"""

from __future__ import annotations

import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from plugins.module_utils.config.durations import iso
from plugins.plugin_utils.report.page import page

NOW = datetime(2030, 3, 1, 6, 0, tzinfo=UTC)


def certificate(name: str, days: int, renewed_by: str = "renew") -> dict[str, Any]:
    ends = NOW + timedelta(days=days, hours=1)
    status, verb = ("expired", "expired") if days < 0 else ("due", "expires soon,") if days < 30 else ("ok", "expires")
    return {
        "name": name,
        "path": f"/etc/kubernetes/pki/{name}.crt",
        "subject": f"CN={name}",
        "not_after": iso(ends),
        "days_left": days,
        "status": status,
        "reason": f"{verb} on {ends:%Y-%m-%d}",
        "renewed_by": renewed_by,
    }


def fleet() -> dict[str, dict[str, Any]]:
    hosts: dict[str, dict[str, Any]] = {}
    ca = certificate("ca", 2570, "rotate_ca")
    for number, days in enumerate((12, 19, 364), 1):
        leaves = [certificate("apiserver", days), certificate("etcd-server", 140), certificate("admin.conf", days + 6)]
        hosts[f"cp{number}"] = {"certificates": [*leaves, ca]}
    hosts["cp3"].update(pending_restarts=["etcd"], restart_reasons={"etcd": "server.crt changed after it started"})
    for number in range(1, 498):
        client = certificate("kubelet-client", 70 + number * 37 % 290, "kubelet")
        serving = certificate("kubelet-serving", {41: -3, 207: 24}.get(number, 45 + number * 53 % 320), "opt_in")
        hosts[f"worker{number:03}"] = {"certificates": [client, serving, ca]}
    hosts["cp1"].update(cluster_name="prod", endpoint="https://api.example.org:6443", version="v1.34.3")
    hosts["cp1"]["nodes"] = {"total": 500, "ready": 500}
    hosts["cp1"]["newest_backup"] = {
        "created": iso(NOW - timedelta(hours=5)),
        "age_seconds": 18000,
        "where": "by the timer on cp1",
    }
    drift = "kubelet differs from the inventory in maxPods (is 150, should be 160). Run day2.kubeadm.kubelet."
    hosts["worker007"]["findings"] = [{"kind": "drift", "message": drift, "fix": "kubelet"}]
    hosts["worker118"] = {"unknown": "unreachable: connection timed out"}
    return hosts


def main() -> None:
    picture = Path(__file__).resolve().parent.parent / "docs/report.png"
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.html")
        report.write_text(page(fleet(), NOW), encoding="utf-8")
        # Chromium's sandbox does not start as root, and the page is our own.
        options = ["--headless", "--no-sandbox", "--disable-background-networking", "--hide-scrollbars"]
        output = [f"--user-data-dir={folder}/profile", "--window-size=1280,900", f"--screenshot={picture}"]
        subprocess.run(["chromium", *options, *output, report.as_uri()], check=True, timeout=120)


if __name__ == "__main__":
    main()
