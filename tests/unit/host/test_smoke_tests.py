"""When the smoke tests of joins, DaemonSets and leaders are required, and when they fail a turn."""

import json

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import clock
from ansible_collections.day2.kubeadm.plugins.module_utils.checks import leader_check, smoke_tests
from ansible_collections.day2.kubeadm.plugins.module_utils.clients import http
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster.access import Access
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster.api_servers import OtherApiServers
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node.files import Write
from ansible_collections.day2.kubeadm.plugins.module_utils.node.host import Host
from unit.host.folder import FLAGS, Folder

SCHEDULER, CONFIG = "kube-scheduler", "/etc/kubernetes/config.yaml"
DAEMON_SET = {"metadata": {"name": "proxy", "uid": "1"}, "spec": {"template": {"spec": {"hostNetwork": True}}}}


class Cluster:
    """One control-plane host, whose API server answers as these attributes say."""

    def __init__(self, tmp_path, monkeypatch):
        self.anonymous, self.daemon_pod, self.create, self.condition = 200, 201, 201, {"type": "PodScheduled"}
        self.pods, self.lease, self.time, self.led = set(), {"metadata": {}}, 0, []
        self.folder = Folder(tmp_path)
        self.folder.manifest(SCHEDULER, {**FLAGS[SCHEDULER], "config": CONFIG})
        self.host, self._copy = (Host(str(self.folder.root), state_dir=str(self.folder.state)) for _ in range(2))
        self.access = Access(self.host)
        self.host.live = True
        monkeypatch.setattr(http, "request", self._request)
        monkeypatch.setattr(http, "probe", lambda *_: None)
        monkeypatch.setattr(clock, "now", lambda: self.time)
        monkeypatch.setattr(clock, "sleep", self._sleep)
        monkeypatch.setattr(Access, "other_api_servers", lambda _: [])
        monkeypatch.setattr(leader_check, "run", lambda _, __, names, ___: self.led.extend(names) or names)

    def before(self, config=None, waived=(), run_id="run"):
        """Begin a turn. With `config`, that turn gives the scheduler this file."""
        writes = [Write(str(self.folder.root / "config.yaml"), config)] if config else []
        view = self._copy.after(writes)
        tests = smoke_tests.SmokeTests(OtherApiServers(self.access), waived, [], run_id)
        tests.before(view, {"kube-apiserver": [{"name": "v", "before": None, "after": "1"}]}, [])
        self.time = 0
        return tests

    def _sleep(self, seconds):
        self.time += seconds

    def _request(self, _, method, path, context, body=None, timeout=None, headers=None):
        status, document, name = 200, {}, path.partition("?")[0].rpartition("/")[2]
        if not context.credentials[1]:
            status = self.anonymous
        elif name in ("token", "tokenreviews"):
            document = {"status": {"token": "t", "authenticated": True}}
        elif name == "daemonsets":
            document = {"items": [DAEMON_SET]}
        elif "daemon-set-controller" in str(headers):
            status = self.daemon_pod
        elif "/leases/" in path:
            document = self.lease = body or self.lease
        elif path.endswith("/kube-system/pods"):
            status = self.create
            self.pods.update([body["metadata"]["name"]] if status == 201 else [])
        elif "/kube-system/pods/" in path:
            status = 200 if name in self.pods else 404
            document = {"status": {"conditions": [self.condition] if self.condition else []}}
            self.pods -= {name} if method == "DELETE" else set()
        return http.Reply(status, json.dumps(document).encode())


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    return Cluster(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("answer", "value", "name"),
    [
        ("anonymous", 401, "cluster-info"),
        ("daemon_pod", 403, "daemonset-proxy"),
        ("daemon_pod", 422, "daemonset-proxy"),
        ("condition", None, "schedule-pod"),
        ("condition", {"type": "PodScheduled", "reason": "SchedulingGated"}, "schedule-pod"),
    ],
)
def test_a_test_fails_the_turn_only_if_it_passed_before_and_is_not_overridden(cluster, answer, value, name):
    strict, waived = cluster.before(b"a: 1"), cluster.before(b"a: 1", [name])
    setattr(cluster, answer, value)
    lenient = cluster.before(b"a: 1")
    with pytest.raises(Day2Error, match=f"fails the smoke test {name} .*list {name} in day2_allow_unsafe_flags"):
        strict.after(False)
    assert cluster.time < smoke_tests.PATIENCE_ALONE and not cluster.pods
    waived.after(False)
    lenient.after(False)
    assert (waived.verdicts[name], lenient.verdicts[name], cluster.pods) == ("waived", "failed before", set())
    # Anonymous access may be off on purpose.
    assert bool(lenient.warnings) == (name != "cluster-info")


@pytest.mark.parametrize(("answer", "name"), [("daemon_pod", "daemonset-proxy"), ("create", "schedule-pod")])
def test_a_webhook_that_is_away_is_reported_and_not_waited_for(cluster, answer, name):
    tests = cluster.before(b"a: 1")
    setattr(cluster, answer, 500)
    tests.after(False)
    assert tests.verdicts[name] == "skipped" and "could not be judged" in tests.warnings[0]
    assert cluster.time < smoke_tests.PATIENCE


def test_a_restore_requires_neither_anonymous_access_nor_the_daemon_sets_pods(cluster):
    cluster.anonymous, cluster.daemon_pod = 401, 403
    assert "admit-pods" in smoke_tests.require_all(cluster.access, 1, [], [])


def test_the_same_file_is_tried_once_in_a_run(cluster):
    for config, run_id, count in ((b"a: 1", "one", 1), (b"a: 1", "one", 1), (b"a: 2", "one", 2), (b"a: 2", "two", 3)):
        cluster.before(config, run_id=run_id).after(False)
        assert cluster.led == [SCHEDULER] * count


def test_any_turn_deletes_the_pod_that_a_killed_one_has_left(cluster):
    cluster.pods = {f"day2-witness-{cluster.host.node_name}", "day2-witness-other"}
    tests = cluster.before()
    tests.after(False)
    assert (cluster.pods, cluster.led, "schedule-pod" in tests.verdicts) == ({"day2-witness-other"}, [], False)
