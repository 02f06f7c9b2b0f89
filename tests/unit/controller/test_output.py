"""What a whole run prints and publishes, through real Ansible. The simulation has the runs that restart something."""

import json
import os
import re

import pytest
import yaml
from unit.host.folder import Folder

FLAGS = {"profiling": "false", "audit-log-maxage": 30, "audit-policy-file": "/etc/kubernetes/policy.yaml", "v": 2}
FLAGS["admission-control-config-file"] = "/etc/kubernetes/admission.yaml"
FILES = [
    {
        "path": FLAGS["audit-policy-file"],
        "content": {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]},
    },
    {
        "path": "/etc/kubernetes/admission.yaml",
        "content": {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": []},
    },
]
STATS = {
    "ANSIBLE_STDOUT_CALLBACK": "stats",
    "ANSIBLE_CALLBACK_PLUGINS": os.path.join(os.path.dirname(__file__), "callback_plugins"),
}


def folders(plays, days_left, control_plane=3, workers=0):
    names = [*(f"cp{n + 1}" for n in range(control_plane)), *(f"w{n + 1}" for n in range(workers))]
    groups = {"kube_control_plane": names[:control_plane], "kube_node": names[control_plane:]}
    plays.write(
        "inventory/hosts",
        "".join(f"[{name}]\n" + "".join(f"{host}\n" for host in hosts) for name, hosts in groups.items()),
    )
    return {name: Folder(plays.folder / name, days_left=days_left) for name in names}


def own_lines(plays):
    """The output without Ansible's banners and results."""
    theirs = ("TASK [", "PLAY ", "ok:", "skipping:", "changed:", "included:", "fatal:", "[ERROR]", "[WARNING]")
    return [line for line in plays.raw.partition("PLAY RECAP")[0].splitlines() if line and not line.startswith(theirs)]


def test_a_diff_that_hosts_share_is_shown_once_and_the_plan_is_whole(plays):
    # The hosts share one folder, as real ones share their paths. Check mode leaves it alone.
    folder = folders(plays, 300)["cp1"]
    given = {"day2_apiserver_extra_args": FLAGS, "day2_files": FILES}
    text = plays.run(plays.on_folder("control_plane", folder), "--check", "--diff", **given)
    assert text.count("+audit-log-maxage=30") == text.count("+kind: Policy") == 1
    assert "kube-apiserver.yaml on cp1, cp2, cp3" in text
    plan = text.partition("Plan of run")[2].partition("TASK [")[0]
    assert all(plan.count(f"{flag}=") == 1 for flag in FLAGS) and "and more" not in plan
    assert "2. cp2: the same as cp1 3. cp3: the same as cp1" in plan
    assert own_lines(plays)[-1].startswith("Check mode: nothing was changed")


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"day2_restart_timeout": "5 minuets"}, "minuets"),
        ({"day2_scheduler_extra_args": {"config": "/no/such/typo.yaml"}}, "which the pod cannot see"),
    ],
    ids=["on the controller", "on the hosts"],
)
def test_an_error_that_hosts_share_is_shown_once(plays, given, says):
    folders(plays, 300)
    text = plays.run(plays.on_folders("control_plane"), ok=False, **given)
    assert text.count(says) == 1 and "The same on cp2, cp3." in text and text.count("failed=1") == 3


@pytest.mark.parametrize("keywords", [{"serial": 1}, {"strategy": "free"}], ids=["serial", "free"])
def test_a_run_is_done_only_after_its_last_host(plays, keywords):
    hosts = folders(plays, 10)
    text = plays.run(plays.on_folders("renew", **keywords))
    assert text.count("is done, after") == 1 and text.index("is done, after") > text.rindex("turn 1 of 1: install")
    assert re.search(r"is done, after \d+s\. cp\d, cp\d, cp\d: installed", text)
    assert all(each.check()["apiserver"]["days_left"] > 300 for each in hosts.values())


def test_nothing_is_due_is_said_once_and_only_of_the_whole_run(plays):
    hosts = folders(plays, 300, control_plane=2)
    assert plays.run(plays.on_folders("renew", serial=1)).count("Nothing is due") == 1
    plays.write("inventory/host_vars/cp2.yml", "day2_force_renew: true")
    before = hosts["cp2"].contents()
    assert "Nothing is due" not in plays.run(plays.on_folders("renew", serial=1)) and hosts["cp2"].contents() != before


