"""The debug log, through the entry point that every module uses."""

import errno
import http.server
import json
import logging
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import checkup, clock, debug_log, entry, progress
from ansible_collections.day2.kubeadm.plugins.module_utils.clients import http as client
from ansible_collections.day2.kubeadm.plugins.module_utils.config.urls import Endpoint
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.host_options import HostOptions
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.backup.parts import part_of
from ansible_collections.day2.kubeadm.plugins.module_utils.node import files, history, processes, systemd
from ansible_collections.day2.kubeadm.plugins.module_utils.node.journal import KEEP_RUNS
from unit.host import test_modules
from unit.host.folder import Folder, certificate, pem

log = logging.getLogger(f"{entry.__package__}.example")
SECRET = "correct-horse-battery"
LINE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z \[\d+\] [\w.]+: ")


class Calls:
    """Runs operations through entry.finish, with a stand-in for AnsibleModule."""

    def __init__(self, base):
        self.folder, self.target = Folder(base), base / "target"
        self.state, self.logs = self.folder.state, self.folder.state / "logs"
        self.log, self.waiting = self.logs / "one.log", self.logs / "one.waiting"
        self.sentence = f"The debug log is {self.log} on cp1."

    def __call__(self, operation, check_mode=False, kind=HostOptions, **controller):
        result = {}
        params = {
            "kubernetes_dir": str(self.folder.root),
            "state_dir": str(self.state),
            "host_name": "cp1",
            "name": "example",
            "controller": {"run_id": "one", **controller},
        }
        module = SimpleNamespace(params=params, check_mode=check_mode, _diff=False, exit_json=result.update)
        module.fail_json = lambda **more: result.update(more, failed=True)
        entry.finish(module, kind, lambda options: operation(options) or {})
        return result

    def change(self, options=None):
        files.place(files.Write(str(self.target), b"the content"))

    def texts(self):
        return [LINE.sub("", line) for line in self.log.read_text().splitlines()]


def refuse(options):
    log.debug("the evidence")
    raise Day2Error("It is refused.")


@pytest.fixture
def call(tmp_path, capfd):
    before = signal.getsignal(signal.SIGHUP)
    yield Calls(tmp_path)
    signal.signal(signal.SIGHUP, before)
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(debug_log, "WAIT_SECONDS", 0)


def test_a_call_that_changes_nothing_writes_nothing_and_tells_no_other_logger(call, caplog):
    caplog.set_level(logging.DEBUG)

    def idle(options):
        log.warning("nothing is due")
        files.place(files.Write(str(call.target), None))

    assert not call(idle).get("failed")
    assert not call.state.exists() and not caplog.records


def test_a_change_starts_the_log_and_later_calls_of_the_run_add_to_it(call):
    def work(options):
        log.debug("it is due")
        assert not call.log.exists()
        call.change()
        assert call.texts()[-2:] == ["it is due", f"writing {call.target}"]

    assert not call(work, title="Renew what is due").get("failed")
    call(lambda options: log.debug("all is well"))
    call(lambda options: log.debug("another run"), run_id="two")
    texts = call.texts()
    assert re.fullmatch("step example .*: Renew what is due", texts[0])
    assert len([text for text in texts if text.startswith("step example")]) == 2 and "all is well" in texts
    assert all(LINE.match(line) and f"[{os.getpid()}]" in line for line in call.log.read_text().splitlines())
    assert "the content" not in call.log.read_text() and os.listdir(call.logs) == ["one.log"]
    assert [path.stat().st_mode & 0o777 for path in (call.state, call.logs, call.log)] == [0o700, 0o700, 0o600]


def test_a_change_that_only_the_result_reports_is_logged_unless_it_is_a_preview(call):
    call(lambda options: {"changed": True}, preview=True)
    assert not call.state.exists()
    call(lambda options: {"changed": True})
    assert call.texts()[-1] == "done; changed: True"


@pytest.mark.parametrize("preview", [False, True])
def test_a_failure_names_its_log(call, preview):
    assert call(refuse, preview=preview)["msg"] == f"It is refused.\n{call.sentence}"
    assert call.texts()[-2:] == ["the evidence", "failed: It is refused."]


@pytest.mark.parametrize("how", [{"check_mode": True}, {"kind": checkup.Options}], ids=["check mode", "cert_check"])
def test_a_check_writes_nothing_even_if_it_waits_and_fails(call, short_waits, how):
    def work(options):
        progress.waiting_for("etcd")
        assert not clock.until(call.state.exists, 1.5)
        refuse(options)

    assert call(work, **how)["msg"] == "It is refused." and not call.state.exists()
    call(refuse)
    before = call.log.read_bytes()
    assert call(refuse, **how)["msg"] == "It is refused." and call.log.read_bytes() == before


