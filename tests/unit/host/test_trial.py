"""The trial's verdicts, for programs that the lab cannot make behave so. The scenario `trial` has the real ones."""

import contextlib
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.checks import trial
from ansible_collections.day2.kubeadm.plugins.module_utils.config import kubelet
from ansible_collections.day2.kubeadm.plugins.module_utils.config.kubelet_rules import fatal_settings
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node import launch, room
from ansible_collections.day2.kubeadm.plugins.module_utils.node.files import Write
from ansible_collections.day2.kubeadm.plugins.module_utils.node.host import Host
from ansible_collections.day2.kubeadm.plugins.module_utils.node.logs import last_words
from unit.host.folder import FLAGS, PKI, Folder

API = "kube-apiserver"
FAILED = 'E0102 19:00:22.227576       1 run.go:72] "command failed" err='


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture
def attempt(folder, monkeypatch):
    """Try an API server that is down. It ends as `new` with a changed file, and as `old` without."""

    def run(new, old=(None, []), spare=1 << 30, unmade=(), waived=()):
        @contextlib.contextmanager
        def in_sandbox(host, view, *_, **__):
            status, output = old if view is host else new
            yield SimpleNamespace(status=status, output=lambda: output)

        monkeypatch.setattr(launch, "in_sandbox", in_sandbox)
        monkeypatch.setattr(trial, "_wait_until_idle", lambda started: None)
        monkeypatch.setattr(room, "spare_memory", lambda host: spare)
        host = Host(str(folder.root), state_dir=str(folder.state))
        view = host.after([Write(str(folder.root / "new"), b"")])
        host.live, host.as_it_will_be = True, lambda writes: view
        return trial.require_start(host, [], [API], waived, unmade)

    return run


def test_an_exit_is_refused_unless_the_trial_is_waived(attempt):
    with pytest.raises(Day2Error, match=r"would not start on .* ended with: bad value\. Correct that"):
        attempt((1, ["Error: bad value"]))
    assert attempt((1, ["Error: bad value"]), waived=["trial-start"]) == []


def test_an_exit_for_want_of_a_socket_passes(attempt):
    assert attempt((1, [FAILED + '"fetching keys: dial unix /run/signer.sock: connect: no such file"'])) == []


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"new": (1, ["Error: no device"]), "old": (1, ["Error: no device"])}, "even its present settings"),
        ({"new": (2, ["fatal error: runtime: out of memory", "goroutine 1"])}, "needs more than 384 MiB"),
        ({"new": (-9, [])}, "it was killed"),
        ({"new": (1, ["Error: bad value"]), "spare": 100 << 20}, "less than 384 MiB of memory to spare"),
    ],
)
def test_what_says_nothing_of_the_change_is_a_warning(attempt, how, cause):
    (warning,) = attempt(**how)
    assert "has had no trial start" in warning and cause in warning


def test_a_server_that_waits_for_its_token_signer_has_not_passed(attempt, folder):
    folder.manifest(API, {**FLAGS[API], "service-account-signing-endpoint": "/run/signer.sock"})
    (warning,) = attempt((None, []))
    assert "has had no trial start" in warning and "token signer" in warning


def test_another_failure_than_the_present_one_is_refused(attempt):
    with pytest.raises(Day2Error, match="bad value"):
        attempt((1, ["Error: bad value"]), old=(1, ["Error: no device"]))


def test_a_file_that_a_preview_has_not_made_is_no_fault(attempt, folder):
    (folder.pki / "apiserver.crt").unlink()
    (warning,) = attempt((1, ["Error: no such file"]), unmade=[str(folder.pki / "apiserver.crt")])
    assert "only the real run makes" in warning


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (["Usage:", "  --a", "Error: unknown flag: --b", "Flags:", "  --c"], "unknown flag: --b"),
        (["I0102 starting", FAILED + '"unknown field \\"a\\""'], 'unknown field "a"'),
        ([FAILED + "<", "\tfirst", "\tsecond", " >"], "first second"),
        (['{"level":"warn","msg":"failed to verify flags","error":"too short"}'], "failed to verify flags: too short"),
        ([FAILED + "\"Object 'Kind' is missing in 'token: abc'\""], "Object 'Kind' is missing"),
        (["something else."], "something else"),
        ([], ""),
    ],
)
def test_last_words(log, words):
    assert last_words(log) == words


def test_what_a_program_quotes_of_a_secret_file_is_masked(folder):
    (folder.pki / "hook.yaml").write_text("users: [{user: {token: hunter}}]\nother: aGVsbG8gd29ybGQgMTIzNDU2Nzg5\n")
    folder.manifest(API, {**FLAGS[API], "audit-webhook-config-file": f"{PKI}/hook.yaml"})
    host = Host(str(folder.root), state_dir=str(folder.state))
    said = launch.without_secrets(host, API, "bad hunter and aGVsbG8gd29ybGQgMTIzNDU2Nzg5 in users")
    assert said == "bad ******** and ******** in users"


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"kubeReserved": {"pid": "many"}}, 'failed to parse quantity "many"'),
        ({"systemReserved": {"cpu": "-1"}}, 'failed to parse quantity "-1"'),
        ({"evictionHard": {"nodefs.available": "110%"}}, "not a percentage"),
        ({"evictionHard": {"memory.available": "0"}}, "must be positive"),
        ({"evictionMinimumReclaim": {"memory.available": "1GB"}}, 'quantity "1GB"'),
        ({"evictionSoft": {"memory.available": "1Gi"}}, "grace period must be specified"),
        ({"containerLogMaxSize": "10MB"}, 'quantity "10MB"'),
        ({"cpuManagerPolicy": "Static"}, "Set cpuManagerPolicy to none or static"),
        ({"cpuManagerPolicy": "static"}, "greater than zero"),
        ({"memoryManagerPolicy": "Static"}, "Set reservedMemory"),
        ({"memoryManagerPolicy": "Static", "reservedMemory": [{"numaNode": 0, "limits": {"memory": "100Mi"}}]}, None),
        ({"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}, None),
        ({"evictionSoft": {"memory.available": "1Gi"}, "evictionSoftGracePeriod": {"memory.available": "1m"}}, None),
        ({"evictionSoft": {"memory.available": "0%"}, "evictionHard": {"nodefs.available": "0%"}}, None),
    ],
)
def test_what_a_kubelet_parses_after_its_trial(config, words):
    found = list(fatal_settings(kubelet.settings_of(config)))
    assert [words in each for each in found] == ([True] if words else [])
