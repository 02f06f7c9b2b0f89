"""What a node must show before its kubelet's change, the proof after it, and the undo."""

import os

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.engine import restart
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node import systemd
from unit.host.node import Node, answer_image_fs_info, pod

STATIC = {"cpuManagerPolicy": "static", "kubeReserved": {"cpu": "10m"}}


@pytest.fixture
def node(tmp_path, monkeypatch):
    return Node(tmp_path, monkeypatch)


def assert_refused(node, config, says, **options):
    before = node.config.read_text()
    with pytest.raises(Day2Error, match=f"Not changing the kubelet on .*{says}.*Nothing was changed"):
        node.set(config, **options)
    assert node.config.read_text() == before and node.restarts == 0


@pytest.mark.parametrize("check_mode", [False, True])
@pytest.mark.parametrize(
    ("config", "says"),
    [
        ({"kubeReserved": {"cpu": "1500m"}}, "request 1200m of cpu, and only 500m would be left"),
        ({"kubeReserved": {"cpu": 0.5}, "systemReserved": {"cpu": "400m"}}, "only 1100m would be left"),
        ({"systemReserved": {"memory": "2.5Gi"}}, "request 2048Mi of memory, and only 1536Mi"),
        ({"systemReserved": {"ephemeral-storage": "90Gi"}}, "request 20480Mi of ephemeral-storage"),
        ({"systemReserved": {"cpu": 3}}, "more cpu than it has"),
        ({"podsPerCore": 1}, "it has 3 pods, and would end those beyond 2"),
        ({"maxPods": 2}, "would end those beyond 2"),
        ({"systemReserved": {"memory": "256MB"}}, 'failed to parse quantity "256MB"'),
    ],
)
def test_a_change_under_which_the_pods_do_not_fit_is_refused(node, config, says, check_mode):
    requests = {"cpu": "600m", "memory": "1Gi", "ephemeral-storage": "10Gi"}
    node.api.run(pod("one", **requests), pod("two", **requests), pod("proxy", "DaemonSet"))
    assert_refused(node, config, says, check_mode=check_mode)


def test_pods_that_just_fit_or_have_ended_hold_up_nothing(node):
    node.api.run(pod("one", cpu="500m"), pod("done", cpu="2"))
    node.api.change("done", phase="Succeeded")
    assert node.set({"kubeReserved": {"cpu": "1500m"}, "podsPerCore": 1})["restarted"] == ["kubelet"]


def test_a_reservation_by_flag_counts(node):
    node.process.argv.append("--system-reserved=cpu=1,memory=1Gi")
    node.api.run(pod("one", cpu="600m"))
    assert_refused(node, {"kubeReserved": {"cpu": "500m"}}, "only 500m would be left")


def test_a_sysctl_that_a_pod_has_stays_allowed(node):
    node.write(allowedUnsafeSysctls=["net.core.*"], evictionHard={})
    tuned = pod("tuned")
    tuned["spec"]["securityContext"] = {"sysctls": [{"name": "net.core.somaxconn"}]}
    node.api.run(tuned)
    assert_refused(node, {"allowedUnsafeSysctls": ["kernel.msg*"]}, "it would end a/tuned")


def test_a_rollback_is_asked_the_same(node):
    node.write(maxPods=1, evictionHard={})
    node.set({"maxPods": 9}, run_id="raise")
    node.api.run(pod("one"), pod("two"))
    with pytest.raises(Day2Error, match=r"would end those beyond 1.*list maxPods in day2_allow_unsafe_flags"):
        node.turn(undo_run="raise")
    node.turn(undo_run="raise", allow_unsafe_flags=["maxPods"])
    assert node.fields()["maxPods"] == 1


def test_a_node_that_cannot_be_asked_is_unknown(node):
    node.api.is_down = True
    assert_refused(node, {"maxPods": 2}, "it is unknown whether its pods would survive that, since nobody answers")
    assert "are not proved" in node.set({"eventBurst": 9})["warnings"][0]


@pytest.fixture
def disks(node, tmp_path, monkeypatch):
    """The node's disk has 80% of 100Gi free, and a million inodes. That of the images has half as much."""
    real = os.statvfs

    def statvfs(path):
        share = {str(tmp_path): 80, "/images": 40}.get(str(path))
        free = (share or 0) << 18
        return (
            os.statvfs_result((4096, 4096, 100 << 18, free, free, 2e6, share * 12500, 0, 0, 255))
            if share
            else real(path)
        )

    monkeypatch.setattr(os, "statvfs", statvfs)
    monkeypatch.chdir(tmp_path)
    node.write(containerRuntimeEndpoint="unix://runtime.sock", evictionHard={"nodefs.available": "10%"})


