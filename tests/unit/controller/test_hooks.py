"""The operator's task files around each turn, and the pause between turns."""

import json

import pytest
import yaml
from unit.host.folder import Folder

LOG = """
- shell: echo "$LINE" >> {{ playbook_dir }}/log
  environment:
    LINE: "WHEN {{ day2_turn.host }} {{ day2_turn.changes | length }} {{ day2_turn_failed | default('-') }}"
- fail: {msg: the hook says no}
  when: inventory_hostname == fails_WHEN | default('')
"""


@pytest.fixture
def hosts(plays, tmp_path):
    """cp2 has nothing due."""
    names = ("cp1", "cp2", "cp3", "cp4", "w1", "w2", "w3")
    folders = {name: Folder(tmp_path / name, days_left=300 if name == "cp2" else 10) for name in names}
    plays.write("inventory/hosts", "[kube_control_plane]\ncp[1:4]\n[kube_node]\nw[1:3]\n")
    for when in ("before", "after"):
        plays.write(f"{when}.yml", LOG.replace("WHEN", when))
    plays.variables("day2_before_turn: before.yml\nday2_after_turn: after.yml\nday2_worker_batch: 2\n")
    return folders


def renew(plays, *arguments, ok=True, keywords=None, **variables):
    text = plays.run(plays.on_folders("renew", **(keywords or {})), *arguments, ok=ok, **variables)
    log = plays.folder / "log"
    return text, [line.split() for line in log.read_text().splitlines()] if log.exists() else []


def contents(hosts, *names):
    return [hosts[name].contents() for name in names]


def test_they_run_in_order_and_only_for_hosts_that_have_a_turn(plays, hosts):
    _, log = renew(plays, day2_plan_file="plan.json")
    steps = [(when, host) for when, host, *_ in log]
    assert steps[:6] == [(when, host) for host in ("cp1", "cp3", "cp4") for when in ("before", "after")]
    assert [sorted(steps[6:8]), sorted(steps[8:10])] == [[(when, "w1"), (when, "w2")] for when in ("before", "after")]
    assert steps[10:] == [("before", "w3"), ("after", "w3")]
    planned = {turn["host"]: turn["changes"] for turn in json.loads((plays.folder / "plan.json").read_text())["turns"]}
    assert all(int(count) == len(planned[host]) > 0 for _, host, count, _ in log)
    assert {failed for when, *_, failed in log if when == "after"} == {"False"}
    assert renew(plays)[1] == log


@pytest.mark.parametrize("keywords", [{}, {"serial": 2}, {"any_errors_fatal": True}])
def test_a_failure_before_a_turn_stops_the_roll_with_that_host_unchanged(plays, hosts, keywords):
    first, others = contents(hosts, "cp1"), contents(hosts, "cp3", "cp4", "w1")
    text, log = renew(plays, "--limit", "cp*,w1", ok=False, keywords=keywords, fails_before="cp3")
    assert "the hook says no" in text
    assert contents(hosts, "cp1") != first and contents(hosts, "cp3", "cp4", "w1") == others
    assert [(when, host, failed) for when, host, _, failed in log[2:]] == [
        ("before", "cp3", "-"),
        ("after", "cp3", "True"),
    ]


def test_a_failure_after_a_turn_stops_the_roll(plays, hosts):
    others = contents(hosts, "cp3", "w1")
    text, log = renew(plays, "--limit", "cp1,cp3,w1", ok=False, fails_after="cp1")
    assert (
        "cp1: A task of day2_after_turn has failed" in text and len(log) == 2 and contents(hosts, "cp3", "w1") == others
    )


def test_the_second_also_runs_after_a_turn_that_fails(plays, hosts):
    spoil = {"shell": f"for each in {hosts['cp1'].state}/staged/*; do echo damaged > $each; done"}
    plays.write("before.yml", yaml.safe_dump([spoil]))
    others = contents(hosts, "cp3", "w1")
    text, log = renew(plays, "--limit", "cp1,cp3,w1", ok=False)
    assert "Nothing was changed on cp1" in text and contents(hosts, "cp3", "w1") == others
    assert [(when, host, failed) for when, host, _, failed in log] == [("after", "cp1", "True")]


@pytest.mark.parametrize("hooks", [{}, {"day2_before_turn": "", "day2_after_turn": ""}], ids=["hooks", "none"])
def test_a_pause_comes_between_turns_and_not_after_the_last(plays, hosts, hooks):
    text, _ = renew(plays, "--limit", "cp1,cp2,cp3", day2_turn_pause="6s", **hooks)
    assert text.count("pausing for") == 1 and "cp3: pausing for" in text
    assert hooks or text.index("pausing for") < text.rindex("Run day2_before_turn")


@pytest.mark.parametrize(
    ("keywords", "variables", "says"),
    [
        ({}, {"day2_after_turn": "absent.yml"}, "absent.yml) is not a file on the controller"),
        ({"strategy": "free"}, {}, "Use the strategy linear"),
    ],
)
def test_what_cannot_work_is_refused_before_any_turn(plays, hosts, keywords, variables, says):
    before = contents(hosts, "cp1")
    text, log = renew(plays, "--limit", "cp1", ok=False, keywords=keywords, **variables)
    assert says in text and not log and contents(hosts, "cp1") == before


def test_they_run_in_the_handler_too(plays, hosts):
    _, log = renew(plays, "--limit", "cp1,w1", day2_defer_restart=True)
    assert [(when, host) for when, host, *_ in log] == [
        (when, host) for host in ("cp1", "w1") for when in ("before", "after")
    ]
    assert plays.raw.index("RUNNING HANDLER") < plays.raw.index("Plan of run")


def test_one_may_import_a_file_from_its_own_folder(plays, hosts):
    plays.write("hooks/drain.yml", "- import_tasks: log.yml\n")
    plays.write("hooks/log.yml", LOG.replace("WHEN", "imported"))
    _, log = renew(plays, "--limit", "cp1", day2_before_turn="hooks/drain.yml")
    assert [when for when, *_ in log] == ["imported", "after"]


def test_a_failure_stops_the_roll_although_the_play_ignores_errors(plays, hosts):
    before = contents(hosts, "cp1", "cp3")
    text, _ = renew(plays, "--limit", "cp1,cp3", keywords={"ignore_errors": True}, fails_before="cp1")
    assert "A task of day2_before_turn has failed" in text and contents(hosts, "cp1", "cp3") == before
