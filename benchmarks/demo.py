"""Boot a cluster, age its certificates, and run check, renew and check while clients use its balancers."""

import sys

from cluster import traffic
from cluster.cluster import Cluster

from lab import lifecycle
from lab.settings import LabError


def show(title, run):
    print(f"\n=== {title}", flush=True)
    print(run.succeeds().raw)
    return run


def main():
    print("=== Booting three control-plane hosts, a worker and their balancers (minutes the first time)", flush=True)
    lifecycle.up("balanced")
    cluster, options = Cluster(), {"env": {"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "0"}, "day2_graceful_shutdown": "5s"}
    show("control_plane: let the API servers drain (two minutes)", cluster.play("control_plane", **options))
    cluster.age(10)
    cluster.forget_back_off()
    show("check: ten days are left", cluster.play("check", **options))
    with traffic.flowing(cluster) as found:
        run = show("renew (two minutes)", cluster.play("renew", day2_renew_kubelet_serving=True, **options))
    show("check", cluster.play("check", day2_fail_on=["due"], **options))
    print(f"renew took {run.seconds:.0f} s. Meanwhile, of the requests of clients that never retry:")
    for way, tally in found.items():
        print(
            f"  {way}: {len(tally['failed'])} of {tally['requests']} failed, {tally['told_to_retry']} got Retry-After"
        )


if __name__ == "__main__":
    try:
        lifecycle.require_machine()
        try:
            main()
        finally:
            lifecycle.down()
    except LabError as error:
        sys.exit(f"lab: {error}")