@pytest.mark.parametrize(
    ("config", "says"),
    [
        ({"evictionHard": {"nodefs.inodesFree": "100Mi"}}, "is 100Mi, and only 1000000 inodes are free"),
        ({"evictionHard": {"nodefs.available": "1e11"}}, "only 81920Mi are free"),
        ({"evictionHard": {"pid.available": "1G"}}, "process ids are free"),
        ({"evictionHard": {"memory.available": "1Pi"}}, "would evict pods at once"),
        (
            {"evictionSoft": {"nodefs.inodesFree": "51%"}, "evictionSoftGracePeriod": {"nodefs.inodesFree": "1m"}},
            "would evict pods after its grace period",
        ),
        ({"evictionHard": {"imagefs.available": "1%"}}, "imagefs.available is unknown, since the container runtime"),
    ],
)
def test_a_signal_that_is_crossed_or_unknown_is_refused(node, disks, config, says):
    assert_refused(node, config, says)


@pytest.mark.parametrize("threshold", ["99%", "41%"])
def test_the_images_disk_is_the_one_that_the_runtime_names(node, disks, threshold):
    runtime = answer_image_fs_info("runtime.sock", "/images")
    assert_refused(node, {"evictionHard": {"imagefs.available": threshold}}, "only 40960Mi are free")
    runtime.join()


def test_a_crossed_threshold_holds_up_any_change_but_its_own_lowering(node, disks):
    node.write(evictionHard={"nodefs.available": "95%"})
    assert_refused(node, {"eventBurst": 9}, "nodefs.available is 95%")
    for lower in ("90%", "79%", "100%"):
        assert node.set({"evictionHard": {"nodefs.available": lower}})["restarted"] == ["kubelet"]


def test_a_reservation_must_leave_the_memory_that_pods_use(node, tmp_path, monkeypatch):
    library = "ansible_collections.day2.kubeadm.plugins.module_utils.node.resources"
    sizes = {"MemTotal": 4096, "Active(anon)": 2500, "Inactive(anon)": 0, "Active(file)": 100, "Unevictable": 0}
    (tmp_path / "meminfo").write_text("".join(f"{name}: {size << 10} kB\n" for name, size in sizes.items()))
    (tmp_path / "kubepods.slice").mkdir()
    (tmp_path / "kubepods.slice/memory.current").write_text(str(3000 << 20))
    (tmp_path / "kubepods.slice/memory.stat").write_text(f"inactive_file {1000 << 20}\n")
    for name in ("PROC", "CGROUPS"):
        monkeypatch.setattr(f"{library}.{name}", str(tmp_path))
    node.write(evictionHard={"memory.available": "100Mi"})
    assert_refused(node, {"kubeReserved": {"memory": "2Gi"}}, "only 48Mi are free within what is not reserved")
    assert node.set({"kubeReserved": {"memory": "1900Mi"}})["restarted"] == ["kubelet"]


@pytest.mark.parametrize(
    ("is_cordoned", "pods", "says"),
    [(False, ["web"], "it still runs a/web"), (True, ["web"], "it still runs a/web"), (False, [], "is not cordoned")],
)
def test_a_hook_is_no_drain(node, is_cordoned, pods, says):
    node.api.node["spec"]["unschedulable"] = is_cordoned
    node.api.run(pod("proxy", "DaemonSet"), *(pod(name, "ReplicaSet") for name in pods))
    assert_refused(node, STATIC, f"needs a node without pods, and it .*{says.removeprefix('it ')}", has_hook=True)


def test_a_preview_leaves_the_drain_to_the_hook_and_says_so(node):
    node.api.run(pod("web"))
    assert_refused(node, STATIC, "needs a node without pods", check_mode=True)
    (warning,) = node.set(STATIC, check_mode=True, has_hook=True)["warnings"]
    assert "only if day2_before_turn has drained" in warning


