"""Report etcd's members, leader and health."""

from __future__ import annotations

from dataclasses import dataclass

from ...clients import http
from ...cluster.access import Access
from ...engine.host_options import HostOptions
from ...errors import Day2Error
from ...records import Json


@dataclass(frozen=True)
class Options(HostOptions):
    cluster: str = "etcd"


def run(options: Options) -> Json:
    host, name = options.host, options.cluster
    etcd = Access(host).etcd(name)
    if not etcd:
        raise Day2Error(
            f"{host.name} runs no member of {name}, and no API server, with valid certificates for it. Ask a host that"
            " does."
        )
    try:
        members = etcd.survey()
    except Day2Error as error:
        raise Day2Error(f"No member of {name} answers ({error}). Start it, or run day2.kubeadm.recover.") from None
    statuses = http.in_parallel(etcd.status, members)
    leaders = {status.get("leader") for member, status in zip(members, statuses) if not member.error}
    voters = [member for member in members if not member.learner]
    healthy = sum(not member.error for member in voters)
    return {
        "changed": False,
        "members": [
            {
                "name": member.name,
                "id": f"{int(member.id):x}",
                "peer_urls": member.peer_urls,
                "client_urls": member.client_urls,
                "learner": member.learner,
                "healthy": not member.error,
                "reason": member.error or "",
                "version": status.get("version"),
                "db_size_bytes": int(status["dbSize"]) if "dbSize" in status else None,
                "errors": status.get("errors", []),
            }
            for member, status in zip(members, statuses)
        ],
        "leader": next((member.name for member in members if member.id in leaders), None),
        "healthy": all(not member.error for member in members),
        "quorum": len(voters) // 2 + 1,
        "spare": healthy - (len(voters) // 2 + 1),
    }
