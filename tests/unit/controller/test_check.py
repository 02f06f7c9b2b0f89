"""The role check, on a folder."""

import json

from cluster import vault
from unit.host.folder import Folder


def test_faults_in_the_inventory_are_findings_and_the_verdict_comes_last(plays, tmp_path):
    folder, secret = Folder(tmp_path), "73519"
    plays.variables(
        f"""
day2_scheduler_extra_args:
  v: "2"
  kube-api-burst: {vault.inline(secret)}
day2_etcd_extra_args: {{snapshot-count: "{{{{ undefined }}}}"}}
day2_kubelet_config: [nonsense]
day2_encryption: {vault.inline("hunter2hunter2")}
"""
    )
    before = folder.contents()
    outcome = [{"debug": {"msg": "LAST {{ day2_outcome.summary[-1] }}"}}]
    text = plays.run(plays.on_folder("check", folder, tasks=outcome), "-vvv", day2_report_dir="report")
    found = " ".join(
        each["message"] for each in json.loads((plays.folder / "report/report.json").read_text())["findings"]
    )
    assert "in v (is unset, should be 2), kube-api-burst, " in found
    assert "snapshot-count of day2_etcd_extra_args is skipped" in found and "day2_kubelet_config must be a map" in found
    assert "LAST Attention: cluster k has 4 findings. The run passes only because day2_fail_on" in text
    assert "day2_encryption is" in found and "hunter2" not in found + text
    assert secret not in found and folder.contents() == before and not folder.state.exists()
