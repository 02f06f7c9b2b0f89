"""Someone has root on a worker. They choose its files, and what its modules answer."""

import contextlib
import json
from pathlib import Path

import cluster as helpers
import pytest
from cluster.hosts import PKI

SSL = "/etc/ssl/etcd/ssl"
OWN_CA = "openssl req -x509 -newkey rsa:2048 -nodes -keyout {0}.key -out {0}.crt -days 9000 -subj /CN=kubernetes"


@pytest.fixture
def worker(cluster):
    host = cluster.workers[0]
    folders = "/etc/kubernetes /etc/ssl/etcd /etc/calico /var/lib/kubelet/pki"
    host.sh(f"tar -cPf /root/honest.tar {folders}")
    yield host
    host.sh(f"rm -rf {folders} /var/lib/day2; tar -xPf /root/honest.tar; systemctl restart kubelet")


@contextlib.contextmanager
def lying(cluster, worker, folder, lies, variables=""):
    worker.put("/root/lies.json", json.dumps(lies))
    worker.put("/usr/local/bin/liar", (Path(helpers.__file__).parent / "on_host/liar.py").read_text())
    worker.sh("chmod 755 /usr/local/bin/liar")
    own = f"{{ansible_python_interpreter: /usr/local/bin/liar, {variables}}}"
    (folder / "liar.yml").write_text(f"kube_node: {{hosts: {{{worker.name}: {own}}}}}")
    yield lambda playbook, **more: cluster.play(playbook, "-i", str(folder / "liar.yml"), "-v", **more).wait()


def request_for(cluster, worker, subject, name="kubelet.conf", **more):
    csr = worker.sh(
        f"openssl req -new -newkey rsa:2048 -nodes -keyout /root/new.key -subj {subject}"
        " -addext extendedKeyUsage=clientAuth 2>/dev/null"
    )
    paths = {"path": "/etc/kubernetes/kubelet.conf", "ca_path": f"{PKI}/ca.crt"}
    digest = worker.sh(f"openssl x509 -in {PKI}/ca.crt -noout -pubkey | openssl pkey -pubin -outform der | sha256sum")
    ca = {"issuer": "CN=kubernetes", "ca_pins": [f"sha256:{digest.split()[0]}"]}
    return {"name": name, "csr": csr, "validity": "3000d", **paths, **ca, **more}


def assert_nothing_was_signed(run):
    run.fails("Not signing")
    assert '"certificates": {"kubelet.conf"' not in run.raw


@pytest.mark.parametrize("hides_it", [False, True])
def test_a_self_made_ca_gets_no_key_and_makes_none(cluster, worker, tmp_path, hides_it):
    worker.sh(f"cd {PKI}; cp ca.crt /root/real.crt; {OWN_CA.format('ca')}")
    forged = worker.read(f"{PKI}/ca.crt")
    note = {"old": worker.read("/root/real.crt"), "new": forged, "signer": "old", "only": False}
    lies = {"uses_ca": {"holds_key": False, "rotation": note, "new_key": "any"}} if hides_it else {}
    with lying(cluster, worker, tmp_path, lies) as play, cluster.unchanged():
        play("rotate_ca", day2_ca="kubernetes", day2_ca_stage="trust").fails(worker.name, "Nothing was changed")
        play("rotate_ca", day2_ca="kubernetes", day2_ca_stage="extend").fails(worker.name, "Nothing was changed")
    assert not any(host.sh("find /var/lib/day2/ -name 'ca-new.*' || true") for host in cluster.nodes)


def test_an_administrators_certificate_and_its_old_request_prove_nothing(cluster, worker, tmp_path):
    admin = "/etc/kubernetes/admin.conf"
    old_request = cluster.first.sh(
        f"awk '/client-key-data/ {{print $2}}' {admin} | base64 -d | openssl req -new -key /dev/stdin -subj /CN=any"
    )
    previous = cluster.first.sh(cluster.first.pem(admin))
    asked = request_for(cluster, worker, "/O=kubeadm:cluster-admins/CN=kubernetes-admin", previous=previous)
    with lying(cluster, worker, tmp_path, {"csrs": {"csrs": [{**asked, "proof": old_request}]}}) as play:
        assert_nothing_was_signed(play("renew"))


