from ansible_collections.day2.kubeadm.plugins.plugin_utils.rollout.runs import (
    CONFIG_MAP,
    Trace,
    states,
    together,
    unfinished,
)
from unit.config.shapes import cases

HOSTS = ["cp1", "cp2", "cp3"]


def histories(*runs, topics=None, planned=None):
    """A run is a letter for each host: d is done, u is undone, - only staged, and r only recorded the flags.

    With x the host knows nothing of the run, and R is a restore.
    """
    found = {host: {} for host in HOSTS}
    for number, run in enumerate(runs, 1):
        name, topic = f"{number}{run[3:]}", [(topics or {}).get(number, "etcd")]
        for host, letter in zip(HOSTS, run, strict=False):
            step = {"planned": planned or HOSTS[len(run) - len(run.lstrip("-")) :], "tried": topic, "wrote": True}
            done = {**step, "done": topic, "in_place": ["/etc/etcd.env"]}
            others = {"r": {"recorded": True}, "R": {"recorded": True, "irreversible": "restore"}}
            if letter != "x":
                found[host][name] = Trace.of({"d": done, "u": step, "-": {"staged": True}, **others}[letter])
    return found


@cases(
    "found, run, group",
    {
        "two whole runs": (histories("ddd", "ddd"), "2", ["2"]),
        "a rerun finishes": (histories("du-", "-dd"), "2", ["1", "2"]),
        "named by the first": (histories("du-", "-dd"), "1", ["1", "2"]),
        "a rerun fails again": (histories("du-", "-u-"), "2", ["1", "2"]),
        "three attempts": (histories("d--", "-du", "--d"), "3", ["1", "2", "3"]),
        "a run after the one that finished": (histories("du-", "-dd", "ddd"), "3", ["3"]),
        "something else": (histories("du-", "ddd", topics={2: "certificates"}), "2", ["2"]),
        "something else in between": (histories("du-", "ddd", "-dd", topics={2: "certificates"}), "3", ["1", "3"]),
        "a limit on purpose": (histories("d--", "-dd", planned=["cp1"]), "2", ["2"]),
        "a module alone, with nothing to do elsewhere": (histories("d--", "ddd", planned=["?cp2"]), "2", ["2"]),
        "a module alone that failed": (histories("du-", "-dd", planned=["?cp2", "?cp3"]), "2", ["1", "2"]),
        "after a rollback": (histories("du-", "d---undo", "ddd"), "3", ["3"]),
        "only the ConfigMap was left": (histories("ddd", "--r", planned=[*HOSTS, CONFIG_MAP]), "2", ["1", "2"]),
        "a reinstalled host": (histories("ddx", "ddx", "ddx", "ddd"), "4", ["4"]),
        "a reinstalled host, and an earlier run": (histories("ddx", "ddx", "xxd"), "1", ["1"]),
        "a reinstalled host, and a failure that was mended": (histories("xdu", "xxd", "ddd"), "3", ["3"]),
        "a reinstalled host is not needed to link a rerun": (histories("xdu", "xxd", "ddd"), "2", ["1", "2"]),
        "a reinstalled host had the record": (histories("ddx", "rxx", planned=[*HOSTS, CONFIG_MAP]), "2", ["2"]),
        "a reinstalled host records": (histories("ddx", "xxr", planned=["cp1", "cp2", CONFIG_MAP]), "2", ["2"]),
        "a restore records": (histories("ddd", "xxR", planned=[*HOSTS, CONFIG_MAP]), "1", ["1"]),
        "after a restore": (histories("du-", "RRR", "ddd"), "3", ["3"]),
    },
)
def test_runs_that_go_back_together(found, run, group):
    assert together(found, run) == group


def test_each_hosts_state():
    found = histories("du-")
    assert unfinished(found) and not unfinished(histories("du-", "-dd"))
    assert states(found, [*HOSTS, "cp4"], ["1"]) == [
        "cp1: keeps 1 file of run 1 (etcd.env).",
        "cp2: has its old files back.",
        "cp3: no file was changed.",
        "cp4: unknown.",
    ]
