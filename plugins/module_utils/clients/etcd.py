"""A client for etcd's JSON gateway."""

from __future__ import annotations

import base64
import json
import logging
from dataclasses import dataclass
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from .. import clock, progress
from ..config.urls import Endpoint, endpoint
from ..errors import Day2Error, log_and_ignore
from . import grpc, http
from .http import ProbeFailure, Silent, Unreachable

log = logging.getLogger(__name__)

# The requests that start the debug log, as a change on the host does.
_CHANGES = (
    "maintenance/defragment",
    "kv/compaction",
    *(f"cluster/member/{verb}" for verb in ("add", "remove", "promote")),
)


class Refused(Day2Error):
    """etcd answered with an error."""


@dataclass
class Member:
    id: str
    name: str
    peer_urls: list[str]
    client_urls: list[str]
    learner: bool = False
    # Why it is not healthy; None if it is.
    error: str | None = None

    @property
    def label(self) -> str:
        return self.name or ",".join(self.peer_urls)


class HttpUrls(NamedTuple):
    """The local member's --listen-client-http-urls. With that flag, its other client URLs speak only gRPC."""

    listener: Endpoint | None = None
    grpc_only: Sequence[Endpoint] = ()

    def instead_of(self, target: Endpoint) -> Endpoint:
        """Return the HTTP URL to use in place of `target`. Only the local member's is known."""
        return self.listener.dialable if self.listener and target in self.grpc_only else target


