"""A component that runs just now, and may be between two crashes."""

import os
import time
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.checks import health
from ansible_collections.day2.kubeadm.plugins.module_utils.features.diagnosis import components
from ansible_collections.day2.kubeadm.plugins.module_utils.node import static_pod

NAME, FATAL = "kube-scheduler", "panic: no such plugin"
MANIFEST = f"""{{apiVersion: v1, kind: Pod, metadata: {{name: {NAME}, namespace: kube-system}},
  spec: {{containers: [{{name: {NAME}, command: [{NAME}]}}]}}}}""".encode()


@pytest.mark.parametrize(
    ("last_line", "ended", "started", "kubelet_started", "is_found"),
    [
        pytest.param(FATAL, 25, 5, 900, True, id="after a back-off"),
        pytest.param("Requested to terminate, exiting", 25, 5, 900, False, id="after a clean end"),
        pytest.param(FATAL, 6, 5, 900, False, id="started again at once"),
        pytest.param(FATAL, 80, 60, 900, False, id="it has lasted"),
        pytest.param(FATAL, 25, 5, 7, False, id="the kubelet was stopped meanwhile"),
    ],
)
def test_only_a_crash_with_a_back_off_is_a_finding(
    tmp_path, monkeypatch, last_line, ended, started, kubelet_started, is_found
):
    """The times are seconds ago."""
    now, log = time.time(), tmp_path / f"kube-system_{NAME}-cp1_{'0' * 32}" / NAME / "0.log"
    log.parent.mkdir(parents=True)
    log.write_text(f"2030-06-01T00:00:00Z stderr F {last_line}\n")
    os.utime(log, (now - ended, now - ended))
    pod = static_pod.StaticPod(NAME, "manifest", lambda _: MANIFEST, None, str)
    monkeypatch.setattr(static_pod, "POD_LOGS", str(tmp_path))
    monkeypatch.setattr(pod, "process", lambda: SimpleNamespace(started=now - started))
    monkeypatch.setattr(health, "error_of", lambda *_: None)
    kubelet = SimpleNamespace(process=lambda: SimpleNamespace(started=now - kubelet_started))
    found = components.failing(SimpleNamespace(host=SimpleNamespace(components={NAME: pod}, kubelet=kubelet)))
    assert (f"{NAME} keeps crashing. Its log says: {FATAL}." in found.get(NAME, "")) == is_found == bool(found)
