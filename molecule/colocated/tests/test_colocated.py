"""etcd under systemd, on the control-plane hosts themselves."""

SSL = "/etc/ssl/etcd/ssl"


def test_a_port_that_the_events_cluster_holds_is_refused(cluster):
    with cluster.unchanged():
        cluster.play("etcd", etcd_metrics_port=2383).fails("port 2383 is held by etcd-events")
        cluster.play("etcd", etcd_extra_vars={"ETCD_LISTEN_METRICS_URLS": "http://127.0.0.1:2391"}).fails(
            "port 2391 is held by etcd"
        )


def test_the_metrics_port_is_served(cluster):
    with cluster.counting_starts() as started:
        cluster.play("etcd", etcd_metrics_port=2381).succeeds()
    assert started == {host.name: {"etcd": 1} for host in cluster.etcd}
    for host in cluster.etcd:
        assert "etcd_server_has_leader 1" in cluster.workers[0].sh(f"curl -sf http://{host.ip}:2381/metrics")
        assert (
            f"ETCD_METRICS=basic\nETCD_LISTEN_METRICS_URLS=http://{host.ip}:2381,http://127.0.0.1:2381\n"
            in host.read("/etc/etcd.env")
        )
    cluster.assert_nothing_to_do("etcd", etcd_metrics_port=2381)


def test_an_api_server_that_uses_the_first_hosts_certificate_gets_a_new_one(cluster):
    cluster.age(10, f"{SSL}/node-*.pem")
    with cluster.counting_starts() as started:
        cluster.play("renew").succeeds()
    for host in cluster.control_plane:
        assert started[host.name]["kube-apiserver"] == 1 and "etcd" not in started[host.name]
        assert host.lasts(f"{SSL}/node-cp1.pem", 360) and host.lasts(f"{SSL}/node-{host.name}.pem", 360)
    cluster.assert_nothing_to_do("renew")