def test_a_run_id_that_is_no_plain_name_gets_no_log(call):
    assert call(refuse, run_id="../one")["msg"] == "It is refused." and not call.state.exists()


def test_an_unexpected_error_is_a_plain_failure_with_its_traceback_in_the_log(call):
    result = call(lambda options: {}[SECRET], secrets=[SECRET])
    assert result["failed"] and not result["changed"] and result["msg"].endswith(f"\n{call.sentence}")
    assert "unexpected error (KeyError in test_debug_log.py" in result["msg"] and "Traceback" not in result["msg"]
    assert {"Traceback (most recent call last):", "KeyError: '********'"} <= set(call.texts())


def test_secrets_are_masked_even_if_they_are_learnt_later_or_lie_where_a_line_is_cut(call):
    key = pem(certificate("CN=any")[1]).decode()

    def work(options):
        log.debug("given: %s, later: %s, in the result: %s", SECRET, "learnt-in-the-work", "learnt-at-the-end")
        log.debug("%s%s", "x" * (debug_log.MAX_LINE_CHARACTERS - 10), SECRET * 5)
        log.debug("a key: %s", key)
        options.hidden.add(["learnt-in-the-work"])
        raise Day2Error(f"{SECRET} is wrong.", token="learnt-at-the-end")

    call(work, secrets=[SECRET], title=f"Set {SECRET}")
    assert "given: ********, later: ********, in the result: ********" in call.texts()
    assert not [each for each in (SECRET[:7], key.splitlines()[1]) if each in call.log.read_text()]
    assert max(map(len, call.texts())) == debug_log.MAX_LINE_CHARACTERS + len("...")


