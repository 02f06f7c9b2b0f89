"""What the real operations print on a simulated cluster: one plan first, and one summary last that is true of all."""

import re

import pytest
from simulation import faults, modules
from simulation.defrag import Defrag
from simulation.encryption import Encrypt
from simulation.flags import FATAL
from simulation.kubelets import FIELD, WANTED, Configure
from simulation.playbook import Playbook
from simulation.sa_key import RotateKey

SUMMARY = "Run .* (is done|has failed)|Nothing is due"


def numbers_of(pattern, lines):
    return [number for number, line in enumerate(lines) if re.match(pattern, line)]


def parts_of(run):
    """Return the one plan, which comes first, the lines of the work, and the one summary, which comes last."""
    lines = run.lines
    assert numbers_of("Plan of run", lines) == [0]
    (summary,) = numbers_of(SUMMARY, lines)
    work = numbers_of(r"\w+(: | has failed| is unreachable)", lines)[0]
    # A stage is named once in the plan, and once when it begins.
    if lines[work - 1] in lines[: work - 1] and lines[work - 1].startswith("Stage"):
        work -= 1
    assert not numbers_of(r"\w+: turn \d|Stage \d", lines[summary:])
    return "\n".join(lines[:work]), lines[work:summary], "\n".join(lines[summary:])


def stages_in(lines):
    return re.findall(r"(?m)^Stage (\d of \d)", "\n".join(lines))


def test_reconcile_with_nothing_due_for_the_kubelets_has_one_plan_for_the_flags():
    with Configure(3, 0, flags="good").cluster() as world:
        assert not Playbook(world, "first", "kubelet", {"day2_kubelet_config": {FIELD: WANTED}}).run().failure
        run = world.playbook("one").run()
    plan, work, summary = parts_of(run)
    assert "kube-apiserver: v=2" in plan and "3. cp3" in plan and FIELD not in plan and "Stage" not in plan
    assert len(numbers_of(r"cp\d: restarted kube-apiserver", work)) == 3
    assert summary.startswith(f"Run {run.id} is done")
    assert "cp1, cp2, cp3: changed 1 setting; restarted kube-apiserver" in summary


def test_the_plan_of_reconcile_has_both_stages_each_with_its_own_changes():
    with Configure(2, 0, flags="good").cluster() as world:
        run = world.playbook("one").run()
    plan, work, summary = parts_of(run)
    first, second = plan.split("Stage 2 of 2")
    assert "Stage 1 of 2" in first and f"{FIELD}={WANTED}" in first and "kube-apiserver" not in first
    assert "kube-apiserver: v=2" in second and FIELD not in second
    assert stages_in(work) == ["1 of 2", "2 of 2"]
    assert summary.startswith(f"Run {run.id} is done") and "kubelet" in summary and "kube-apiserver" in summary


def test_when_the_second_stage_of_reconcile_fails_the_summary_says_what_the_kubelets_keep():
    with Configure(2, 0, flags=FATAL).cluster() as world:
        run = world.playbook("one", is_faulty=True).run()
        world.require_undone()
    _, _, summary = parts_of(run)
    assert summary.startswith(f"Run {run.id} has failed on cp1 in stage 2 of 2")
    assert "kube-apiserver on cp1 did not come up" in summary
    assert "What this run has done:\n  cp1, cp2, w1: changed 2 settings; restarted kubelet\n" in summary
    assert f"cp1, cp2, w1: keeps 2 files of run {run.id} (kubelet.yaml" in summary
    assert summary.endswith("run day2.kubeadm.rollback to put all of it back.")


def test_the_summary_says_which_kubelets_have_gone_back():
    with Configure(1, 0, workers=5, fails_from="w3").cluster() as world:
        run = world.playbook("one", is_faulty=True).run()
    _, _, summary = parts_of(run)
    assert summary.startswith(f"Run {run.id} has failed on w3,")
    assert "  cp1, w1, w2: changed 2 settings; restarted kubelet\n" in summary
    assert "  w3: changed 2 settings; restarted kubelet; then undid the kubelet's change\n" in summary
    assert "w4" not in summary


@pytest.mark.parametrize(
    ("story", "total", "outcome"),
    [
        (Encrypt(3, 0), 3, "Encryption at rest is on for secrets."),
        (Encrypt(2, 0, goal="rotate"), 3, "Encryption at rest is on, with a new key."),
        (Encrypt(2, 0, is_kubespray=True), 3, "Encryption at rest is on for secrets."),
        (Encrypt(2, 0, goal="rotate", is_kubespray=True), 6, "Encryption at rest is on, with a new key."),
    ],
    ids=["enabled", "rotate", "enabled on Kubespray", "Kubespray's two passes"],
)
def test_encryption_numbers_its_stages_and_ends_with_the_outcome(story, total, outcome):
    with story.cluster() as world:
        run = world.playbook("one", story.goal).run()
    plan, work, summary = parts_of(run)
    assert stages_in([plan]) == stages_in(work) == [f"{number} of {total}" for number in range(1, total + 1)]
    assert summary.startswith(f"Run {run.id} is done")
    assert run.lines[-2] == outcome and run.lines[-1].startswith("Back up the new key now: run day2.kubeadm.backup")


def lose_after_a_stage(monkeypatch, machine):
    """The last host is lost once it has ended the first stage."""

    def call(world, run_id, target, module, args, real=modules.call):
        result = real(world, run_id, target, module, args)
        if target is machine and args.get("options", {}).get("step") == "finalize":
            faults.lost_host(world, machine)
        return result

    monkeypatch.setattr(modules, "call", call)


def test_a_host_that_is_lost_between_two_stages_of_encryption(monkeypatch):
    with Encrypt(3, 0).cluster() as world:
        with monkeypatch.context() as patch:
            lose_after_a_stage(patch, world.machines[-1])
            run = world.playbook("one", "enabled").run()
        world.mend()
        following = world.playbook("next", "enabled").run()
        world.require_reached()
    _, work, summary = parts_of(run)
    assert stages_in(work) == ["1 of 3"] and "cp3 is unreachable: Failed to connect" in summary
    assert "The rotation of the encryption key is half done" in summary and "run the same command again" in summary
    assert "Encryption at rest is on" not in summary
    plan, work, _ = parts_of(following)
    assert "An earlier run has done that" in plan and stages_in(work) == ["2 of 3", "3 of 3"]


def test_a_host_that_is_lost_between_the_two_stages_of_an_abort(monkeypatch):
    with RotateKey(3, 0).cluster() as world:
        assert not any(world.playbook(stage, stage).run().failure for stage in ("trust", "issue"))
        lose_after_a_stage(monkeypatch, world.control_plane[-1])
        run = world.playbook("one", "abort").run()
    _, _, summary = parts_of(run)
    assert "cp3 is unreachable" in summary and "is complete" not in summary
    assert "half done" in summary and summary.endswith("run again with day2_sa_key_stage=abort.")


def test_a_defrag_that_fails_on_its_second_host_says_that_the_first_is_done():
    with Defrag(3, 0).cluster() as world:
        world.network.leader, world.network.failing = world.members[2], [world.members[1]]
        run = world.playbook("one").run()
    _, _, summary = parts_of(run)
    assert world.network.defragmented == world.members[:1]
    assert summary.startswith(f"Run {run.id} has failed on cp2,") and "input/output error" in summary
    assert "What this run has done:\n  cp1: etcd: defragmented from 50 to 20 MiB" in summary
    assert "No later member was begun" in summary and not re.search("not touched|Nothing was changed|cp3", summary)