def test_a_workers_tasks_do_not_grow_with_the_number_of_batches(plays):
    folders(plays, 10, control_plane=1, workers=4)
    hook = plays.write("hook.yml", "- debug: {msg: hook}")

    def tasks(batch):
        given = {"day2_before_turn": hook, "day2_after_turn": hook, "day2_worker_batch": batch}
        text = plays.run(plays.on_folders("renew"), "--check", **given)
        assert text.count("prove a batch of workers]") == 4 // batch
        return {
            host: int(ran) + int(skipped)
            for host, ran, skipped in re.findall(r"(w\d) : ok=(\d+) .*?skipped=(\d+)", text)
        }

    in_one = tasks(4)
    assert len(in_one) == 4 and tasks(1) == in_one


def published(plays, *arguments, **variables):
    plays.run(plays.on_folders("renew"), *arguments, env=STATS, **variables)
    return json.loads(re.search(r"(?m)^STATS (.*)", plays.raw)[1])


def test_the_plan_and_the_outcome_are_published_for_awx(plays):
    folders(plays, 10, control_plane=2)
    stats = published(plays, day2_plan_file="plan.json")["_run"]
    assert stats["day2_plan"] == json.loads((plays.folder / "plan.json").read_text())
    outcome = stats["day2_outcome"]
    assert [turn["host"] for turn in stats["day2_plan"]["turns"]] == ["cp1", "cp2"]
    assert (outcome["playbook"], outcome["status"], outcome["errors"]) == ("renew", "changed", {})
    assert outcome["summary"][0].startswith(f"Run {outcome['run']} is done")
    assert published(plays)["_run"]["day2_outcome"]["status"] == "ok"


def test_so_is_a_failure_and_a_program_finds_it_in_the_tasks_result(plays):
    (folders(plays, 10, control_plane=2)["cp2"].pki / "apiserver.crt").write_text("junk")
    outcome = published(plays, ok=False)["_run"]["day2_outcome"]
    assert outcome["status"] == "failed" and list(outcome["errors"]) == ["cp2"]
    assert (
        f"FAILED cp2 {json.dumps(outcome['errors']['cp2'])}" in plays.raw
        and "apiserver.crt" in outcome["errors"]["cp2"]
    )


def test_a_rescue_gets_the_outcome_and_can_roll_back(plays):
    hosts = folders(plays, 10, control_plane=2)
    before = {name: each.contents() for name, each in hosts.items()}
    hook = plays.write("hook.yml", "- {fail: {}, when: inventory_hostname == 'cp2' and day2_outcome is undefined}")
    rescue = [
        {"debug": {"msg": "RESCUED {{ day2_outcome.errors }} on {{ ansible_version.full }}"}},
        {"import_role": {"name": "day2.kubeadm.rollback"}},
    ]
    tasks = [{"block": [{"import_role": {"name": "day2.kubeadm.renew"}}], "rescue": rescue}]
    text = plays.run(plays.on_folders("renew", roles=[], tasks=tasks), day2_before_turn=hook)
    assert "RESCUED {'cp2': " in text and "cp1: keeps" in text
    if " on 2.16." in text:
        # That release takes only the failed host into the rescue, so this is the way that docs/automation.md gives.
        plays.run(plays.on_folders("rollback"))
    assert {name: each.contents() for name, each in hosts.items()} == before


def test_the_facts_say_what_the_latest_role_did(plays):
    folders(plays, 10, control_plane=1)
    checks = [{"assert": {"that": ["'apiserver' in day2_renewed", "day2_restarted == []"]}}]
    checks += [{"include_role": {"name": "day2.kubeadm.renew"}}, {"assert": {"that": "day2_renewed == []"}}]
    assert plays.run(plays.on_folders("renew", tasks=checks)).count("All assertions passed") == 2


def test_a_long_wait_is_named(plays, tmp_path):
    """The host's Python stands in for a turn that waits, and notes that as a real one does."""
    folder = Folder(tmp_path / "host")
    slow = plays.write(
        "python",
        f"#!/bin/sh\nmkdir -p {folder.state}/logs\n"
        f"echo 'waiting for etcd to be healthy' > {folder.state}/logs/one.waiting\n"
        f"for each in $(seq 600); do grep -q 'so far' {tmp_path}/log && break; sleep 0.1; done\necho '{{}}'\n",
    )
    os.chmod(slow, 0o755)
    task = {"day2.kubeadm.component_restart": {"state_dir": str(folder.state), "run_id": "one"}}
    play = yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": [task]}])
    text = plays.run(play, env={"ANSIBLE_LOG_PATH": str(tmp_path / "log")}, ansible_python_interpreter=slow)
    assert re.search(r"cp1: in its turn, \d+s so far, waiting for etcd to be healthy", text)
