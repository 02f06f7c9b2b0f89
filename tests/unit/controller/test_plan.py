"""The plan: its order, its words, and its file."""

import json
import re
import threading

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import ALL
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.outcome import Survey
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.plugin_utils import output
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.words import WIDTH
from ansible_collections.day2.kubeadm.plugins.plugin_utils.rollout.plan import plan_for
from ansible_collections.day2.kubeadm.plugins.plugin_utils.rollout.plan_text import plan_lines
from ansible_collections.day2.kubeadm.plugins.plugin_utils.run_state import RunState
from unit.host.folder import Folder


def due(**more):
    return Survey(changed=True, **more)


def order(surveys, workers=(), may_start_without_quorum=False):
    return [turn.host for turn in plan_for(surveys, workers, may_start_without_quorum).turns]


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
    assert plan_for(surveys, (), may_start_without_quorum=True).revive
    assert not plan_for({**surveys, "cp3": due()}, (), may_start_without_quorum=True).revive


def test_what_hosts_share_is_shown_once_and_nothing_is_cut_off():
    def survey(*own):
        edits = [{"name": f"flag-{number}", "before": None, "after": "x" * 50} for number in range(20)]
        return due(
            why=dict.fromkeys(own, "expires soon"),
            changes=dict.fromkeys(ALL, edits),
            restarted=list(ALL),
            reasons=dict.fromkeys(ALL, "it must load " + ", ".join(f"/etc/kubernetes/{n}.crt" for n in range(40))),
        )

    lines = plan_lines(plan_for({"cp1": survey("super-admin.conf"), "cp2": survey(), "cp3": survey()}, (), False))
    text = " ".join(" ".join(lines).split())
    assert text.count("flag-19=") == text.count("39.crt") == len(ALL) and max(map(len, lines)) <= WIDTH
    assert lines[-3:] == [
        "2. cp2: the same as cp1, but instead",
        "   install   nothing",
        "3. cp3: the same as cp2",
    ]


def test_workers_that_are_alike_share_their_lines():
    surveys = {f"w{number}": due(restarted=["kubelet"], reasons={"kubelet": "forced"}) for number in range(2000)}
    assert len(plan_lines(plan_for(surveys, surveys, False))) == 2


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


def test_one_of_several_busy_hosts_breaks_each_silence(monkeypatch, tmp_path):
    ticks, said, now = [], [], [1000.0]
    monkeypatch.setattr(output.time, "time", lambda: now[0])
    monkeypatch.setattr(output.clock, "every", lambda _, tick: ticks.append(tick) or threading.Lock())

    def busy(host):
        def report(seconds):
            said.append((now[0] - 1000, f"{host} {seconds:.0f}"))

        return output.showing_progress(RunState(tmp_path), lambda: True, report)

    with busy("cp1"), busy("cp2"):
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
