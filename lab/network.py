"""The lab's bridge. It lives in a network namespace with no way out."""

from __future__ import annotations

from pathlib import Path

from .rootfs import ssh_key
from .settings import EMULATED_SSH_TIMEOUT, NAMESPACE, SSH_CONFIG, USER, Layout
from .shell import run


def namespace_path(name: str) -> Path:
    return Path("/run/netns", name)


def up(layout: Layout, emulated: bool) -> None:
    if not namespace_path(NAMESPACE).exists():
        run("ip", "netns", "add", NAMESPACE)
        _ip(
            NAMESPACE,
            "link set lo up",
            "link add br0 type bridge",
            _assign(layout.gateway, "br0"),
            "link set br0 up",
        )
    connect, alive = (EMULATED_SSH_TIMEOUT, 60) if emulated else (10, 5)
    SSH_CONFIG.write_text(
        f"User {USER}\nIdentityFile {ssh_key()}\nIdentitiesOnly yes\nStrictHostKeyChecking no\n"
        f"UserKnownHostsFile /dev/null\nLogLevel ERROR\nConnectTimeout {connect}\nServerAliveInterval {alive}\n"
        f"ProxyCommand nsenter --net={namespace_path(NAMESPACE)} nc -q0 %h %p\n"
        + "".join(f"Host {host}\n  HostName {layout.address(host)}\n" for host in layout.hosts)
    )


def attach(host: str, layout: Layout) -> Path:
    """Give a host a namespace of its own, on the bridge."""
    own = f"{NAMESPACE}-{host}"
    run("ip", "netns", "add", own)
    _ip(NAMESPACE, f"link add v{host} type veth peer name eth0 netns {own}", f"link set v{host} master br0 up")
    _ip(
        own,
        _assign(layout.address(host), "eth0"),
        "link set eth0 up",
        "link set lo up",
        f"route add default via {layout.gateway}",
    )
    return namespace_path(own)


def detach(host: str) -> None:
    _ip(NAMESPACE, f"link delete v{host}")
    run("ip", "netns", "delete", f"{NAMESPACE}-{host}")


def tap(host: str) -> str:
    """Give a virtual machine a port on the bridge."""
    _ip(NAMESPACE, f"tuntap add t{host} mode tap", f"link set t{host} master br0 up")
    return f"t{host}"


def down() -> None:
    for path in sorted(Path("/run/netns").glob(f"{NAMESPACE}*")):
        run("ip", "netns", "delete", path.name)


def _assign(address: str, device: str) -> str:
    return f"addr add {address}/64 dev {device} nodad" if ":" in address else f"addr add {address}/24 dev {device}"


def _ip(namespace: str, *commands: str) -> None:
    run("ip", "-n", namespace, "-batch", "-", stdin="\n".join(commands).encode())
