"""What the fence asks of nft. The scenario `balanced` has real connections."""

import os
import re

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config.urls import Endpoint
from ansible_collections.day2.kubeadm.plugins.module_utils.engine import restart
from ansible_collections.day2.kubeadm.plugins.module_utils.node import fence, processes
from ansible_collections.day2.kubeadm.plugins.module_utils.node.host import Host
from unit.host.folder import Folder

IPVS = """IP Virtual Server version 1.2.1 (size=4096)
Prot LocalAddress:Port Scheduler Flags
  -> RemoteAddress:Port Forward Weight ActiveConn InActConn
TCP  C00002C8:192B rr
  -> C000020B:192B      Local   1      0          0
TCP  0A600001:01BB rr
UDP  0A60000A:192B rr
TCP  [2001:0db8:0000:0000:0000:0000:0000:0200]:192B rr
"""


@pytest.fixture
def rules(monkeypatch, tmp_path):
    """For these bind addresses, each chain's rules without their common end."""
    sent = []
    monkeypatch.setattr(fence.processes, "output", lambda argv: sent.append(argv[1]) or (0, ""))
    monkeypatch.setattr(fence, "IPVS_SERVICES", str(tmp_path / "ip_vs"))

    def of(*hosts, chain="input", users=(0,)):
        with fence.around([Endpoint("https", host, 6443) for host in hosts], users, pytest.fail):
            assert sent[-1].endswith("{ 6443 timeout 15s }")
            found = re.findall(f"add rule inet day2_fence {chain} ([^;]*);", sent[-1])
        return [each.partition("tcp dport @ports")[0].strip() for each in found]

    return of


@pytest.mark.parametrize(
    ("hosts", "matches"),
    [
        (["192.0.2.11", "192.0.2.11"], ["ip daddr 192.0.2.11"]),
        (["2001:db8::11"], ["ip6 daddr 2001:db8::11"]),
        (["::ffff:192.0.2.11"], ["ip daddr 192.0.2.11"]),
        (["192.0.2.11", "192.0.2.21"], ["ip daddr 192.0.2.11", "ip daddr 192.0.2.21"]),
        (["192.0.2.11", "$(POD_IP)"], ["ip daddr 192.0.2.11"]),
        *(([wildcard, "192.0.2.11"], [""]) for wildcard in ("0.0.0.0", "::", "")),
    ],
)
def test_only_the_api_servers_own_addresses_are_closed(rules, hosts, matches):
    assert rules(*hosts) == [f"iif != lo {each}".strip() for each in matches]


def test_a_balancer_on_the_same_host_is_refused_too_but_root_is_not(rules):
    assert rules("192.0.2.11", chain="output") == ["oif lo meta skuid != 0 ip daddr 192.0.2.11"]


def test_an_api_server_that_is_not_root_still_reaches_itself(rules, tmp_path):
    folder = Folder(tmp_path)
    path = folder.root / "manifests/kube-apiserver.yaml"
    pod = yaml.safe_load(path.read_text())
    pod["spec"]["containers"][0]["securityContext"] = {"runAsUser": 997}
    path.write_text(yaml.safe_dump(pod))
    users = restart._named_users(Host(str(folder.root), state_dir=str(folder.state)).components["kube-apiserver"])
    assert rules("::", chain="output", users=users) == ["oif lo meta skuid != 0 meta skuid != 997"]
    assert processes.process(os.getpid()).user.uid == os.geteuid()


def test_a_virtual_address_of_ipvs_stays_open_beside_a_wildcard(rules, tmp_path):
    (tmp_path / "ip_vs").write_text(IPVS)
    assert rules("0.0.0.0") == ["ip daddr 192.0.2.200 accept", "ip6 daddr 2001:db8::200 accept", "iif != lo"]
