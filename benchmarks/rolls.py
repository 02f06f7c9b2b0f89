"""Rolls on the layout that has balancers: their time, and the requests that they lose."""

import statistics
import time
from pathlib import Path

from cluster import traffic
from cluster.cluster import Cluster
from cluster.flags import on_all_four

from lab import lifecycle

from .figures import DEFAULTS, report

ROUNDS = 3
GRACEFUL = {"day2_graceful_shutdown": "5s"}


def booted():
    lifecycle.up("balanced")
    cluster, script = Cluster(), (Path(__file__).parent / "roll.sh").read_text()
    cluster.each(lambda host: host.put("/root/roll.sh", script), cluster.control_plane)
    return cluster


def by_script(cluster):
    for host in cluster.control_plane:
        host.sh("bash /root/roll.sh careful")


def playing(playbook, **variables):
    return lambda cluster: cluster.play(playbook, env=DEFAULTS, **variables).succeeds()


def make_due(cluster):
    cluster.wait_until_healthy()
    cluster.age(10)
    cluster.forget_back_off()


def speed():
    """The ways take turns. A time is the median of its rounds, and a gap the longest."""
    cluster = booted()
    ways = {
        "bare script": by_script,
        "renew": playing("renew"),
        "renew with reload": playing("renew", day2_restart_policy="reload"),
        "restart everything": lambda cluster: cluster.each(
            lambda host: host.sh("bash /root/roll.sh at-once"), cluster.control_plane
        ),
    }
    runs = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, way in ways.items():
            make_due(cluster)
            with cluster.probing() as found:
                began = time.monotonic()
                way(cluster)
                found["seconds"] = time.monotonic() - began
            runs[name].append(found)
            print(f"{name} took {found['seconds']:.1f} s", flush=True)
    seconds = {name: statistics.median(run["seconds"] for run in each) for name, each in runs.items()}
    for name, each in runs.items():
        report(f"{name}: time", seconds[name], unit="s")
        report(f"{name}: longest API gap", max(run["gap"] for run in each), 1 if "renew" in name else None, "s")
    report("renew / bare script", seconds["renew"] / seconds["bare script"], 1.0)
    report("renew with reload / bare script", seconds["renew with reload"] / seconds["bare script"], 0.5)


def changes(**variables):
    return [playing("reconcile", **on_all_four(number), **variables) for number in range(ROUNDS)]


def requests():
    cluster = booted()
    script = lost("bare script", cluster, [by_script] * ROUNDS)
    for name, rounds in (("renew", [playing("renew")] * ROUNDS), ("flags", changes())):
        failed = lost(name, cluster, rounds)
        report(f"{name}: failed requests / the script's", sum(failed.values()) / sum(script.values()), 0.1)


def graceful_requests():
    cluster = booted()
    none = dict.fromkeys(traffic.routes(cluster), 0)
    lost("renew with reload", cluster, [playing("renew", day2_restart_policy="reload")] * ROUNDS, none)
    playing("control_plane", **GRACEFUL)(cluster)
    lost("renew, graceful", cluster, [playing("renew", **GRACEFUL)] * ROUNDS, none)
    lost("flags, graceful", cluster, changes(**GRACEFUL), none)


def lost(name, cluster, rounds, limits=None):
    """The failures by each way, over all rounds."""
    tallies, disturbed = [], 0
    for way in rounds:
        make_due(cluster)
        before = traffic.workload(cluster)
        with traffic.flowing(cluster) as found:
            way(cluster)
        disturbed += len(set(traffic.workload(cluster)) - set(before))
        tallies.append(found)
    failed = {way: [each for found in tallies for each in found[way]["failed"]] for way in tallies[0]}
    for way, failures in failed.items():
        total, told = (sum(found[way][key] for found in tallies) for key in ("requests", "told_to_retry"))
        report(f"{name}: {way}: failed of {total} ({told} got 429)", len(failures), limits and limits[way], "")
        print("".join(f"    {each[:140]}\n" for each in failures), end="", flush=True)
    report(f"{name}: pods restarted, nodes that left Ready", disturbed, limits and 0, "")
    return {way: len(failures) for way, failures in failed.items()}


def flags():
    cluster = booted()
    with cluster.probing() as found:
        run = cluster.play("etcd", day2_etcd_extra_args={"listen-metrics-urls": "http://0.0.0.0:2381"}).succeeds()
    report("a new etcd flag: time", run.seconds, unit="s")
    report("a new etcd flag: longest silence", run.silence, 10, "s")
    report("a new etcd flag: longest API gap", found["gap"], 1, "s")
