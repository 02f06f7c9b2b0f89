"""Take Kubernetes, and a stacked etcd, to another version: kubeadm renders, we roll, and kubeadm finishes."""

from __future__ import annotations

from ...module_utils.config.components import ALL, APISERVER, ETCD, ETCDS, KUBELET, STATIC_PODS
from ...module_utils.errors import Day2Error
from ...module_utils.features.upgrade.feature import Upgrades
from ...module_utils.records import record
from ..driver.operation import ROLLBACK, Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Reports, has_failed
from ..phases import backup, certificates, everyone
from ..report.words import some
from ..rollout import plan_file, shared
from ..rollout import roll as rolls
from ..rollout.pending import PendingByHost
from ..rollout.roll import Rules
from ..settings.certificates import Renewal, Signing
from ..settings.kubespray import EtcdRefresh
from ..settings.rollout import Restart, Rollout
from ..settings.upgrade import VERSION, BackupFirst, Upgrade
from ..upgrade import assessment
from ..upgrade.plan import HostVersions, Standing
from ..upgrade.stages import BACKUP, CONTROL_PLANE, FINISH, Stage, plan_entries, plan_lines, stages_of

# What each stage's turns may restart. A certificate that is due is installed in the first that restarts its users.
_MAY_RESTART = {ETCD: [*ETCDS, APISERVER], CONTROL_PLANE: [*ETCDS, *STATIC_PODS], KUBELET: ALL}
_RULES = Rules(may_force=False, may_defer=False, drains_for=Upgrades.name)


def steps(run: Run) -> None:
    if not run.hosts:
        return
    everyone.require_no_serial(run, "upgrade")
    versions = [each.version for each in run.settings(Upgrade).values()]
    if len(set(versions)) != 1 or len(versions) < len(run.hosts):
        raise Day2Error(f"Set {VERSION}, to the same version for all hosts, such as 1.34.3.")
    wanted, drainer = run.first(Upgrade), assessment.drainer_for(run)
    observed = _observe_at_rest(run, wanted.version)
    run.outcome.next_step = "No component was upgraded in this run. Correct that, then run again."
    standing = assessment.standing_of(run, wanted, observed)
    _require_possible(run, standing)
    found = assessment.obstacles(run, standing, drainer, is_preview=False)
    run.fail(found.errors)
    stages = stages_of(standing, found)
    if standing.strangers and any(each.kind == ETCD for each in stages):
        raise Day2Error(f"etcd is upgraded on all its hosts together. Add {some(standing.strangers)} to the run.")
    if stages:
        run.show_plan(plan_lines(standing, found, stages))
    for stage in stages:
        run.once(
            plan_file.add,
            shared.name_roll(run, stage.title),
            plan_entries(found, [stage]),
            run.first(Rollout).plan_file,
        )
    drained = {host for host, each in standing.hosts.items() if each.needs_drain(standing.target)}
    drainer.lift_leftovers(
        run, {host: node for host, node in standing.cluster.leftovers.items() if host not in drained}
    )
    if run.check_mode:
        run.attempt("Foresee the upgrade", dict.fromkeys(standing.due, everyone.would_change))
    elif stages:
        _take(run, standing, stages)
    run.outcome.conclusion += _left_out(standing)


def _observe_at_rest(run: Run, version: str) -> Reports:
    """A turn that was cut short may have left a component down. Finish or undo it first, since the rest needs all."""
    observed = run.require(assessment.observe(run, run.hosts, version))
    pending = rolls.pending_for(run, (host for host, each in observed.items() if each.get("is_stuck")))
    if not pending or run.check_mode:
        return observed
    rolls.carry_out(run, rolls.prepare(run, pending, _RULES, "the interrupted turn"))
    return run.require(assessment.observe(run, run.hosts, version))


def _require_possible(run: Run, standing: Standing) -> None:
    refusals = list(standing.refusals())
    absent = [host for host in run.inventory.control_plane if host not in run.hosts]
    if standing.cluster_is_due and absent and not set(run.inventory.control_plane) & set(run.hosts):
        refusals.append("The control plane comes first. Add its hosts to the run.")
    elif any(standing.api_servers[node] != standing.target for node in standing.strangers):
        refusals.append(
            f"Every API server must be upgraded before any kubelet. Add {some(standing.strangers)} to the run."
        )
    if standing.begins_minor and not standing.wanted.skips_backup and not run.settings(BackupFirst):
        refusals.append(
            "The only way back from a minor upgrade needs an archive. Set day2_backup_dir and day2_backup_recipients,"
            " or do without by day2_skip_backup."
        )
    if refusals:
        raise Day2Error(" ".join(refusals))


def _take(run: Run, standing: Standing, stages: list[Stage]) -> None:
    hosts, renewed = run.hosts, rolls.pending_for(run, run.hosts)
    try:
        certificates.stage(run, renewed)
        for number, stage in enumerate(stages, 1):
            run.begin_stage(number, len(stages), stage.title)
            if stage.kind == BACKUP:
                backup.archive(run, run.settings(BackupFirst))
            elif stage.kind == FINISH:
                options = {**assessment.options_for(standing, FINISH), "timeout": run.first(Restart).timeout}
                assessment.ask_cluster(run, "Run kubeadm's remaining phases", options)
            else:
                _roll(run, standing, stage, renewed)
    except Day2Error:
        run.outcome.next_step = _where_hosts_stand(run, hosts, standing)
        raise
    if standing.previous.series == standing.target.series and standing.previous != standing.target:
        run.outcome.undo = ROLLBACK


def _roll(run: Run, standing: Standing, stage: Stage, renewed: PendingByHost) -> None:
    options = {**assessment.options_for(standing, stage.kind), "etcd_tag": stage.etcd_tag, "stage_id": run.id}
    call = Call("upgrade", options, shape={"components": [str]})
    answers = run.call(f"Have kubeadm render {stage.title}", dict.fromkeys(stage.hosts, call))
    pending = rolls.pending_for(run, answers, _MAY_RESTART[stage.kind])
    for host, each in pending.items():
        each.etcd_files, each.clock_skew = renewed[host].etcd_files, renewed[host].clock_skew
        each.needs_drain = stage.kind == KUBELET and standing.hosts[host].needs_drain(standing.target)
    rolls.carry_out(run, rolls.prepare(run, pending, _RULES, stage.title))


def _where_hosts_stand(run: Run, hosts: list[str], standing: Standing) -> str:
    hosts_with: dict[str, list[str]] = {}
    for host, report in assessment.observe(run, hosts, standing.wanted.version).items():
        hosts_with.setdefault("unknown" if has_failed(report) else str(record(HostVersions, report)), []).append(host)
    lines = (f"  {some(names)}: {versions}" for versions, names in hosts_with.items())
    return "\n".join(["The hosts now run:", *lines, "Repair the cause, then run again to finish the upgrade."])


def _left_out(standing: Standing) -> list[str]:
    own = {each.node for each in standing.hosts.values()}
    behind = [
        node for node, each in standing.cluster.kubelets.items() if node not in own and each != f"v{standing.target}"
    ]
    return [f"The nodes {some(behind)} are not in this run, and keep their kubelets."] if behind else []


OPERATION = Operation(
    steps,
    (Upgrade, BackupFirst, Renewal, Signing, EtcdRefresh, Restart, Rollout),
    restarts=ALL,
    needs_lockstep=True,
    tolerates=Tolerate.NOTHING,
)
