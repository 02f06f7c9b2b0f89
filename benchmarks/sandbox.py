"""What the trial start costs, and what opening a large archive needs."""

import statistics
import tempfile
from pathlib import Path

from cluster import flags
from cluster.archives import Safe
from cluster.cluster import Cluster

from lab import lifecycle

from .care import OURS, peaks_of
from .figures import DEFAULTS, report

ROUNDS = 3
SANDBOX = {"API server": (b"day2-sandbox-kube-apiserver\0",), "etcd": (b"day2-sandbox-etcd\0",)}
# ConfigMaps of 900 kB: 1,000 in one namespace and 200 in another.
FILL = """
import base64, http.client, json, os, ssl
context = ssl._create_unverified_context()
context.load_cert_chain(*(f"/etc/kubernetes/pki/apiserver-kubelet-client.{each}" for each in ("crt", "key")))
link = http.client.HTTPSConnection("localhost", 6443, context=context)
for number in range(1200):
    body = {"metadata": {"name": f"c{number}"}, "data": {"a": base64.b64encode(os.urandom(675_000)).decode()}}
    link.request("POST", f"/api/v1/namespaces/{'stays' if number < 1000 else 'goes'}/configmaps", json.dumps(body))
    answer = link.getresponse()
    assert answer.status == 201 and answer.read()
"""


def trial():
    """Preview a new flag for all four components on three hosts, and a setting for four kubelets."""
    lifecycle.up("stacked")
    cluster, wanted = Cluster(), {**flags.on_all_four(0), "day2_kubelet_config": {"maxPods": 99}}
    times = {"with": [], "without": []}
    for _ in range(ROUNDS):
        for name, more in (("with", {}), ("without", flags.NO_TRIAL)):
            run = cluster.play("reconcile", "--check", env=DEFAULTS, **wanted, **more).succeeds()
            assert "no trial start" not in run.text, repr(run)
            times[name].append(run.seconds)
    medians = {name: statistics.median(each) for name, each in times.items()}
    report("the preview with its trial starts / without", medians["with"] / medians["without"])
    report("what the trial starts add", medians["with"] - medians["without"], 10, "s")


def large_archive():
    lifecycle.up("single")
    cluster = Cluster()
    for name in ("stays", "goes"):
        cluster.first.kubectl(f"create namespace {name}")
    cluster.first.sh("python3 -", FILL)
    with tempfile.TemporaryDirectory() as folder:
        safe = Safe(Path(folder))
        cluster.play("backup", **safe.backup).succeeds()
        report("the archive", safe.newest.stat().st_size / 2**30, unit="GiB")
        cluster.first.kubectl("delete namespace goes")
        runs = {
            "the drill": ("restore", ["--check"], {}, "An API server has read"),
            "restore_objects": ("restore_objects", [], {"day2_objects": [{"namespace": "goes"}]}, "is done"),
        }
        for name, (playbook, arguments, variables, says) in runs.items():
            run = cluster.play(playbook, *arguments, env=DEFAULTS, **variables, **safe.restore())
            peaks = peaks_of(run, {"ours": OURS, **SANDBOX})
            report(name, run.says(says).seconds, unit="s")
            report(f"{name}: our largest process", peaks.pop("ours"), 150, "MB")
            for program, peak in peaks.items():
                report(f"{name}: the sandbox's {program}", peak, unit="MB")
        assert len(cluster.first.kubectl("-n goes get configmaps -o name").split()) == 201
