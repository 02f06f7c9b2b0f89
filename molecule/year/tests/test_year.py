"""Each job meets the cluster as the jobs before it have left it."""

import contextlib

import pytest
from cluster import encryption, joins, traffic, upgrades
from cluster.archives import Safe
from cluster.cas import Ca
from cluster.hardening import HARDENED, assert_hardened, harden
from cluster.hosts import PKI, eventually
from cluster.maintenance import ALWAYS, rebooting, task_file

from lab import lifecycle, releases
from lab.production import WORKING
from lab.settings import BALANCER_PORT

BEFORE, AFTER = "1.33.4", "1.34.3"
INVENTORY = {**HARDENED, "day2_restart_workloads": True}


@pytest.fixture(scope="module")
def safe(tmp_path_factory):
    return Safe(tmp_path_factory.mktemp("safe"))


@pytest.fixture
def served(cluster, figure):
    """Require that no write is lost and no request fails. The client takes today's CA and token each time."""

    @contextlib.contextmanager
    def clients():
        client, haproxy = cluster.spares[0], {"haproxy": f"127.0.0.1:{BALANCER_PORT}"}
        with cluster.probing(client), traffic.flowing(cluster, haproxy, client) as found:
            yield
        figure(found["haproxy"])
        assert traffic.unexplained(found) == [] and found["haproxy"]["requests"] > 30

    return clients


@pytest.fixture
def job(cluster, served):
    def run(playbook, **variables):
        with served():
            return cluster.play(playbook, **INVENTORY, **variables).succeeds()

    return run


def assert_well(cluster):
    for host in cluster.control_plane:
        assert_hardened(host)
    eventually(lambda: cluster.first.works(WORKING), "the workload to write")
    cluster.play("check", day2_fail_on=["unhealthy", "drift"], **INVENTORY).succeeds()


def test_it_is_hardened(cluster, served):
    with served():
        harden(cluster)
    assert_well(cluster)


def test_it_is_backed_up(cluster, job, safe):
    cluster.first.kubectl("create namespace shop")
    cluster.first.kubectl("-n shop create secret generic till --from-literal=word=january")
    job("backup", **safe.backup)
    safe.newest.rename(safe.identity.with_name("january.tar.age"))


def test_its_certificates_are_renewed(cluster, job):
    before = cluster.first.served(6443)
    job("renew", day2_force_renew=True)
    assert cluster.first.served(6443) != before


def test_its_encryption_key_is_replaced(cluster, job):
    (old,) = encryption.stored_with(cluster)
    job("encryption", day2_encryption="rotate")
    (new,) = encryption.stored_with(cluster)
    assert new != old


def test_its_service_account_key_is_replaced(cluster, job):
    old = cluster.first.read(f"{PKI}/sa.pub")
    for stage in ("trust", "issue", "retire"):
        job("rotate_sa_key", day2_sa_key_stage=stage)
    assert all(old not in host.read(f"{PKI}/sa.pub") for host in cluster.control_plane)


@pytest.mark.parametrize("name", ["kubernetes", "etcd", "front-proxy"])
def test_a_ca_is_replaced(cluster, job, name):
    ca = Ca(cluster, name)
    for stage in ("trust", "issue", "retire"):
        job("rotate_ca", day2_ca=name, day2_ca_stage=stage)
    new = ca.holder.read(ca.path)
    assert new != ca.old
    ca.assert_only(new)


def test_it_is_patched_and_rebooted(cluster, job, tmp_path):
    with rebooting(cluster) as rebooted:
        job("maintain", **ALWAYS, **task_file(tmp_path, "touch /etc/patched"))
    assert rebooted == {host.name for host in cluster.nodes if host.works("test -e /etc/patched")}
    assert len(rebooted) == len(cluster.nodes)
    assert_well(cluster)


def test_a_lost_host_is_replaced(cluster):
    first, *others = cluster.control_plane
    with cluster.probing(cluster.spares[0], others):
        joins.destroy(cluster, first)
        lifecycle.reinstall(first.name)
        releases.load_images(first.name, BEFORE)
        programs = {"day2_binaries_dir": str(releases.kubernetes(BEFORE))}
        cluster.play("join", **INVENTORY, **joins.IN_THE_LAB, **programs).succeeds()
    assert joins.voters(first) == ["cp1", "cp2", "cp3"]
    assert_well(cluster)


def test_it_is_upgraded(cluster, job, safe):
    job("upgrade", **upgrades.offer(cluster, AFTER), **safe.backup)
    upgrades.assert_runs(cluster, AFTER)
    assert_well(cluster)


def test_a_namespace_comes_back_from_before_all_that(cluster, job, safe):
    cluster.first.kubectl("delete namespace shop")
    archive = safe.restore(safe.identity.with_name("january.tar.age"))
    job("restore_objects", day2_objects=[{"namespace": "shop"}], **archive)
    assert cluster.first.kubectl("-n shop get secret till -o jsonpath={.data.word} | base64 -d") == "january"


def test_it_is_restored(cluster, job, safe):
    job("backup", **safe.backup)
    cluster.first.kubectl("delete secret kept")
    cluster.play("restore", day2_restore_confirm=True, **INVENTORY, **safe.restore()).succeeds()
    assert_well(cluster)
    cluster.assert_nothing_to_do("reconcile", **INVENTORY)