def test_a_drained_node_needs_no_hook_and_its_last_pod_is_waited_for(node):
    node.api.node["spec"]["unschedulable"] = True
    node.api.run(pod("proxy", "DaemonSet"), pod("web"))
    node.api.change("web", deleted=True)
    node.api.later[3] = lambda: node.api.pods.pop("web")
    assert node.set(STATIC)["restarted"] == ["kubelet"]


@pytest.mark.parametrize(("config", "is_kept"), [(STATIC, False), ({"maxPods": 200}, True)])
def test_void_cpu_assignments_go_before_the_kubelet_restarts(tmp_path, monkeypatch, config, is_kept):
    real, state, seen = restart.Restarter.restart, tmp_path / "cpu_manager_state", []
    node = Node(tmp_path, monkeypatch)
    monkeypatch.setattr(restart.Restarter, "restart", real)
    monkeypatch.setattr(restart.Restarter, "_kill_after", lambda *_: None)
    monkeypatch.setattr(restart, "prove", lambda *_, **__: None)
    monkeypatch.setattr(systemd, "restart", lambda _: seen.append(state.exists()))
    node.api.node["spec"]["unschedulable"] = True
    state.write_text("{}")
    node.set(config)
    assert seen == [is_kept]


def rejected(api):
    api.change("web", phase="Failed", reason="OutOfcpu")


def pressure(api):
    api.node["status"]["conditions"].append({"type": "DiskPressure", "status": "True"})


@pytest.mark.parametrize(
    ("policy", "second", "event", "says"),
    [
        ("Always", 6, rejected, r"it has ended the pod a/web \(OutOfcpu\)"),
        ("Never", 1, rejected, "it has ended the pod a/web"),
        ("Always", 12, lambda api: api.change("web", phase="Failed", reason="Evicted"), r"a/web \(Evicted\)"),
        ("Always", 1, lambda api: api.pods.pop("web"), "the pod a/web has vanished"),
        ("Always", 5, lambda api: (rejected(api), api.change("web", True), api.pods.clear()), r"a/web \(OutOfcpu\)"),
        ("Always", 8, lambda api: api.change("web", containerStatuses=[{"restartCount": 1}]), "a/web has restarted"),
        ("Always", 11, pressure, "its node has DiskPressure"),
        ("Always", 5, lambda api: setattr(api, "is_down", True), "its pods cannot be seen"),
    ],
)
def test_harm_that_shows_late_undoes_the_turn(node, policy, second, event, says):
    before = node.config.read_text()
    node.api.run(pod("web", policy=policy))
    node.api.later[second] = lambda: event(node.api)
    with pytest.raises(Day2Error, match=f"{says}.*rolled back"):
        node.set({"eventBurst": 9})
    assert node.config.read_text() == before


@pytest.mark.parametrize(
    "event",
    [
        pytest.param(lambda api: api.change("web", deleted=True), id="being deleted"),
        pytest.param(lambda api: (api.change("web", deleted=True), api.pods.clear()), id="deleted between two looks"),
        pytest.param(lambda api: (api.change("web", phase="Succeeded"), api.pods.clear()), id="finished"),
        pytest.param(lambda api: api.change("web", phase="Failed"), id="failed by itself"),
    ],
)
def test_a_pod_that_goes_for_its_own_reasons_is_no_harm(node, event):
    node.api.run(pod("web", policy="Never"))
    node.api.later[2] = lambda: event(node.api)
    node.set({"eventBurst": 9})
    assert node.fields()["eventBurst"] == 9


@pytest.mark.parametrize("in_one_turn", [False, True])
def test_the_kubelets_latest_change_can_be_undone_alone(node, in_one_turn):
    run, original = {"run_id": "run", "stage_id": "run"}, (node.root / "admin.conf").read_text()
    node.set({"registryBurst": 7}, **run)
    node.renew(names=["admin.conf"], force=True, stage=True, **run)
    if not in_one_turn:
        node.turn(**run)
    node.set({"eventBurst": 9}, **run)
    renewed = (node.root / "admin.conf").read_text()
    result = node.turn(components=[], undo_run="run", undo_component="kubelet", run_id="run")
    assert (node.root / "admin.conf").read_text() == renewed != original and result["warnings"] == []
    assert "eventBurst" not in node.fields() and node.fields()["registryBurst"] == 7
    assert node.turn(undo_run="run")["warnings"] == []
    assert (node.root / "admin.conf").read_text() == original and "registryBurst" not in node.fields()
