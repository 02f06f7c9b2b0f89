"""The operations in the simulated cluster, cut short at their side effects."""

import os

import pytest
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver.catalog import OPERATIONS
from simulation.defrag import Defrag
from simulation.encryption import Encrypt
from simulation.flags import FATAL
from simulation.hosts import Hosts
from simulation.kubelets import Configure
from simulation.maintenance import Maintain
from simulation.operator import Work
from simulation.replace_member import Replace
from simulation.restore import Restore
from simulation.restore_objects import RestoreObjects
from simulation.sa_key import RotateKey
from simulation.schedules import drawn
from simulation.upgrade import Upgrade

GOALS = ("enabled", "rotate", "disabled")
# It cuts before every side effect, on more hosts and in more ways. That takes minutes.
IS_THOROUGH = bool(os.environ.get("DAY2_EVERY_CUT"))
# The engine's own bookkeeping, which is alike in every turn.
NOT_BOOKKEEPING = (
    r"^(?!.*(backups/.*/\d+-|loaded\.json|readers\.json|remove state/staged|POST of|the fence|etcd: lease/))"
)


def require_whole(story, cuts, least, all_until=""):
    stories = story.cut_before("" if IS_THOROUGH else cuts, all_until)
    assert len(stories) >= least
    for each in stories:
        account = each.tell()[1]
        assert not account, account


RESTORES = {
    "stacked, killed": Restore(3, 0),
    "under systemd and wiped, with a reboot": Restore(3, 1, loses=0, is_wiped=True),
}
MORE_RESTORES = {
    "stacked and wiped, with a reboot": Restore(3, 0, loses=0, is_wiped=True),
    "stacked, with another host's reboot": Restore(3, 0, loses=1),
    "under systemd, killed": Restore(3, 2),
    "under systemd, with another host's reboot": Restore(3, 2, loses=4),
    "one host": Restore(1, 0),
}


@pytest.mark.parametrize("name", {**RESTORES, **(MORE_RESTORES if IS_THOROUGH else {})})
def test_the_next_run_finishes_a_restore(name):
    """What follows the record in kubeadm-config is a stage of encryption, which has its own stories."""
    story = {**RESTORES, **MORE_RESTORES}[name]
    require_whole(story, "write secrets_encryption|PUT of the Secret", least=30, all_until="PUT of kubeadm-config")


@pytest.mark.parametrize("story", [Restore(3, 0, obstacle="full"), Restore(3, 1, obstacle="etcdutl")], ids=str)
def test_a_failed_rehearsal_stops_nothing(story):
    account = story.tell()[1]
    assert not account, account


@pytest.mark.parametrize("goal", GOALS)
def test_a_killed_run_leaves_every_secret_readable(goal):
    require_whole(Encrypt(2, 0, goal=goal), NOT_BOOKKEEPING, least=50)


@pytest.mark.parametrize(("goal", "loses"), [("enabled", 1), ("rotate", 0), ("disabled", 2)])
def test_a_lost_host_leaves_every_secret_readable(goal, loses):
    require_whole(Encrypt(3, 0, goal=goal, loses=loses), r"write secrets_encryption|PUT of the Secret untouched", 7)


def test_a_rotation_that_is_killed_halfway_ends_with_the_name_that_kubespray_gives_its_key():
    require_whole(Encrypt(1, 2, goal="rotate", is_kubespray=True), "remove state/key_rotation", least=4)


