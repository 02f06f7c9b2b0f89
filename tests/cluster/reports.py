"""Run check, read its report, and follow its advice."""

import json
import re
import shlex

GATE = {"day2_fail_on": ["unhealthy", "drift"]}


def check(cluster, folder, *arguments, **variables):
    """Return the run, with its `report`, its `findings` and the `commands` of its list of things to do."""
    run = cluster.play("check", *arguments, day2_report_dir=str(folder), **variables).wait()
    assert (folder / "report.json").exists(), repr(run)
    run.report = json.loads((folder / "report.json").read_text())
    run.findings = run.report["findings"]
    run.commands = re.findall(r"(?m)^ +ansible-playbook -i INVENTORY day2\.kubeadm\.(.*)$", run.raw)
    return run


def about(run, *words):
    """The kind and the hosts of the one finding that has all these words."""
    found = [each for each in run.findings if all(word in each["message"] for word in words)]
    assert len(found) == 1, run.findings
    return found[0]["kind"], found[0]["hosts"]


def follow(cluster, run, **variables):
    """Run the advised commands as they are printed, with the variables that stand for the inventory."""
    assert run.commands, repr(run)
    for command in run.commands:
        cluster.play(*shlex.split(command), **variables).succeeds()
