"""The figures of docs/figures.md, as ratios from one run. It fails where a ratio is over its limit."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from cluster.cluster import Cluster
from cluster.hosts import PKI

from lab import lifecycle

from . import care, hooks, life, rolls, sandbox
from .figures import DEFAULTS, misses, report

PING = "- {hosts: 'kube_control_plane:kube_node:etcd', become: true, gather_facts: false, tasks: [ping: ]}\n"


def against_ping(cluster, playbooks, *arguments, rounds=3, pipelining=False):
    """Medians of alternating runs, after one of each to open the connections and write what is due."""
    plays = {"ping": PING, **{name: name for name in playbooks}}
    times, env = {name: [] for name in plays}, {**DEFAULTS, "ANSIBLE_PIPELINING": str(pipelining)}
    for _ in range(rounds + 1):
        for name, play in plays.items():
            times[name].append(cluster.play(play, *arguments, env=env).succeeds().seconds)
    medians = {name: statistics.median(each[1:]) for name, each in times.items()}
    report("ping play", medians["ping"], unit="s")
    return {name: medians[name] / medians["ping"] for name in playbooks}


def idle(layout):
    lifecycle.up(layout)
    for pipelining, limits in ((False, (3, 4)), (True, (None, None))):
        ratios = against_ping(Cluster(), ["check", "reconcile"], pipelining=pipelining)
        for (name, ratio), limit in zip(ratios.items(), limits, strict=True):
            report(f"{layout}: idle {name} / ping{', with pipelining' * pipelining}", ratio, limit)


def fleet():
    lifecycle.up("fleet")
    cluster, ratios = Cluster(), {}
    # Light workers: a worker's files, and no kubelet.
    files = cluster.first.sh(
        f"tar -czP {PKI}/ca.crt /etc/kubernetes/kubelet.conf /var/lib/kubelet/pki /var/lib/kubelet/config.yaml | base64"
    )
    cluster.each(lambda host: host.sh("base64 -d | tar -xzP", files), cluster.spares)
    for count in (5, 50):
        with tempfile.NamedTemporaryFile("w", suffix=".json") as workers:
            json.dump({"kube_node": {"hosts": {host.name: None for host in cluster.spares[:count]}}}, workers)
            workers.flush()
            ratios[count] = against_ping(cluster, ["check", "discovery"], "-i", workers.name, rounds=1)
        for name, ratio in ratios[count].items():
            report(f"{count} workers: {name} / ping", ratio)
    for name in ratios[5]:
        report(f"{name}: its ratio with 50 workers / with 5", ratios[50][name] / ratios[5][name], 1.25)


def size():
    """The module runs here, so that this process can read its peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        make = (
            "openssl genrsa -out key 2048; for n in $(seq 1000); do openssl req -x509 -key key -subj /CN=$n -out"
            " $n.crt; done"
        )
        subprocess.run(make, shell=True, cwd=folder, check=True, capture_output=True)
        python = Path(folder, "python")
        python.write_text(
            f"#!{sys.executable}\nimport os, resource, subprocess, sys, time\nbegan = time.monotonic()\nstatus ="
            " subprocess.call([sys.executable, *sys.argv[1:]])\nprint(time.monotonic() - began,"
            f" resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open('{folder}/used',"
            " 'w'))\nsys.exit(status)\n"
        )
        python.chmod(0o755)
        used = {}
        for count in (100, 1000):
            args = json.dumps({"paths": [f"{folder}/{n}.crt" for n in range(1, count + 1)]})
            command = [
                "ansible",
                "localhost",
                "-e",
                f"ansible_python_interpreter={python}",
                "-m",
                "day2.kubeadm.cert_check",
                "-a",
                args,
            ]
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
            used[count] = [float(word) for word in Path(folder, "used").read_text().split()]
    report("reading 1,000 certificates / 100", used[1000][0] / used[100][0], 12)
    report("cert_check's peak memory with 1,000", used[1000][1] / 1024, 100, "MB")


BENCHMARKS = {
    "idle": lambda: idle("stacked"),
    "idle-kubespray": lambda: idle("kubespray"),
    "roll": rolls.speed,
    "requests": rolls.requests,
    "requests-graceful": rolls.graceful_requests,
    "flags": rolls.flags,
    "archives": lambda: care.archives("stacked"),
    "archives-kubespray": lambda: care.archives("kubespray"),
    "secrets": care.secrets,
    "rotation": care.rotation,
    "flag-change": life.flag_change,
    "upgrade": life.upgrade,
    "join": life.join,
    "trial": sandbox.trial,
    "large-archive": sandbox.large_archive,
    "fleet": fleet,
    "size": size,
    "hooks": hooks.scaling,
}
WITHOUT_THE_LAB = {"size", "hooks"}

if __name__ == "__main__":
    chosen = sys.argv[1:] or list(BENCHMARKS)
    if set(chosen) - set(BENCHMARKS):
        sys.exit(f"The benchmarks are: {', '.join(BENCHMARKS)}")
    try:
        for name in chosen:
            BENCHMARKS[name]()
    finally:
        if set(chosen) - WITHOUT_THE_LAB:
            lifecycle.down()
    sys.exit(f"Over the limit: {'; '.join(misses)}" if misses else 0)
