"""Each story notices a mistake in the code that it runs. Without the mistake they pass, in test_stories.py."""

from dataclasses import replace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster import absence
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.gate import Gate
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.restart import Restarter
from ansible_collections.day2.kubeadm.plugins.module_utils.features.drain import recovery
from ansible_collections.day2.kubeadm.plugins.module_utils.features.drain import steps as drain
from ansible_collections.day2.kubeadm.plugins.module_utils.features.hosts import bundle, roster
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation.tokens import TokenKeys
from ansible_collections.day2.kubeadm.plugins.module_utils.node import marker
from ansible_collections.day2.kubeadm.plugins.module_utils.node.data_folder import DataFolder
from ansible_collections.day2.kubeadm.plugins.plugin_utils.maintenance import plan as maintenance_plan
from ansible_collections.day2.kubeadm.plugins.plugin_utils.phases import kubelet
from ansible_collections.day2.kubeadm.plugins.plugin_utils.rollout import kubelets, roll, turns
from ansible_collections.day2.kubeadm.plugins.plugin_utils.rotation import keys
from simulation.defrag import Defrag
from simulation.hosts import Hosts
from simulation.kubelets import Configure
from simulation.maintenance import Maintain
from simulation.replace_member import Replace
from simulation.sa_key import RotateKey


def with_target(patch, change):
    def writes(self, target, real=TokenKeys.writes):
        return real(self, {**target, **change(target)})

    patch.setattr(TokenKeys, "writes", writes)


def signing_before_all_trust(patch):
    with_target(patch, lambda _: {"signer": "new"})


def the_old_key_dropped_as_the_new_one_signs(patch):
    with_target(patch, lambda target: {"only": target["signer"] == "new"})


def the_turn_back_left_out(patch):
    """An abort drops the new key in the same roll in which the old one signs again."""

    def writes(self, target, real=TokenKeys.writes):
        turns_back = self.note and (self.note["signer"], target["signer"]) == ("new", "old")
        return real(self, {**target, "only": True} if turns_back else target)

    patch.setattr(TokenKeys, "writes", writes)


def holders_of_tokens_ignored(patch):
    patch.setattr(keys, "_holders", lambda *_: ())


def the_leadership_kept(patch):
    patch.setattr(Gate, "hand_over_leadership", lambda *_: None)


def the_marker_left(patch):
    patch.setattr(marker, "lift", lambda _: None)


def the_old_data_left_in_place(patch):
    patch.setattr(DataFolder, "set_aside", lambda *_: None)


def kubelets_not_proved(patch):
    patch.setattr(kubelets, "prove_after_turn", lambda *_: {})


def a_kubelet_not_undone(patch):
    patch.setattr(turns, "_can_undo", lambda *_: False)


def the_first_worker_in_a_batch(patch):
    def plan_for(surveys, workers, *more, real=roll.plan_for):
        plan = real(surveys, workers, *more)
        return replace(plan, turns=[replace(each, in_batch=each.host in workers) for each in plan.turns])

    patch.setattr(roll, "plan_for", plan_for)


def the_first_stage_left_out(patch):
    patch.setattr(kubelet, "carry_out", lambda *_: None)


def no_lock_for_the_absent_host(patch):
    patch.setattr(absence, "begin", lambda *_: None)


def the_absent_host_ignored(patch):
    patch.setattr(Gate, "absence_refusal_reason", lambda *_: None)


def no_eviction(patch):
    patch.setattr(drain, "evict_all", lambda *_: None)


def workloads_not_awaited(patch):
    patch.setattr(recovery, "work_error", lambda *_: "")


def the_round_forgotten(patch):
    patch.setattr(maintenance_plan, "RESUMES_WITHIN", 0)


def the_quorum_not_counted(patch):
    patch.setattr(roster, "_has_quorum", lambda _: True)


def keys_for_everyone(patch):
    patch.setattr(bundle, "sealed_for", lambda *given, real=bundle.sealed_for: real(*given[:-1], True))


def the_api_server_left_running(patch):
    patch.setattr(Restarter, "end_api", lambda _: None)


@pytest.mark.parametrize(
    ("mistake", "story", "says"),
    [
        (signing_before_all_trust, RotateKey(2, 0), "would refuse a token"),
        (the_old_key_dropped_as_the_new_one_signs, RotateKey(2, 0, stage="issue"), "would refuse a token"),
        (holders_of_tokens_ignored, RotateKey(2, 0, stage="retire"), "would refuse a token"),
        (the_turn_back_left_out, RotateKey(2, 0, stage="abort"), "would refuse a token"),
        (the_leadership_kept, Defrag(3, 0), "while it leads"),
        (the_marker_left, Defrag(3, 0, is_full=True), "marker.json"),
        (the_old_data_left_in_place, Replace(3, 0), "joins with its old data"),
        (kubelets_not_proved, Configure(2, 0), "before it is proved"),
        (a_kubelet_not_undone, Configure(2, 0, fails_from="cp1"), "is left with 9"),
        (the_first_worker_in_a_batch, Configure(1, 0, workers=5), "before it is proved"),
        (the_first_stage_left_out, Configure(2, 0, flags="good"), "before the kubelets"),
        (no_lock_for_the_absent_host, Maintain(3, 0), "while the lock names None"),
        (the_absent_host_ignored, Maintain(5, 0, hangs="cp3"), "a second run restarts"),
        (the_leadership_kept, Maintain(3, 0), "while its etcd leads"),
        (no_eviction, Maintain(1, 0), "with pods on it"),
        (workloads_not_awaited, Maintain(1, 0, pods_start_in=90), "before the workload is available"),
        (the_round_forgotten, Maintain(1, 0, task_fails_on="w2"), "not each host is rebooted once"),
        (the_quorum_not_counted, Hosts(3, 0, operation="remove", dead=("cp1",), removed=("cp2",)), "loses its quorum"),
        (keys_for_everyone, Hosts(1, 0, blank=("w1",)), "a worker gets keys"),
        (the_api_server_left_running, Hosts(3, 0, operation="remove", removed=("cp2",)), "serves without its member"),
    ],
)
def test_a_story_catches_a_mistake(monkeypatch, mistake, story, says):
    mistake(monkeypatch)
    account = story.tell()[1]
    assert account and says in account.partition("\n")[0], account
