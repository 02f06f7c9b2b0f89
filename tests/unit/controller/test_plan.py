"""The plan: its order, its words, and its file."""

import json
import re
import threading

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import ALL
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.outcome import Survey
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.plugin_utils import voice
from ansible_collections.day2.kubeadm.plugins.plugin_utils.roll.plan import plan_for
from ansible_collections.day2.kubeadm.plugins.plugin_utils.roll.telling import WIDTH, plan_lines
from unit.host.folder import Folder


def due(**more):
    return Survey(changed=True, **more)


def order(surveys, workers=(), may_revive=False):
    return [turn.host for turn in plan_for(surveys, workers, may_revive).turns]


def test_what_is_down_goes_first_then_what_was_cut_short_and_workers_last():
    surveys = {"w1": due(), "cp1": due(), "cp2": due(interrupted=True), "cp3": due(down=["etcd"]), "cp4": Survey()}
    assert order(surveys, ["w1"]) == ["cp3", "cp2", "cp1", "w1"]


def test_etcds_leader_goes_last_unless_it_needs_repair():
    assert order({"cp1": due(leads=True), "cp2": due(), "w1": due()}, ["w1"]) == ["cp2", "cp1", "w1"]
    assert order({"cp1": due(), "cp2": due(leads=True, interrupted=True)}) == ["cp2", "cp1"]


def test_an_expired_cluster_is_for_recover():
    surveys = {"cp1": due(quorum=False, expired=True), "cp2": due(quorum=False)}
    with pytest.raises(Day2Error, match=r"day2\.kubeadm\.recover"):
        order(surveys)
    assert plan_for(surveys, (), may_revive=True).revive
    assert not plan_for({**surveys, "cp3": due()}, (), may_revive=True).revive


def test_three_hosts_whose_large_turns_all_differ_fit_40_lines():
    def survey(host):
        return due(
            why={f"certificate-{number}": f"lacks SANs: {host}-{number}" for number in range(14)},
            changes={name: [{"name": "v", "before": "1", "after": host * 50}] * 20 for name in ALL},
            restarted=[name for name in ALL if name != "etcd-events"],
            reasons=dict.fromkeys(ALL, "it must load " + ", ".join(f"/etc/kubernetes/{n}.crt" for n in range(40))),
        )

    lines = plan_lines(plan_for({host: survey(host) for host in ("cp1", "cp2", "cp3")}, (), False), "R", False)
    assert len(lines) <= 40 and max(map(len, lines)) <= WIDTH
    assert [line for line in lines if line[0].isdigit()] == ["1. cp1", "2. cp2", "3. cp3"]
    assert sum("restart" in line for line in lines) == 15


def test_workers_that_are_alike_share_their_lines():
    surveys = {f"w{number}": due(restarted=["kubelet"], reasons={"kubelet": "forced"}) for number in range(2000)}
    assert len(plan_lines(plan_for(surveys, surveys, False), "R", False)) == 3


@pytest.mark.parametrize("check", [["--check"], []], ids=["check mode", "for real"])
def test_a_run_shows_its_plan_and_writes_it(plays, tmp_path, check):
    folder = Folder(tmp_path / "host", days_left=10)
    before = folder.contents()
    variables = {"day2_plan_file": "out/plan.json", "day2_scheduler_extra_args": {"v": 3, "a-token": "marked7q4z"}}
    text = plays.run(plays.on_folder("reconcile", folder), *check, **variables)
    written = (tmp_path / "out/plan.json").read_text()
    plan = json.loads(written)
    assert set(plan) == {"format", "run", "turns"} and plan["format"] == 1
    (turn,) = plan["turns"]
    assert (turn["host"], turn["restarts"]) == ("cp1", [])
    assert "kube-scheduler: v=3" in turn["changes"] and any("apiserver: expires soon" in e for e in turn["changes"])
    assert f"Plan of run {plan['run']}" in text and re.search(r"(?m)^   set +kube-scheduler: v=3", plays.raw)
    assert "7q4z" not in text + written
    assert (folder.contents() == before) == bool(check)
    assert (f"day2.kubeadm.rollback -e day2_rollback_run={plan['run']}" in text) != bool(check)


def test_an_idle_run_says_so_and_writes_an_empty_plan(plays, tmp_path):
    text = plays.run(plays.on_folder("renew", Folder(tmp_path / "host")), day2_plan_file="plan.json")
    assert "Nothing is due" in text and json.loads((tmp_path / "plan.json").read_text())["turns"] == []


def test_a_plan_that_cannot_be_written_stops_the_roll(plays, tmp_path):
    folder = Folder(tmp_path / "host", days_left=10)
    before, blocked = folder.contents(), plays.write("file", "") + "/plan.json"
    assert "cannot be written" in plays.run(plays.on_folder("renew", folder), ok=False, day2_plan_file=blocked)
    assert folder.contents() == before


def test_one_of_several_busy_hosts_breaks_each_silence(monkeypatch):
    ticks, said, now = [], [], [1000.0]
    monkeypatch.setattr(voice.time, "time", lambda: now[0])
    monkeypatch.setattr(voice, "say", lambda lines: said.append((now[0] - 1000, *lines)))
    monkeypatch.setattr(voice.clock, "every", lambda _, tick: ticks.append(tick) or threading.Lock())
    with voice.breaking_silence(lambda seconds: f"cp1 {seconds:.0f}"), voice.breaking_silence(lambda _: "cp2"):
        for _ in range(20):
            now[0] += 1
            for tick in ticks:
                tick()
    assert said == [(5, "cp1 5"), (12, "cp1 12"), (19, "cp1 19")]


def test_the_first_host_that_restarts_anything_is_the_canary_even_a_worker():
    surveys = {"cp1": due(), "w1": due(), "w2": due(restarted=["kubelet"]), "w3": due(restarted=["kubelet"])}
    turns = plan_for(surveys, ["w1", "w2", "w3"], False, canary=True).turns
    assert [(turn.host, turn.in_batch, turn.is_canary) for turn in turns] == [
        ("cp1", False, False),
        ("w2", False, True),
        ("w1", True, False),
        ("w3", True, False),
    ]