@pytest.mark.parametrize("fault", ["not a folder", "nearly full", "full"])
def test_a_log_that_cannot_be_written_changes_nothing_and_is_not_named(call, monkeypatch, fault):
    def no_space(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    if fault == "not a folder":
        call.state.mkdir()
        call.logs.touch()
    elif fault == "nearly full":
        monkeypatch.setattr(debug_log, "MIN_FREE_BYTES", 1 << 60)
    else:
        monkeypatch.setattr(logging.StreamHandler, "flush", no_space)
    assert call(call.change) == {} and call.target.exists()
    assert call(refuse)["msg"] == "It is refused."


def test_the_buffer_and_the_files_are_bounded(call):
    def chatter(count):
        for number in range(count):
            log.debug("%d %s", number, "x" * 1000)

    def work(options):
        chatter(1000)
        call.change()
        assert call.log.stat().st_size < 1.2 * debug_log.MAX_BUFFERED_CHARACTERS
        assert call.texts()[0].startswith("step example") and "earlier lines were dropped" in call.texts()[1]
        chatter(3500)

    assert not call(work).get("failed")
    assert sorted(os.listdir(call.logs)) == ["one.log", "one.log.1"] and call.texts()[-2].startswith("3499 ")
    for path in call.logs.iterdir():
        assert path.stat().st_size <= debug_log.MAX_FILE_BYTES and path.stat().st_mode & 0o777 == 0o600


def test_a_polling_loop_is_collapsed_and_what_ends_it_is_not(call):
    def work(options):
        call.change()
        for text in [*"a" * 50, *"bc" * 50, *"dc"]:
            log.debug(text)

    call(work)
    assert call.texts()[-10:-1] == [
        *("a", "left out 49 more that repeated the last line"),
        *("b", "c", "b", "c", "left out 96 more that repeated the last 2 lines"),
        *("d", "c"),
    ]


def test_only_the_latest_runs_are_kept_and_neither_archives_nor_rollback_see_them(call):
    call.logs.mkdir(parents=True)
    for age, name in enumerate([*(f"run{n}.log" for n in range(KEEP_RUNS)), "old.log", "old.log.1", "notes.txt"]):
        (call.logs / name).touch()
        os.utime(call.logs / name, (1000 - age, 1000 - age))
    call(refuse)
    assert set(os.listdir(call.logs)) == {"one.log", "notes.txt", *(f"run{n}.log" for n in range(KEEP_RUNS - 1))}
    seen = call(lambda options: {"runs": history.history(options.host.state), **part_of(options.host)})
    assert seen["runs"] == {} and seen["files"] and not [name for name in seen["files"] if "/logs/" in name]


def test_a_long_wait_is_published_and_an_idle_call_then_leaves_nothing(call):
    def work(options):
        started = clock.now()
        progress.waiting_for("etcd")
        assert clock.until(call.waiting.exists, 60) and clock.now() - started >= debug_log.WAIT_SECONDS
        assert call.waiting.read_text() == "waiting for etcd\n"
        progress.waiting_for(f"the API server:\n{SECRET}")
        assert clock.until(lambda: call.waiting.read_text() == "waiting for the API server: ********\n", 60)
        assert "waiting for etcd" in call.texts()

    assert call(work, secrets=[SECRET]) == {} and not call.state.exists()


def test_a_wait_for_the_hosts_lock_is_published(call, short_waits):
    def work(options):
        state = options.host.state
        with state.locked(1), pytest.raises(Day2Error, match="Another run"), state.locked(0):
            pass
        assert clock.until(call.waiting.exists, 60)
        raise Day2Error(call.waiting.read_text().strip())

    assert call(work)["msg"] == f"waiting for another run on this host to finish\n{call.sentence}"
    assert os.listdir(call.logs) == ["one.log"]


def test_a_killed_module_leaves_its_log(call):
    def work(options):
        call.change()
        log.debug("the last line")
        os.kill(os.getpid(), signal.SIGKILL)

    module = multiprocessing.get_context("fork").Process(target=call, args=(work,))
    module.start()
    module.join()
    assert module.exitcode == -signal.SIGKILL and call.texts()[-1] == "the last line"


def test_under_mitogen_the_detached_process_logs_and_its_death_names_the_log(call, monkeypatch):
    def work(options):
        call.change()
        os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setitem(sys.modules, "mitogen", SimpleNamespace())
    result = call(work)
    assert result["changed"] and "was killed" in result["msg"] and result["msg"].endswith(f"\n{call.sentence}")
    assert f"writing {call.target}" in call.texts()


def test_requests_signals_and_systemctl_are_logged(call, sockets, tmp_path, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(503)

        def log_message(self, *arguments):
            pass

    (tmp_path / "systemctl").write_text("#!/bin/sh\n")
    (tmp_path / "systemctl").chmod(0o755)
    monkeypatch.setattr(processes, "PATH", str(tmp_path))
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    sockets.allow(*server.server_address)
    target = Endpoint("http", *server.server_address)

    def work(options):
        with server:
            threading.Thread(target=server.handle_request, daemon=True).start()
            client.probe(target, "/readyz?token=abc", client.tls())
        client.probe(target, "/readyz", client.tls())
        assert clock.until(lambda: processes.process(sleeper.pid), 60)
        processes.process(sleeper.pid).signal(signal.SIGTERM)
        systemd.control("restart", "example")

    with subprocess.Popen(["sleep", "60"]) as sleeper:
        assert call(work) == {}
    assert [re.sub(r" \(\d+\.\d{3}s\)$", " (TIME)", text) for text in call.texts()[-5:-1]] == [
        f"GET {target}/readyz: HTTP 503 (TIME)",
        f"GET {target}/readyz: {target}: connection refused (TIME)",
        f"sending SIGTERM to sleep (pid {sleeper.pid})",
        "systemctl restart example",
    ]


def test_a_module_that_ansible_runs_names_its_log(call):
    args = {"component": "etcd", "manifest_dir": str(call.folder.root / "manifests"), "run_id": "one"}
    result = test_modules.call(call.folder, "static_pod_reconcile", extra_args={"data-dir": "/data"}, **args)
    assert f"The debug log is {call.log} on localhost." in result["msg"].splitlines()
    assert "identity or data" in call.log.read_text()


def test_the_timer_logs_a_failure_but_not_a_run_that_only_writes_metrics(call, tmp_path):
    library, program = Path(entry.__file__).parent, tmp_path / "day2.pyz"
    with zipfile.ZipFile(program, "w") as archive:
        archive.writestr("__main__.py", "import sys\nfrom day2.unattended import main\nsys.exit(main(sys.argv[1]))")
        archive.writestr("day2/__init__.py", "")
        for path in library.rglob("*.py"):
            archive.write(path, f"day2/{path.relative_to(library)}")
    stored = call.state / "timer/options.json"
    stored.parent.mkdir(parents=True)

    def run(**more):
        stored.write_text(json.dumps({"format": 1, **call.folder.options(host_name="cp1", **more)}))
        return subprocess.run([sys.executable, "-B", program, stored], capture_output=True, text=True, check=False)

    idle = run(textfile=str(call.target))
    assert (idle.returncode, idle.stderr) == (0, "") and call.target.exists() and not call.logs.exists()
    failed = run(renew_before="soon")
    (path,) = call.logs.iterdir()
    assert failed.returncode == 1 and failed.stdout.endswith(f"<3>The debug log is {path} on cp1.\n")
    assert "unattended: step renew" in path.read_text() and "failed: " in path.read_text()