# The writes of the files that the processes load, and the restarts.
RESTARTS = r"^write (?!state/)|SIG|systemctl|PUT"
# Each has its cuts, and how many there are at least.
STORIES = {
    **{
        f"rotate_sa_key, {stage}": (RotateKey(2, 0, stage=stage), NOT_BOOKKEEPING, 15)
        for stage in ("trust", "issue", "retire", "abort")
    },
    "rotate_sa_key, with a reboot": (RotateKey(2, 0, loses=0, stage="issue"), RESTARTS, 6),
    "defrag": (Defrag(3, 0), "", 12),
    "defrag of a full etcd": (Defrag(3, 0, is_full=True), "", 20),
    "defrag under systemd, with another host's reboot": (Defrag(3, 1, loses=1, is_full=True), "etcd: (?!lease)", 10),
    "replace_member, for the leader": (Replace(3, 0), "", 30),
    "replace_member, with a reboot": (Replace(3, 0, loses=0), "", 30),
    "replace_member under systemd": (Replace(3, 1, member=2), "", 15),
    "restore_objects": (RestoreObjects(1, 0), "", 19),
    "restore_objects, with a reboot": (RestoreObjects(3, 0, loses=0), "state/objects|Secret|Volume", 7),
    "kubelet": (Configure(2, 0), NOT_BOOKKEEPING, 20),
    "kubelet, with a reboot": (Configure(2, 0, loses=0), RESTARTS, 9),
    "kubelet, whose proof fails": (Configure(2, 0, fails_from="cp1"), NOT_BOOKKEEPING, 12),
    "kubelet, in batches": (Configure(1, 0, workers=5), "systemctl|PUT", 7),
    "kubelet, whose proof fails in a batch": (Configure(1, 0, workers=5, fails_from="w3"), "systemctl", 5),
    "maintain": (Maintain(3, 0), "^(?!etcd: lease|the fence)", 60),
    "maintain, with one control-plane host": (Maintain(1, 0, workers=2), "^(?!etcd: lease)", 30),
    "maintain, with etcd on its own hosts": (Maintain(3, 2), "systemctl|away|maintenance", 40),
    "maintain, whose host is lost": (Maintain(3, 0, loses=0), "systemctl|away|node", 25),
    "maintain, in batches": (Maintain(1, 0, workers=7), "systemctl reboot|evict", 10),
    "maintain, with a host of a batch that hangs": (Maintain(1, 0, workers=7, hangs="w3"), "node w2", 2),
    "maintain, with slow pods": (Maintain(1, 0, pods_start_in=90), "node w2", 3),
    "maintain, whose task fails": (Maintain(3, 0, task_fails_on="cp3"), "systemctl", 5),
    "maintain, whose host does not come back": (Maintain(5, 0, hangs="cp3"), "away", 2),
    "upgrade": (Upgrade(3, 0), f"{RESTARTS}|install|kubeadm|programs/", 60),
    "upgrade, with a reboot": (Upgrade(3, 0, loses=0), "^write (?!state/)|install|kubeadm", 15),
    "upgrade, whose kubelet fails": (Upgrade(3, 0, old="1.34.0", kubelet_fails_on="cp2"), "install|programs/", 4),
    "upgrade, and back": (Upgrade(3, 0, old="1.34.0", goes_back=True), "^write (?!state/)|install|kubeadm", 10),
    "upgrade, cut short and taken back": (
        Upgrade(2, 0, old="1.34.0", goes_back=True, after_cut="at once"),
        "write kube-scheduler|install|kubeadm: boot",
        5,
    ),
    "upgrade, resumed and taken back": (
        Upgrade(1, 0, old="1.34.0", workers=1, goes_back=True, after_cut="once finished"),
        "install|programs/|systemctl",
        5,
    ),
    "join, in place of the dead first host": (Hosts(3, 0, dead=("cp1",)), "", 20),
    "join, with a reboot": (Hosts(3, 0, dead=("cp1",), loses=0), "kubeadm|etcd: cp|membership", 7),
    "join, from one host to three": (Hosts(3, 0, blank=("cp2", "cp3", "w2")), "kubeadm|etcd: cp|membership|token", 20),
    "join, which fails": (Hosts(2, 0, blank=("cp2",), fails_on="cp2"), "^(?!etcd: (lease|kv))", 25),
    "remove": (Hosts(3, 0, operation="remove", removed=("cp1", "w1")), "^(?!etcd: (lease|kv))", 35),
    "remove, with a reboot": (Hosts(2, 0, operation="remove", removed=("cp2",), loses=0), "^(?!etcd: (lease|kv))", 15),
    "remove, of a dead and a live host": (
        Hosts(3, 0, operation="remove", dead=("cp1",), removed=("cp3", "cp1")),
        "etcd: cp|DELETE",
        4,
    ),
    "endpoint": (Hosts(2, 0, operation="endpoint", workers=1), RESTARTS, 12),
    "reconcile": (Configure(2, 0, flags="good"), RESTARTS, 15),
    "reconcile, whose second stage fails": (Configure(2, 0, flags=FATAL), "SIG|write kube-apiserver", 4),
}


@pytest.mark.parametrize("name", STORIES)
def test_the_next_run_finishes(name):
    require_whole(*STORIES[name])


NOT_SIMULATED = {
    "backup": "it restarts nothing",
    "check": "it restarts nothing",
    "discovery": "it restarts nothing",
    "preflight": "it restarts nothing",
    "timer": "it restarts nothing",
    "handler": "it is the roll of rollout, for the work that earlier roles of a play have deferred",
    "recover": "it needs real certificates, which have expired",
    "rotate_ca": "it needs real certificates",
}


def test_every_operation_is_simulated_or_has_a_reason_not_to_be():
    # test_frozen.py runs the operation for no work, which is rollout.
    simulated = {Work().operation, *(drawn(seed).work.operation for seed in range(100))}
    stories = (Defrag(3, 0), Replace(3, 0), RotateKey(1, 0), Configure(1, 0), Encrypt(1, 0), Restore(1, 0))
    stories += (
        Hosts(1, 0, blank=("w1",)),
        Hosts(1, 0, operation="remove", removed=("w1",)),
        Hosts(1, 0, operation="endpoint"),
    )
    for story in (*stories, RestoreObjects(1, 0), Maintain(1, 0), Upgrade(1, 0)):
        with story.cluster() as world:
            story.unfold(world)
        simulated.update(world.operations)
    assert simulated == set(OPERATIONS) - set(NOT_SIMULATED)
    assert set(NOT_SIMULATED) <= set(OPERATIONS)
