"""A host, judged with its own tools: openssl, systemd, containerd's log and /proc."""

import base64
import re
import shlex
import time
from collections import Counter
from pathlib import Path

import testinfra

from lab.lifecycle import EMULATED

PKI = "/etc/kubernetes/pki"
MANIFESTS = "/etc/kubernetes/manifests"
STORE = "/var/lib/kubelet/pki/kubelet-client-current.pem"
DISCOVERY = "/etc/kubernetes/cluster-info-discovery-kubeconfig.yaml"
PODS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
WATCHED = "/etc/kubernetes /etc/ssl/etcd /etc/etcd*.env /etc/calico /var/lib/kubelet/pki /home/*/.kube/config"
# Emulated machines need longer, and each question takes processor time from them.
PATIENCE, PAUSE = (5, 10) if EMULATED else (1, 0.5)


def eventually(condition, what, seconds=180, pause=PAUSE):
    deadline = time.monotonic() + seconds * PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return found


class Host:
    def __init__(self, name, inventory, address):
        self.name, self.ip = name, address
        self.netloc = f"[{address}]" if ":" in address else address
        self.infra = testinfra.get_host(f"ansible://{name}?ansible_inventory={inventory}")

    def __repr__(self):
        return self.name

    def attempt(self, script, stdin=""):
        feed = base64.b64encode(stdin.encode()).decode()
        return self.infra.run("echo %s | base64 -d | sudo bash -e -o pipefail -c %s", feed, script)

    def sh(self, script, stdin=""):
        done = self.attempt(script, stdin)
        assert done.rc == 0, f"{self.name}: {script[:200]}\n{done.stdout[-2000:]}{done.stderr[-2000:]}"
        return done.stdout.strip()

    def works(self, script):
        try:
            return self.attempt(script).rc == 0
        except RuntimeError:  # ssh cannot connect
            return False

    def put(self, path, text):
        self.sh(f"mkdir -p $(dirname {path}); cat > {path}.part; mv {path}.part {path}", text)

    def read(self, path):
        return self.attempt(f"cat {path}").stdout

    def script(self, name):
        return "python3 -c " + shlex.quote((Path(__file__).parent / "on_host" / name).read_text())

    def age(self, days, *paths, cas=""):
        self.sh(f"{self.script('age.py')} {days} {' '.join(paths)}", cas)

    def embed_kubelet_certificate(self):
        self.sh(
            f'sed -i -e "s|client-certificate: .*|client-certificate-data: $(openssl x509 -in {STORE} | base64 -w0)|"'
            f' -e "s|client-key: .*|client-key-data: $(openssl pkey -in {STORE} | base64 -w0)|"'
            " /etc/kubernetes/kubelet.conf"
        )

    def kubectl(self, words):
        return self.sh(f"kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://{self.netloc}:6443 {words}")

    def etcdctl(self, words, port=2379):
        stacked = f"ETCDCTL_CACERT={PKI}/etcd/ca.crt ETCDCTL_CERT={PKI}/etcd/peer.crt ETCDCTL_KEY={PKI}/etcd/peer.key"
        credentials = f"$(grep -s '^ETCDCTL_\\(CA\\|CERT\\|KEY\\)' /etc/etcd.env || echo {stacked})"
        loopback = "[::1]" if ":" in self.ip else "127.0.0.1"
        return f"env {credentials} etcdctl --endpoints https://{loopback}:{port} {words}"

    def starts(self):
        """How often each container and unit has been started."""
        log = self.sh("journalctl -o cat -u containerd; journalctl -o cat _PID=1")
        containers = re.findall(r"ContainerMetadata\{Name:([a-z-]+),Attempt:\d+,\} returns container id", log)
        return Counter(
            containers + re.findall(r"(?m)^(?:Started (?=kubelet)|Starting (?=etcd))([a-z-]+)\.service", log)
        )

    def pids(self):
        return self.sh("pgrep -f '^(/usr/local/bin/)?(etcd|kubelet|kube-[a-z-]+)( |$)' || true").split()

    def files(self, more=""):
        """Every file that matters, with its inode, change time and digest."""
        listing = "-type f,l -printf '%p %i %C@\\n' -exec sha256sum {} +"
        return sorted(self.attempt(f"find {WATCHED} {more} {listing}").stdout.splitlines())

    def command_line(self, program):
        return self.sh(f"tr '\\0' '\\n' < /proc/$(pgrep -of '^{program} ')/cmdline").splitlines()

    def environment(self, unit):
        return self.sh(f"tr '\\0' '\\n' < /proc/$(systemctl show -P MainPID {unit})/environ").splitlines()

    def pem(self, path):
        """A command that prints a file's certificate, even if a kubeconfig embeds it."""
        return (
            f"awk '/client-certificate-data/ {{print $2}}' {path} | base64 -d"
            if path.endswith((".conf", "config"))
            else f"cat {path}"
        )

    def x509(self, path, options):
        return self.sh(f"{self.pem(path)} | openssl x509 -noout {options}")

    def served(self, port, options="-serial"):
        return self.sh(
            f"(openssl s_client -connect {self.netloc}:{port} </dev/null 2>/dev/null || true) | openssl x509 -noout"
            f" {options}"
        )

    def lasts(self, path, days):
        return self.works(f"{self.pem(path)} | openssl x509 -noout -checkend {days * 86400}")

    def ready(self):
        scheduler = "$(pgrep -af '^kube-scheduler ' | grep -oP 'secure-port=\\K[0-9]+' || echo 10259)/healthz"
        paths = ("6443/readyz", "10257/healthz", scheduler)
        return self.works("; ".join(f"curl -ksf -m 2 https://localhost:{path}" for path in paths))

    def reboot(self):
        """Reboot as after a power cut, but with the disk's cache written."""
        before = self.sh("systemctl show -P UserspaceTimestampMonotonic; cat /proc/sys/kernel/random/boot_id")
        self.sh("sync; systemd-run --quiet --on-active=0.2 --timer-property=AccuracySec=1ms systemctl reboot -ff")
        time.sleep(2)
        now = "$(systemctl show -P UserspaceTimestampMonotonic; cat /proc/sys/kernel/random/boot_id)"
        eventually(
            lambda: self.works(f'[ "{now}" != "{before}" ]; systemctl is-active containerd'),
            f"{self.name} to boot",
            600,
        )

    def cut_off(self, seconds, rule=""):
        """Drop the host's packets for a while, or those that match an nftables rule."""
        chains = "".join(
            f'chain {hook} {{ type filter hook {hook} priority 0; {side} != "lo" {rule} drop; }}; '
            for hook, side in (("input", "iifname"), ("output", "oifname"))
        )
        script = f"sleep 0.5; nft 'table inet cut {{ {chains} }}'; sleep {seconds}; nft delete table inet cut"
        self.sh(f"systemd-run --quiet sh -c {shlex.quote(script)}")
        time.sleep(1)