class Etcd:
    def __init__(
        self,
        endpoints: Sequence[Endpoint],
        context: http.Tls,
        peers: Sequence[Endpoint] = (),
        peer_context: http.Tls | None = None,
        http_urls: HttpUrls | None = None,
    ) -> None:
        self._http_urls, self._adds_members = http_urls or HttpUrls(), True
        # A member that has only these alarms counts as healthy.
        self.excused = ["NOSPACE"]
        self.endpoints, self.context = list(endpoints), context
        self._peers, self.peer_context = list(peers), peer_context or context

    def at(self, endpoints: Sequence[Endpoint]) -> Etcd:
        """Return a client for other endpoints, with the same credentials."""
        return Etcd(endpoints, self.context, (), self.peer_context, self._http_urls)

    def keep_to(self, members: Sequence[Member]) -> None:
        """Send all further requests only to these members, whichever others etcd lists."""
        self.endpoints, self._adds_members = (
            [client_url for member in members for client_url in self.client_urls(member)],
            False,
        )

    def call(self, target: Endpoint, path: str, body: dict[str, Any], timeout: float = http.TIMEOUT) -> dict[str, Any]:
        if path in _CHANGES:
            log.debug("asking %s for %s", target, path, extra=progress.CHANGE)
        reply = http.request(target, "POST", f"/v3/{path}", self.context, body, timeout)
        if reply.status != 200:
            raise _refusal(target, reply)
        return reply.document(target)

    def call_any(self, path: str, body: dict[str, Any], timeout: float = http.TIMEOUT) -> dict[str, Any]:
        """Ask the first member that answers, and ask that one first next time."""
        errors: list[Day2Error] = []
        for target in list(self.endpoints):
            try:
                answer = self.call(target, path, body, timeout)
            except (Unreachable, Refused) as error:
                errors.append(error)
            else:
                self.endpoints = [target, *(each for each in self.endpoints if each != target)]
                return answer
        kind = Refused if any(isinstance(error, Refused) for error in errors) else Unreachable
        raise kind("; ".join(map(str, errors)) or "no address of etcd is known")

    def members(self) -> list[Member]:
        """Return etcd's member list. With user authentication the gateway is closed, but the peer port has the list."""
        try:
            listed = self.call_any("cluster/member/list", {}).get("members", [])
        except (Unreachable, Refused) as error:
            log.debug("asking the peer ports for the member list: %s", error)
            listed = self._members_from_peers()
            if not listed:
                raise
        members = [
            Member(
                str(each.get("ID", each.get("id"))),
                each.get("name", ""),
                each.get("peerURLs") or [],
                each.get("clientURLs") or [],
                bool(each.get("isLearner")),
            )
            for each in listed
        ]
        known = [
            client_url
            for member in members
            if self._adds_members and not member.learner
            for client_url in self.client_urls(member)
        ]
        self.endpoints = list(dict.fromkeys([*self.endpoints, *known]))
        return sorted(members, key=lambda member: member.name)

    def survey(self) -> list[Member]:
        """Return every member, with its current health."""
        members = self.members()
        for member, error in zip(members, http.in_parallel(self.health_error, members)):
            log.debug("etcd member %s: %s", member.label, error or "healthy")
            member.error = error
        return members

    def survey_of_one_cluster(self) -> list[Member]:
        """Return `survey`, but fail a member that has lost its data and is healthy in a cluster of its own."""
        members = self.survey()
        healthy = [each for each in members if not each.error]
        for member, status in zip(healthy, http.in_parallel(self.status, healthy)):
            if str(status.get("header", {}).get("member_id", member.id)) != member.id:
                member.error = ProbeFailure.of("it has founded a cluster of its own", certain=True)
        return members

    def client_urls(self, member: Member) -> list[Endpoint]:
        """Return the URLs at which a member may answer HTTP. A remote member is first tried on our HTTP port."""
        advertised, listener = [endpoint(url) for url in member.client_urls], self._http_urls.listener
        if not listener:
            return advertised
        if set(advertised) & set(self._http_urls.grpc_only):
            return [listener.dialable]
        return [*(listener._replace(host=each.host) for each in advertised), *advertised]

    def health_error(self, member: Member) -> ProbeFailure | None:
        found = []
        for client_url in self.client_urls(member):
            error = self.health_error_at(client_url, member.learner)
            if not error:
                return None
            found.append(error)
        unsure = [each for each in found if not each.certain]
        return next(iter(unsure or found), ProbeFailure.of("it has never started", certain=True))

    def health_error_at(self, target: Endpoint, learner: bool = False) -> ProbeFailure | None:
        """Return why the member at `target` is unhealthy, or None.

        /health makes a linearizable read, which needs a quorum and a member that has caught up.
        A full database still has its quorum, so that alarm must not make every member look down.
        """
        query = [*(f"exclude={alarm}" for alarm in self.excused), *(["serializable=true"] if learner else [])]
        target = self._http_urls.instead_of(target)
        error = http.probe(target, f"/health?{'&'.join(query)}", self.context)
        if error and error.no_http:
            return self._health_error_by_grpc(target, learner, error)
        if error and '"health"' in error and ("NOSPACE" in error or '"reason"' not in error):
            with log_and_ignore(
                log, f"{target} cannot be read either", Unreachable, Refused
            ):  # etcd 3.4 may not know `exclude`
                self.call(target, "kv/range", {"key": "aGVhbHRo"})
                return None
        return error

    def status(self, member: Member) -> dict[str, Any]:
        for client_url in self.client_urls(member):
            try:
                return self.call(client_url, "maintenance/status", {})
            except (Unreachable, Refused) as error:
                log.debug("%s gives no status: %s", member.label, error)
        return {}

    def hashes(self) -> dict[str, tuple[str, str]]:
        """Return each answering member's compacted revision, and the hash of its data at one common revision."""
        headers = [(each, self.status(each).get("header")) for each in self.members() if not each.learner]
        # A member that has lost its data may answer for a cluster of its own.
        members = [each for each, header in headers if header and str(header["member_id"]) == each.id]
        reached = [int(header["revision"]) for each, header in headers if header and each in members]
        found = {}
        for member in members:
            client_urls = self.client_urls(member)
            if client_urls:
                with log_and_ignore(log, f"{member.label} gives no hash", Unreachable, Refused):
                    answer = self.call(client_urls[0], "maintenance/hashkv", {"revision": min(reached)}, 60)
                    found[member.label] = str(answer.get("compact_revision")), str(answer.get("hash"))
        return found

    def compare(self) -> tuple[list[str], list[str]]:
        """Return the voters whose data differs, and those that could not be compared with any other.

        A compaction that only some members have made hides a difference for a moment.
        """
        hashes: dict[str, tuple[str, str]] = {}

        def are_comparable() -> bool:
            hashes.clear()
            hashes.update(self.hashes())
            log.debug("compacted revision and hash, by member: %s", dict(hashes))
            if len({compacted for compacted, _ in hashes.values()}) < 2:
                return True
            progress.waiting_for("etcd's members to finish a compaction")
            return False

        clock.until(are_comparable, 5, 0.5)
        voters = [each.label for each in self.members() if not each.learner]
        points = [compacted for compacted, _ in hashes.values()]
        lone = [each for each in voters if each not in hashes or points.count(hashes[each][0]) < min(2, len(voters))]
        return members_with_other_hash(hashes), lone

    def alarms(self, kind: str) -> list[dict[str, Any]]:
        return [each for each in self.call_any("maintenance/alarm", {}).get("alarms", []) if each["alarm"] == kind]

    def disarm(self, kind: str) -> bool:
        """Clear the alarms of this kind. Return whether there were any."""
        raised = self.alarms(kind)
        for alarm in raised:
            self.call_any("maintenance/alarm", {**alarm, "action": "DEACTIVATE"})
        return bool(raised)

    def value(self, key: str) -> bytes | None:
        found = self.call_any("kv/range", {"key": _encoded(key)}).get("kvs")
        return base64.b64decode(found[0].get("value", "")) if found else None

    def put(self, key: str, value: str) -> None:
        self.call_any("kv/put", {"key": _encoded(key), "value": _encoded(value)})

    def delete(self, key: str) -> None:
        self.call_any("kv/deleterange", {"key": _encoded(key)})

    def values(self, prefix: str) -> Iterator[tuple[str, bytes]]:
        """Yield the keys below a prefix that ends in a slash, with their values."""
        return ((key, base64.b64decode(entry.get("value", ""))) for key, entry in self._range(prefix, limit=100))

    def revisions(self, prefix: str) -> Iterator[tuple[str, int]]:
        """Yield the keys below a prefix that ends in a slash, with the revision of their last change."""
        return ((key, int(entry["mod_revision"])) for key, entry in self._range(prefix, limit=2000, keys_only=True))

    def snapshot(self, target: Endpoint) -> Iterator[tuple[bytes, int]]:
        """Yield a snapshot's pieces, each with the database's bytes still to come. A 32-byte checksum comes last."""
        for message in grpc.messages(target, "/etcdserverpb.Maintenance/Snapshot", self.context, 60):
            piece = grpc.fields(message)
            left, blob = piece.get(2, 0), piece.get(3)
            if isinstance(left, int) and isinstance(blob, bytes):
                yield blob, left

    def _health_error_by_grpc(self, target: Endpoint, learner: bool, by_http: ProbeFailure) -> ProbeFailure | None:
        """Judge a member whose HTTP port we do not know. Listing the alarms needs a quorum, as /health does."""

        def ask(method: str) -> list[bytes]:
            return list(grpc.messages(target, f"/etcdserverpb.Maintenance/{method}", self.context, http.TIMEOUT))

        try:
            status = ask("Status")
            if not status:
                return by_http
            if b"alarm:CORRUPT" in status[0] and "CORRUPT" not in self.excused:
                return ProbeFailure.of(f"{target} has the alarm CORRUPT", certain=True)
            return None if learner or ask("Alarm") else ProbeFailure.of(f"{target} does not reach a quorum")
        except Unreachable as error:
            return ProbeFailure.of(error, silent=isinstance(error, Silent))

    def _range(self, prefix: str, **options: object) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield the keys and entries below a prefix, fetching a page at a time."""
        start, end = prefix.encode(), base64.b64encode(prefix[:-1].encode() + b"0").decode()
        while True:
            page = self.call_any("kv/range", {"key": base64.b64encode(start).decode(), "range_end": end, **options}, 30)
            for entry in page.get("kvs", []):
                start = base64.b64decode(entry["key"])
                yield start.decode(errors="replace"), entry
            if not page.get("more"):
                return
            start += b"\0"

    def _members_from_peers(self) -> list[dict[str, Any]]:
        for target in self._peers:
            try:
                return list(json.loads(http.request(target, "GET", "/members", self.peer_context).body))
            except (Unreachable, ValueError) as error:
                log.debug("%s gives no member list: %s", target, error)
        return []


def members_with_other_hash(hashes: Mapping[str, tuple[str, str]]) -> list[str]:
    """Return the members whose hash differs from the majority's, or all of them in a tie.

    Only members that have compacted to the same revision can be compared.
    """
    odd = []
    for compacted in {each[0] for each in hashes.values()}:
        digests = {label: digest for label, (at, digest) in hashes.items() if at == compacted}
        odd += [label for label in digests if 2 * list(digests.values()).count(digests[label]) <= len(digests)]
    return sorted(odd)


def unproved(uncompared: Sequence[str]) -> str:
    return f"the data of {', '.join(uncompared)} could not be compared" if uncompared else ""


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _refusal(target: Endpoint, reply: http.Reply) -> Refused:
    if reply.status == 404 and not reply.json:
        return Refused(f"{target} has no JSON gateway. Set enable-grpc-gateway to true where etcd is configured")
    return Refused(f"{target} answers {reply.summary}")
