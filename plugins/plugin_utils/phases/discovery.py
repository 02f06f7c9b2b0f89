"""Keep the kubeconfig for kubeadm's file discovery."""

from __future__ import annotations

from typing import Collection

from ...module_utils.errors import Day2Error
from ..driver.operation import Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Question, Reports, Work
from ..settings.discovery import Discovery

_PUBLISHED = "cluster-info"


def write(run: Run, hosts: Collection[str]) -> None:
    """Verify and write the file on those of these hosts that are to have one."""
    wanted = {host: each for host, each in run.settings(Discovery).items() if host in hosts}
    if not wanted:
        return
    asker = next(iter(wanted))
    question = Question(run.inventory.control_plane, _until_published)
    reports = run.ask("Ask a control-plane host for the API's address and CA", {asker: question})
    answers = list(run.require(reports, Tolerate.NOTHING)[asker]["answers"].values())
    if not answers:
        raise Day2Error(
            "No control-plane host can tell the API's address and CA. Nothing was changed. Bring one back, then run"
            " again."
        )
    # Without the ConfigMap, a host's disk has to do.
    cluster = next((each for each in answers if each["source"] == _PUBLISHED), answers[0])
    calls = {}
    for host, each in wanted.items():
        options = {"path": each.path, "server": each.server or cluster["server"], "token": each.token or None}
        options.update(ca_data=cluster["ca_data"], api_port=cluster["port"], api_servers=each.api_servers)
        calls[host] = Call("discovery_kubeconfig", options)
    for host, answer in run.call("Verify and write the discovery file", calls, tolerate=Tolerate.ANYTHING).items():
        if answer.get("changed"):
            run.outcome.note_done(host, "wrote the discovery file")
            run.outcome.wrote = True


def in_doubt(run: Run, seen: Reports, with_turns: Collection[str]) -> list[str]:
    """Return the hosts whose file cert_renew has not found to be the same as cluster-info.

    Those that have had a turn are among them, since the user's hooks may have changed anything.
    """
    found = {host: answer.get("discovery", {}) for host, answer in seen.items()}
    published = {found.get(host, {}).get("cluster_info") for host in run.inventory.control_plane} - {None, ""}
    return [host for host in run.hosts if host in with_turns or found.get(host, {}).get("file") not in published]


def _until_published(answers: Reports) -> Work | None:
    return None if any(each["source"] == _PUBLISHED for each in answers.values()) else Call("cluster_info")
