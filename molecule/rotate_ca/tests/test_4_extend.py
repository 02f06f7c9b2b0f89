"""CAs keep their keys, and get new dates."""

import base64

from cluster.cas import NAMES, Ca, assert_csrs_are_signed
from cluster.hosts import STORE

EXTEND = {"day2_ca": "all", "day2_ca_stage": "extend", "day2_ca_validity": "10y"}


def age(cluster, cas, days):
    """Every host, and every kubeconfig, gets the same aged copy."""
    for ca in cas:
        cluster.age(days, ca.path, hosts=[ca.holder])
        aged = ca.holder.read(ca.path)
        for host in cluster.nodes if ca.name == "kubernetes" else ca.hosts:
            host.sh(f"cat > {ca.path}", aged)
            if ca.name == "kubernetes":
                data = base64.b64encode(aged.encode()).decode()
                host.sh(f"sed -i 's|authority-data: .*|authority-data: {data}|' /etc/kubernetes/*.conf")


def assert_extended(cluster, cas):
    for ca in cas:
        assert ca.holder.lasts(ca.path, 9 * 365)
        assert ca.holder.x509(ca.path, "-subject -pubkey") == ca.holder.sh(
            "openssl x509 -noout -subject -pubkey", ca.old
        )
        ca.assert_only(ca.holder.read(ca.path))
    assert_csrs_are_signed(cluster)
    cluster.play("check", day2_fail_on=["due", "expired", "invalid", "missing"]).succeeds()
    cluster.assert_nothing_to_do("rotate_ca", **EXTEND)


def test_cas_that_are_running_out_are_extended_and_no_leaf_changes(cluster, figure):
    cas = [Ca(cluster, name) for name in NAMES]

    def leaves():
        return [ca.holder.x509(path, "-serial") for ca in cas for path in ca.leaves]

    before = leaves()
    age(cluster, cas, 10)
    cluster.play("check", day2_fail_on=["due"]).fails("ca is due")
    cluster.forget_back_off()
    with cluster.probing() as gaps:
        run = cluster.play("rotate_ca", **EXTEND).succeeds()
    figure(f"extend took {run.seconds:.0f}s; gaps: {gaps}")
    assert leaves() == before
    assert_extended(cluster, cas)


def test_a_cluster_that_ran_out_with_its_cas_comes_back(cluster):
    cas = [Ca(cluster, name) for name in NAMES]
    cluster.age(-3, STORE, hosts=cluster.nodes)
    cluster.age(-3)
    age(cluster, cas, -3)
    cluster.reboot(healthy=False)
    cluster.play("recover").fails("day2_ca_stage=extend")
    cluster.play("rotate_ca", **EXTEND).succeeds()
    assert_extended(cluster, cas)
