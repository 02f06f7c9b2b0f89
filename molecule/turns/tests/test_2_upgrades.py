"""What we record or print is given to real kubeadm, and its manifests are compared with the hosts'."""

import re

import jinja2
import pytest
import yaml
from cluster.flags import by_kubeadm, flags_in, on_disk, recorded
from cluster.hosts import MANIFESTS, PODS, eventually

ISSUER = "https://kubernetes.default.svc.cluster.local"
RECORD = "- {hosts: cp1, become: true, gather_facts: false, tasks: [{day2.kubeadm.kubeadm_config: {settings: %s}}]}\n"


def mounts(container):
    return {each["name"]: each for each in container["volumeMounts"]}


def config_of(cluster):
    return yaml.safe_load(recorded(cluster))


@pytest.mark.parametrize(
    ("component", "args", "says"),
    [
        ("kube-scheduler", {"secure-port": "10359"}, "probes on the usual port"),
        ("kube-apiserver", {"secure-port": "8443"}, "probes on the usual port"),
        ("etcd", {"listen-metrics-urls": "https://127.0.0.1:2391,http://127.0.0.1:2381"}, "its first URL"),
        ("kube-apiserver", {"service-account-issuer": ["https://z.example.org", ISSUER]}, "kubeadm sorts"),
    ],
)
def test_what_kubeadm_would_get_wrong_is_not_recorded(cluster, component, args, says):
    config = config_of(cluster)
    sections = {"etcd": config["etcd"]["local"], "kube-apiserver": config["apiServer"]}
    section = sections.get(component, config["scheduler"])
    ((name, value),) = args.items()
    values = value if isinstance(value, list) else [value]
    section["extraArgs"] = [{"name": name, "value": each} for each in values]
    written, usual = by_kubeadm(cluster.first, config, component), on_disk(cluster.first, component)
    probe = written["livenessProbe"]["httpGet"]
    assert (
        flags_in(written)[f"--{name}"] != values
        or (name == "secure-port" and written["ports"] == usual["ports"] and probe == usual["livenessProbe"]["httpGet"])
        or (component == "etcd" and probe["scheme"] == "HTTPS")
    ), "kubeadm gets this right"

    before = recorded(cluster)
    cluster.play(RECORD % {component: {"args": args}}).succeeds().says(f"{name} is not recorded", says)
    assert recorded(cluster) == before


def test_null_keeps_the_users_own_entry_and_an_equal_duration_is_no_change(cluster):
    """The user has set two flags in both places. kubeadm would derive the first by itself."""
    manager, own = "kube-controller-manager", {"cluster-name": "theirs", "node-monitor-grace-period": "60s"}
    config = config_of(cluster)
    config["controllerManager"]["extraArgs"] = [{"name": name, "value": value} for name, value in own.items()]
    cluster.first.put("/root/own.yaml", yaml.safe_dump(config))
    cluster.first.sh("kubeadm init phase upload-config kubeadm --config /root/own.yaml")
    edit = "s/--cluster-name=.*/--cluster-name=theirs\\n    - --node-monitor-grace-period=60s/"
    for host in cluster.control_plane:
        host.sh(f"sed '{edit}' {MANIFESTS}/{manager}.yaml > /root/m; mv /root/m {MANIFESTS}/{manager}.yaml")
    for host in cluster.control_plane:
        eventually(lambda host=host: host.works(f"pgrep -af '^{manager} ' | grep theirs") and host.ready(), manager)

    def assert_kept():
        entries = config_of(cluster)["controllerManager"]["extraArgs"]
        assert {each["name"]: each["value"] for each in entries} == own
        assert flags_in(by_kubeadm(cluster.first, config_of(cluster), manager)) == flags_in(
            on_disk(cluster.first, manager)
        )

    null = {"cluster-name": None, "node-monitor-grace-period": "1m"}
    cluster.assert_nothing_to_do("control_plane", day2_controller_manager_extra_args=null)
    assert_kept()
    for args in ({"cluster-name": "ours"}, null):
        cluster.forget_back_off()
        cluster.play("control_plane", day2_controller_manager_extra_args=args).succeeds()
    assert_kept()


