"""Get the certificates that a host cannot sign: from a peer that has the CA's key, or else from an outside CA."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from ...module_utils.config.durations import duration, span, utc_now
from ...module_utils.errors import Day2Error, FormatError
from ...module_utils.pki.certificates import bundle, leaf_first, load_certificates
from ...module_utils.pki.requests import Request
from ...module_utils.records import Json
from .. import addresses, csr_folder, vault
from ..driver.run import Run
from ..driver.steps import Call, Link, Question, Reports, Work
from ..host_facts import HostFacts
from ..settings.certificates import VAULT, Signing


@dataclass(frozen=True)
class _Asker:
    """A host with requests."""

    requests: Sequence[Json]
    stage_id: str
    is_preview: bool
    # For a worker: its node's name by the inventory's word, and the lifetime that it is to get.
    node_name: str
    validity: str | None
    after_expiry: bool


@dataclass
class _Answers:
    """What a host's peers have said of its requests."""

    certificates: dict[str, str] = field(default_factory=dict)
    # The digests of the requests that a peer has found to be for the host itself, and the limits to each.
    vetted: list[str] = field(default_factory=list)
    limits: dict[str, Json] = field(default_factory=dict)

    @classmethod
    def of(cls, answers: Reports) -> _Answers:
        found = cls()
        for answer in answers.values():
            found.certificates.update(answer["certificates"])
            found.vetted += answer["vetted"]
            found.limits.update(answer["limits"])
        return found


def sign(
    run: Run, requests: Mapping[str, Sequence[Json]], options: Mapping[str, Json], only_asks: bool, revives: bool
) -> dict[str, dict[str, str]]:
    """Return each host's new certificates by name. `options` are those of its cert_renew.

    With `only_asks`, no outside CA is called, and only the names count.
    """
    settings, inventory = run.settings(Signing), run.inventory
    # The first etcd host goes first, since it alone can speak for a worker's lost etcd certificate.
    signers = list(dict.fromkeys([*inventory.etcd[:1], *inventory.control_plane, *inventory.etcd]))
    questions = {}
    for host, own in requests.items():
        is_preview = only_asks and not run.check_mode
        asker = _Asker(own, run.id, is_preview, settings[host].node_name, options[host]["validity"], revives)
        questions[host] = Question([each for each in signers if each != host], functools.partial(_next_signer, asker))
    reports = run.require(run.ask("Have a host with the CA's key sign the requests", questions))
    answers = {host: _Answers.of(report["answers"]) for host, report in reports.items()}
    left = {
        host: [each for each in requests[host] if each["name"] not in answers[host].certificates] for host in answers
    }
    refusals = {host: _refusal(run, host, own, answers[host], settings[host]) for host, own in left.items() if own}
    run.fail({host: text for host, text in refusals.items() if text})

    unsigned = {host: left[host] for host in run.active(left) if left[host]}
    by_folder = {
        host: functools.partial(_hand_out, settings[host].csr_dir, own, only_asks)
        for host, own in unsigned.items()
        if settings[host].csr_dir
    }
    handed_out = run.call("Write the requests for the outside CA", by_folder)
    run.outcome.left_due = list(dict.fromkeys([*run.outcome.left_due, *handed_out]))
    by_tasks = {host: own for host, own in unsigned.items() if settings[host].tasks}
    if only_asks:
        outside = {host: dict.fromkeys((each["name"] for each in own), "") for host, own in by_tasks.items()}
    else:
        described = {host: _described(host, own, answers[host].limits) for host, own in by_tasks.items()}
        outside = _sign_outside(run, described, options)
    signed = {host: {**answers[host].certificates, **outside.get(host, {})} for host in run.active(answers)}
    return {host: each for host, each in signed.items() if each}


def _next_signer(asker: _Asker, answers: Reports) -> Work | None:
    signed = _Answers.of(answers).certificates
    left = [each for each in asker.requests if each["name"] not in signed]
    return functools.partial(_ask_signer, asker, left) if left else None


def _ask_signer(asker: _Asker, requests: Sequence[Json], link: Link) -> Json:
    options = {"requests": requests, "stage_id": asker.stage_id, **(_limits(asker, link) if asker.node_name else {})}
    return link.call(Call("cert_sign", options, preview=asker.is_preview))


