"""Boot a cluster, age its certificates, and run check, renew and check while a client keeps writing."""

import sys

from cluster.cluster import Cluster

from lab import lifecycle
from lab.settings import LabError


def show(title, run):
    print(f"\n=== {title}", flush=True)
    print(run.succeeds().raw)
    return run


def main():
    print("=== Booting three control-plane hosts and a worker (minutes the first time, then seconds)", flush=True)
    lifecycle.up("stacked")
    cluster, quiet = Cluster(), {"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "0"}
    cluster.age(10)
    cluster.forget_back_off()
    show("check: ten days are left", cluster.play("check", env=quiet))
    with cluster.probing() as found:
        run = show("renew (a minute or two)", cluster.play("renew", env=quiet, day2_renew_kubelet_serving=True))
    show("check", cluster.play("check", env=quiet, day2_fail_on=["due"]))
    print(f"renew took {run.seconds:.0f} s. The longest time in which no API server took a write: {found['gap']} s.")
    print(f"Through controlPlaneEndpoint, which here is cp1's own address: {found['gaps'][cluster.first.ip]} s.")


if __name__ == "__main__":
    try:
        lifecycle.require_machine()
        try:
            main()
        finally:
            lifecycle.down()
    except LabError as error:
        sys.exit(f"lab: {error}")