@pytest.mark.parametrize("through", ["an answer's facts", "its host name"])
def test_facts_do_not_give_a_worker_another_hosts_name(cluster, worker, tmp_path, through):
    asked = request_for(cluster, worker, "/O=system:nodes/CN=system:node:cp2")
    facts = {"kube_override_hostname": "cp2", "ansible_hostname": "cp2"}
    lies = {"csrs": {"csrs": [asked]}, "invocation": {"ansible_facts": facts}}
    variables = 'kube_override_hostname: "{{ ansible_hostname }}"' if through == "its host name" else ""
    play_twice = """
    - hosts: all:!spare
      become: true
      gather_facts: false
      tasks:
        - {day2.kubeadm.cert_check: {paths: []}, when: "'kube_node' in group_names"}
        - {setup: {gather_subset: min}, when: "'kube_node' in group_names"}
        - import_role: {name: day2.kubeadm.renew}
    """
    with lying(cluster, worker, tmp_path, lies, variables) as play:
        assert_nothing_was_signed(play(play_twice))


def test_a_workers_request_for_another_identity_is_not_handed_to_an_outside_ca(cluster, worker, tmp_path):
    asked = request_for(cluster, worker, "/O=system:masters/CN=anyone", ca_pins=["sha256:unknown"])
    with lying(cluster, worker, tmp_path, {"csrs": {"csrs": [asked]}}) as play:
        play("renew", day2_csr_dir=str(tmp_path / "csrs")).fails("was not handed out")
    assert not (tmp_path / "csrs").exists()


def test_a_workers_own_identity_lasts_as_long_as_the_signer_says(cluster, worker, tmp_path):
    asked = request_for(cluster, worker, f"/O=system:nodes/CN=system:node:{worker.name}")
    with lying(cluster, worker, tmp_path, {"csrs": {"csrs": [asked]}}) as play:
        answer = play("renew").raw.partition('"certificates": {"kubelet.conf": "')[2].partition('"')[0]
    worker.put("/root/answer.crt", answer.replace("\\n", "\n"))
    assert worker.lasts("/root/answer.crt", 364) and not worker.lasts("/root/answer.crt", 366)


def test_nonsense_from_one_host_leaves_the_others_their_report(cluster, worker, tmp_path):
    with lying(cluster, worker, tmp_path, {"certificates": {"certificates": [{"status": 7}]}}) as play:
        play("check", day2_report_dir=str(tmp_path)).fails("Its state is unknown")
    assert json.loads((tmp_path / "report.json").read_text())["hosts"]["cp1"]["certificates"]


def test_a_workers_deleted_etcd_certificate_is_rebuilt_only_from_a_master_copy(cluster, worker):
    path, master = f"{SSL}/node-{worker.name}.pem", cluster.etcd[0]
    fields = "-subject -pubkey -ext subjectAltName,extendedKeyUsage"
    before = worker.x509(path, fields)
    worker.sh(f"rm {path}")
    with cluster.replaced(master, path, f"rm {path}"):
        cluster.play("renew", "--limit", worker.name).fails("opens all of etcd", "master copy")
        assert not worker.works(f"test -e {path}")
    cluster.play("renew", "--limit", worker.name).succeeds()
    assert worker.x509(path, fields) == before
    worker.sh(
        f"curl -sf --cacert {SSL}/ca.pem --cert {path} --key {path[:-4]}-key.pem https://{master.ip}:2379/version"
    )


def test_a_worker_cannot_plant_another_identity_as_its_master_copy(cluster, worker):
    master, name = cluster.etcd[0], f"node-{worker.name}"
    for suffix in (".pem", "-key.pem"):
        worker.put(f"{SSL}/{name}{suffix}", master.read(f"{SSL}/admin-e3{suffix}"))
    with cluster.replaced(master, f"{SSL}/{name}.pem", f"rm {SSL}/{name}.pem"):
        cluster.play("renew", "--limit", worker.name).fails("so it was not copied")
        assert not master.works(f"test -e {SSL}/{name}.pem")