def _limits(asker: _Asker, link: Link) -> Json:
    """Return the options that keep a worker to its own certificates."""
    is_anothers = asker.node_name in addresses.of_others(link, [link.host], only_trusted_word=True)
    # Only with every other host's name known can we tell that an expired certificate is none of theirs.
    knows_all = (
        all(link.state.read(HostFacts, host) for host in link.inventory.cluster) if asker.after_expiry else False
    )
    return {
        "only_for": list(dict.fromkeys([link.host, *([] if is_anothers else [asker.node_name])])),
        "validity": asker.validity,
        "controller": {
            "master_copy_of": link.host if link.target == link.inventory.first_etcd else "",
            "after_expiry": knows_all,
        },
    }


def _refusal(run: Run, host: str, unsigned: Sequence[Json], answers: _Answers, settings: Signing) -> str | None:
    """Say why these requests cannot go to an outside CA, or return None."""
    if not settings.csr_dir and not settings.tasks:
        listed = ", ".join(f"{each['name']} ({each['path']})" for each in unsigned)
        cas = " or ".join(dict.fromkeys(f"{each['ca_path']} ({each.get('issuer')})" for each in unsigned))
        return (
            f"No reachable host has the key of {cas}, so these cannot be signed: {listed}. Nothing was changed. Restore"
            " the key, or set day2_csr_dir or day2_sign_tasks for an outside CA."
        )
    if host in run.inventory.etcd_and_control_plane:
        return None
    unvetted = [each["name"] for each in unsigned if Request(each["csr"]).digest not in answers.vetted]
    if not unvetted:
        return None
    return (
        f"No etcd or control-plane host knows the CA of {unvetted[0]}, so none can tell that this worker asks only for"
        " its own. Its request was not handed out. Restore the cluster's CA on it."
    )


def _hand_out(folder: str, requests: Sequence[Json], only_asks: bool, link: Link) -> Json:
    written = [csr_folder.hand_out(folder, link.host, each, only_asks) for each in requests]
    paths = ", ".join(path for path, _ in written)
    link.warn(f"Have these signed, put each answer beside its request as NAME.crt, and run again: {paths}")
    return {"changed": any(is_new for _, is_new in written)}


def _described(host: str, requests: Sequence[Json], limits: Mapping[str, Json]) -> list[Json]:
    """Return the requests as day2_requests has them."""
    found = []
    for each in requests:
        parsed = Request(each["csr"])
        asks = {"csr": parsed.pem.decode(), "subject": parsed.subject, "sans": parsed.sans, "usages": parsed.usages}
        own = {key: each[key] for key in ("name", "validity", "issuer", "ca_pins")}
        found.append({"host": host, **own, **asks, **limits.get(parsed.digest, {})})
    return found


def _sign_outside(
    run: Run, requests: Mapping[str, list[Json]], options: Mapping[str, Json]
) -> dict[str, dict[str, str]]:
    settings = run.settings(Signing)
    work = {
        host: functools.partial(_take_answers, own, options[host]["renew_before"], settings[host].tasks == VAULT)
        for host, own in requests.items()
    }
    files = {host: settings[host].tasks for host in requests if settings[host].tasks != VAULT}
    variables = {host: {"day2_requests": requests[host]} for host in files}
    reports = run.call("Have Vault's PKI sign the requests", {host: work[host] for host in work if host not in files})
    by_tasks = run.run_tasks("Run day2_sign_tasks", files, variables, {host: work[host] for host in files})
    return {host: report["certificates"] for host, report in {**reports, **run.require(by_tasks)}.items()}


def _take_answers(requests: Sequence[Json], renew_before: str, by_vault: bool, link: Link) -> Json:
    """Require an answer to every request, and one that lasts long enough. The host checks the rest."""
    given = vault.sign(link, requests) if by_vault else link.variables.raw("day2_signed")
    return {"certificates": {each["name"]: _lasting(given, each["name"], renew_before) for each in requests}}


def _lasting(given: Any, name: str, renew_before: str) -> str:
    try:
        if not isinstance(given, Mapping) or not isinstance(given.get(name), str):
            raise FormatError("day2_signed has no text under that name")
        chain = leaf_first(load_certificates(given[name]))
    except FormatError as error:
        raise Day2Error(f"day2_sign_tasks has given no certificate for {name}: {error}. Nothing was changed.") from None
    left = chain[0].not_after - utc_now()
    if left <= duration(renew_before, "day2_renew_before"):
        raise Day2Error(
            f"The answer for {name} lasts only {span(left)}, so the next run would renew it again. Nothing was changed."
            " Raise the signer's longest lifetime, or lower day2_renew_before."
        )
    return bundle(chain).decode()
