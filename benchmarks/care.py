"""Backups, restores and the rewriting of Secrets, against what people do by hand."""

import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import yaml
from cluster import encryption, members
from cluster.archives import Safe, sh
from cluster.cluster import Cluster

from lab import lifecycle
from lab.production import KUBECTL
from lab.shell import ssh

from .figures import DEFAULTS, report

ROUNDS = 3
REWRITE = f"{KUBECTL} get secrets -A -o json | {KUBECTL} replace -f - >/dev/null"
# The lab's hosts are this machine's processes. Ours are Ansible, its modules and age; not etcd's own programs.
OURS = (b"/ansible-playbook\0", b"/AnsiballZ_", b"/age\0")


def peaks_of(run, groups):
    """For each group of programs, the most memory that any one of its processes has had, in MB."""
    peaks = dict.fromkeys(groups, 0)
    while run.process.poll() is None:
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                command = (folder / "cmdline").read_bytes()
                for group in (group for group, names in groups.items() if any(name in command for name in names)):
                    peak = int((folder / "status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
                    peaks[group] = max(peaks[group], peak)
            except (OSError, IndexError):
                continue
        time.sleep(0.5)
    run.succeeds()
    return peaks


def peak_of(run, names=OURS):
    return peaks_of(run, {"all": names})["all"]


def timed(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def archives(layout):
    lifecycle.up(layout)
    cluster = Cluster()
    first = cluster.etcd[0]
    members.write(first, 1080, keys=1080)
    report("the database", members.status(first)["dbSize"] / 2**30, unit="GiB")
    with tempfile.TemporaryDirectory() as folder:
        safe, ours, theirs = Safe(Path(folder)), [], []
        options = {**safe.backup, "day2_backup_keep": 1, "env": DEFAULTS}
        report("backup's largest process", peak_of(cluster.play("backup", **options)), 150, "MB")
        # `backup` provides it only on the host that assembles.
        first.sh("command -v age || apt-get -qy install age")
        # etcdctl cannot write a snapshot to a pipe.
        save = f"{first.etcdctl('snapshot save /root/db')} >&2; age -r {safe.recipient} </root/db; rm /root/db"
        by_hand = shlex.join([*ssh(first.name), f"sudo bash -ec {shlex.quote(save)}"])
        for _ in range(ROUNDS):
            theirs.append(timed(lambda: sh(f"{by_hand} >{folder}/by-hand")))
            ours.append(cluster.play("backup", **options).succeeds().seconds)
        print(f"backup {ours}, by hand {theirs}")
        report("backup / etcdctl, age and ssh", statistics.median(ours) / statistics.median(theirs), 1.5)
        run = cluster.play("restore", day2_restore_confirm=True, env=DEFAULTS, **safe.restore())
        report("restore's largest process", peak_of(run), 150, "MB")
        report("restore", run.seconds, unit="s")


def rotation():
    """Replace the encryption key of a cluster with one Secret. Each way starts with no container in back-off."""

    def by_the_manual():
        providers = yaml.safe_load(cluster.first.read(encryption.FILE))["resources"][0]["providers"]
        (key,) = providers[0]["secretbox"]["keys"]
        old, new = (key["name"], key["secret"]), ("by-hand", encryption.new_secret())
        for keys in ((old, new), (new, old), (new,)):
            if old not in keys:
                cluster.first.sh(REWRITE)
            for host in cluster.control_plane:
                host.sh("bash /root/rotate.sh", encryption.config(*keys))

    def by_us():
        run = cluster.play("encryption", day2_encryption="rotate", env=DEFAULTS)
        report("encryption: largest process", peak_of(run), 150, "MB")

    lifecycle.up("stacked")
    cluster, seconds = Cluster(), []
    cluster.play("encryption", day2_encryption="enabled").succeeds()
    cluster.first.kubectl("create secret generic kept --from-literal=word=secret")
    for host in cluster.control_plane:
        host.put("/root/rotate.sh", (Path(__file__).parent / "rotate.sh").read_text())
    for name, way in (("encryption", by_us), ("the documented procedure", by_the_manual)):
        cluster.forget_back_off()
        (before,) = encryption.stored_with(cluster)
        seconds.append(timed(way))
        report(f"{name}: time", seconds[-1], unit="s")
        (after,) = encryption.stored_with(cluster)
        assert after != before
    report("encryption / the documented procedure", seconds[0] / seconds[1], 0.3)


def secrets():
    """Both sides rewrite all Secrets from an old key to a new one, on servers that read both."""
    lifecycle.up("stacked")
    cluster, keys, peaks = Cluster(), [], {}

    def add_key():
        keys.insert(0, (f"key{len(keys)}", encryption.new_secret()))
        encryption.restart_with(cluster, encryption.config(*keys))

    def require_rewritten():
        assert list(encryption.stored_with(cluster)) == [f"secretbox:v1:{keys[0][0]}"]

    for count in (1000, 10_000):
        encryption.make_secrets(cluster, count)
        add_key()
        run = cluster.play("encryption", day2_encryption="enabled", env=DEFAULTS)
        peaks[count] = peak_of(run, [b"/AnsiballZ_"])
        require_rewritten()
    add_key()
    theirs = timed(lambda: subprocess.run([*ssh("cp1"), f"sudo bash -c {shlex.quote(REWRITE)}"], check=True))
    require_rewritten()
    print(f"encryption {run.seconds:.1f}s, kubectl {theirs:.1f}s, peaks {peaks}")
    report("the run that rewrites 10,000 Secrets / kubectl", run.seconds / theirs, 1)
    report("its module's peak memory with 10,000 / 1,000", peaks[10_000] / peaks[1000], 1.2)