def test_the_lines_for_kubespray_give_the_same_pod(cluster):
    host, before = cluster.first, config_of(cluster)
    wanted = {
        "kube_network_plugin": "calico",
        "kube_kubeadm_apiserver_extra_args": {"enable-logs-handler": None, "contention-profiling": False},
        "day2_apiserver_extra_args": {
            "service-account-issuer": [ISSUER, "https://a.example.org"],
            "cors-allowed-origins": r"^https://a\.example\.org$",
            "service-account-jwks-uri": "https://example.org/" + "long-" * 40,
            "external-hostname": "{{ ip }}",
        },
        "day2_apiserver_extra_volumes": [{"name": "logs", "hostPath": "/var/log/own", "mountPath": "/logs"}],
        "day2_apiserver_sans": ["api.example.org"],
    }
    cluster.forget_back_off()
    run = cluster.play("reconcile", "--limit", host.name, **wanted).succeeds()
    text = re.search(r"unless its inventory has:\n((?:[a-z_]+:.*\n(?:[ #-].*\n)*)+)", run.raw)[1]
    lines = yaml.safe_load(jinja2.Template(text).render(ip=host.ip))
    assert "None" not in text and "False" not in text

    # As Kubespray's template does: each value between double quotes, and a volume read-only unless it says otherwise.
    args = lines["kube_kubeadm_apiserver_extra_args"]
    before["apiServer"] = {
        "extraArgs": [{"name": name, "value": yaml.safe_load(f'"{value}"')} for name, value in args.items()],
        "extraVolumes": [{"readOnly": True, **each} for each in lines["apiserver_extra_volumes"]],
    }
    written = by_kubeadm(host, before, "kube-apiserver", lines["kubeadm_patches"])
    running = on_disk(host, "kube-apiserver")
    assert flags_in(written) == flags_in(running)
    assert mounts(written) == mounts(running)
    assert lines["supplementary_addresses_in_ssl_keys"] == ["api.example.org"]
    cluster.play("rollback").succeeds()


def test_what_is_recorded_gives_the_same_pods(cluster):
    wanted = {
        "day2_etcd_extra_args": {"listen-metrics-urls": "http://127.0.0.1:2391,https://127.0.0.1:2392"},
        "day2_apiserver_extra_args": {"service-account-issuer": [ISSUER, "https://z.example.org"]},
        "day2_scheduler_extra_args": {"v": 2},
        "day2_scheduler_extra_volumes": [{"name": "a", "hostPath": "/var/log", "mountPath": "/a", "readOnly": True}],
    }
    cluster.forget_back_off()
    assert "not recorded" not in cluster.play("reconcile", **wanted).succeeds().text
    for component in PODS:
        written, running = by_kubeadm(cluster.first, config_of(cluster), component), on_disk(cluster.first, component)
        assert flags_in(written) == flags_in(running)
        assert all(written.get(key) == running.get(key) for key in ("livenessProbe", "startupProbe", "ports"))
        assert mounts(written) == mounts(running)


def test_the_kubelets_drop_ins_are_read(cluster):
    host = cluster.workers[0]
    host.sh("cd /root; openssl req -x509 -newkey rsa:2048 -nodes -keyout own.key -out own.crt -days 5 -subj /CN=w1")
    header = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
    host.put("/etc/kubelet.d/10-first.conf", header + "tlsCertFile: /none\ntlsPrivateKeyFile: /root/own.key\n")
    host.put("/etc/kubelet.d/20-second.conf", header + "tlsCertFile: /root/own.crt\n")
    host.put("/etc/kubelet.d/30-ignored.yaml", header + "tlsCertFile: /none\n")
    host.sh("""sed -i 's|ARGS="|&--config-dir=/etc/kubelet.d |' /var/lib/kubelet/kubeadm-flags.env""")
    host.sh("systemctl restart kubelet")
    eventually(lambda: host.works("curl -sf localhost:10248/healthz"), "the kubelet")
    (serving,) = (each for each in cluster.report()[host.name]["certificates"] if each["name"] == "kubelet-serving")
    assert (serving["path"], serving["status"]) == ("/root/own.crt", "due")
    assert int(host.served(10250).partition("=")[2], 16) == int(serving["serial"], 16)
