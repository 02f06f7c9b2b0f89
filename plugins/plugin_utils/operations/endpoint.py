"""Move controlPlaneEndpoint, or give one to a cluster that has none. The old address keeps working."""

from __future__ import annotations

from ...module_utils.config.components import ALL, APISERVER
from ...module_utils.config.urls import endpoint as parsed
from ..driver.operation import ROLLBACK, Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Reports
from ..phases import certificates, endpoint, everyone
from ..report.words import some
from ..rollout import roll as rolls
from ..rollout.pending import STAGED
from ..rollout.roll import Roll, Rules
from ..settings.certificates import Renewal, Signing
from ..settings.membership import NewEndpoint
from ..settings.rollout import Restart, Rollout

_OBSERVED = {"node": str, "due": [str], "error": str}
_RULES = Rules(may_force=False, may_defer=False, prefers_reload=True)
_STAGES = "the API servers' certificates", "the kubeconfigs", "kube-proxy, kubeadm-config and cluster-info"
_KUBESPRAY = (
    "Kubespray's next run moves it back, unless its inventory has this address in loadbalancer_apiserver and"
    " apiserver_loadbalancer_domain_name."
)


def steps(run: Run) -> None:
    if not run.hosts:
        return
    everyone.require_no_serial(run, "endpoint")
    new = run.first(NewEndpoint).url
    call = Call("endpoint", {"step": "observe", "new": new}, shape=_OBSERVED)
    hosts = run.call("Try the new address from every node", dict.fromkeys(run.hosts, call))
    advice = "Nothing was changed. Set up its load balancer or VIP first."
    errors = {host: f"{new} does not lead to this cluster: {each['error']}. {advice}" for host, each in hosts.items()}
    run.fail({host: text for host, text in errors.items() if hosts[host]["error"]}, Tolerate.NOTHING)
    joined = [host for host, each in hosts.items() if each["node"]]
    run.keep_to(host for host in joined if host in run.inventory.control_plane)
    cluster = endpoint.ask_cluster(run, "Read the present endpoint", "describe", new, new)
    old, left_out = cluster["old"], sorted(set(cluster["nodes"]) - {each["node"] for each in hosts.values()})
    sans = _add_sans(run, [parsed(each).host for each in (new, old)])
    due = {host: hosts[host]["due"] for host in joined if hosts[host]["due"]}
    if not (sans.plan.turns or due or cluster["is_due"]):
        return
    run.show_plan(_plan_lines(old, new, sans, due, cluster["is_due"]))
    if run.check_mode:
        run.outcome.changed = True
        return
    run.outcome.next_step = "Both addresses work where they did. Correct that, then run again."
    run.begin_stage(1, 3, _STAGES[0])
    rolls.carry_out(run, sans)
    rolls.record_after(run, sans)
    run.keep_to(joined)
    run.begin_stage(2, 3, _STAGES[1])
    staged = _repoint(run, old, new)
    run.begin_stage(3, 3, _STAGES[2])
    users = [*endpoint.publish(run, old, new), *(name for each in staged.values() for name in each["users"])]
    run.outcome.conclusion.append(f"The endpoint is {new}.")
    if old != new:
        still = f"These still name {parsed(old).host}: {', '.join(users)}. " if users else ""
        run.outcome.conclusion.append(f"{still}Kubeconfigs outside the cluster use {old} until you change them.")
    if left_out:
        run.outcome.conclusion.append(f"The nodes {some(left_out)} are not in this run, and keep their kubeconfigs.")
    run.outcome.conclusion += [_KUBESPRAY] if run.first(NewEndpoint).is_kubespray else []


def _add_sans(run: Run, names: list[str]) -> Roll:
    """Plan the roll that gives each API server the names. A server reloads its certificate, so none restarts.

    The old name is recorded too, since kubeadm gives a host that joins only the endpoint of that day.
    """
    pending = rolls.pending_for(run, run.hosts, [APISERVER])
    sans = {"apiserver": list(dict.fromkeys(names)), "etcd": []}
    certificates.stage(run, pending, {"names": ["apiserver"], "sans": sans, "force": False, "rotate_keys": False})
    return rolls.prepare(run, pending, _RULES, _STAGES[0])


def _repoint(run: Run, old: str, new: str) -> Reports:
    options = {"step": "stage", "old": old, "new": new, "stage_id": run.id}
    call = Call("endpoint", options, shape={**STAGED, "users": [str]})
    title = "Prove the new address from every node, and stage the kubeconfigs"
    staged = run.call(title, dict.fromkeys(run.hosts, call), tolerate=Tolerate.NOTHING)
    pending = rolls.pending_for(run, (host for host, each in staged.items() if host in run.inventory.nodes))
    for host, each in pending.items():
        each.note_staged(staged[host])
    rolls.carry_out(run, rolls.prepare(run, pending, _RULES, _STAGES[1]))
    return staged


def _plan_lines(old: str, new: str, sans: Roll, due: dict[str, list[str]], is_unpublished: bool) -> list[str]:
    hosts_with: dict[str, list[str]] = {}
    for host, paths in due.items():
        hosts_with.setdefault(", ".join(path.rpartition("/")[2] for path in paths), []).append(host)
    lacking = [turn.host for turn in sans.plan.turns]
    return [
        f"Move the endpoint from {old} to {new}." if old != new else f"Finish with the endpoint {new}.",
        f"Stage 1 of 3: {_STAGES[0]}",
        f"  {some(lacking)}: add {parsed(new).host}, and reload" if lacking else "  nothing is due",
        f"Stage 2 of 3: {_STAGES[1]}, with a restart of what loads them",
        *([f"  {some(hosts)}: {names}" for names, hosts in hosts_with.items()] or ["  nothing is due"]),
        f"Stage 3 of 3: {_STAGES[2]}",
        *([] if is_unpublished else ["  nothing is due"]),
    ]


OPERATION = Operation(
    steps,
    (NewEndpoint, Renewal, Signing, Restart, Rollout),
    restarts=ALL,
    needs_lockstep=True,
    undo=ROLLBACK,
)
