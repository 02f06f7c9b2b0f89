"""Results of cert_check, made up around a fixed clock."""

from datetime import UTC, datetime, timedelta

NOW = datetime(2030, 3, 1, tzinfo=UTC)
AWKWARD = "<b>\"a\" & 'b'</b> \\n $(x) {{ y }} é"
UNREAD = {"unknown": "timed out", "certificates": [], "pending_restarts": []}


def stamp(days, now=NOW):
    return (now + timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%SZ")


def cert(name="apiserver", days=300, now=NOW, **fields):
    """Without days, a file that could not be read."""
    ends = None if days is None else stamp(days, now)
    status = "missing" if days is None else "expired" if days < 0 else "due" if days < 30 else "ok"
    return {
        "name": name,
        "path": f"/pki/{name}.crt",
        "subject": ends and f"CN={name}",
        "issuer": ends and "CN=ca",
        "is_ca": False,
        "not_after": ends,
        "expires": ends,
        "days_left": days,
        "status": status,
        "reason": f"it is {status}",
        "used_by": [],
        "renewed_by": "renew",
        **fields,
    }


def ca(name="ca", days=3000, **fields):
    return cert(name, days, is_ca=True, renewed_by="rotate_ca", **fields)


def host(*certificates, **fields):
    return {"certificates": list(certificates), "pending_restarts": [], **fields}


def mixed_fleet():
    return {
        "fine": host(cert(), ca()),
        "soon": host(cert(days=20), cert("admin.conf", 5)),
        "late": host(cert(days=-2)),
        "lost": host(cert(days=None)),
        "stale": host(cert(days=200), pending_restarts=["etcd"], restart_reasons={"etcd": "peer.crt changed"}),
        "turning": host(cert(days=250), rotations={"etcd": "trust"}, notes=["kube-vip uses admin.conf"]),
        "unread": UNREAD,
    }
