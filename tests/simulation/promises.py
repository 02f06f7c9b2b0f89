"""The design's promises, judged by the simulation's own knowledge and none of the engine's."""

from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, ETCD

from .flags import DRAINING, FATAL


class Broken(BaseException):
    """No handler in the engine can swallow this."""


def require(holds, promise):
    if not holds:
        raise Broken(promise)


def may_end(world, process):
    """One member at a time, never below quorum, and under the lock. Checked before each restart."""
    service, network, now = process.service, world.network, world.time.now
    machine = service.machine
    require(len(set(service.pair_on_disk())) == 1, f"{service} is restarted with half a pair")
    # A gate cannot know of a fault that comes between its question and the restart.
    unseen = now - (30 if world.had_silence else 3)

    def stays(other, name, works):
        each = other.services[name]
        return other is not machine and ((works(other) and not each.process.doomed) or each.hit_at > unseen)

    ends_voter = service.name == ETCD and network.has_quorum(machine)
    ends_api = (
        service.name in (ETCD, APISERVER)
        and APISERVER in machine.services
        and not machine.services[APISERVER].process.doomed
        and network.serves(machine)
    )
    calm, members = world.disturbed_at < unseen, world.members
    # With fewer members etcd cannot hold the lock through a restart, and the run says so.
    exclusive = len(members) > 2 or len({call.operator for call in world.calls if not call.dead}) == 1
    if ends_voter and exclusive and (calm or len(world.calls) == 1):
        left = sum(stays(other, ETCD, network.votes) for other in members)
        require(left >= min(len(members) // 2 + 1, len(members) - 1), f"ending {service} leaves {left} voters")
    if ends_api and exclusive and calm and len(world.control_plane) > 1:
        spare = any(stays(other, APISERVER, network.serves_others) for other in world.control_plane)
        require(spare, f"ending {service} leaves no API server")
    api = machine.services[APISERVER].process if service.name == ETCD and APISERVER in machine.services else None
    if api and api.flags.keys() >= DRAINING.keys() and len(members) > 2 and ends_voter and _is_undisturbed(world):
        require(api.closing or not api.alive, f"{service} is ended before its API server has drained")
    if (ends_voter or ends_api) and exclusive and calm and network.lock:
        _, _, holder, since = network.lock
        require(holder is world.call or since > unseen, f"{service} is ended while {holder.operator} has the lock")


def may_cut(world, process):
    require(not _is_undisturbed(world), f"{process.service} is killed while it drains")


def _is_undisturbed(world):
    return world.disturbed_at < 0 and not world.crash_at and len({call.operator for call in world.calls}) == 1


def after_write(world):
    holders = {service.machine.name for service in world.services if FATAL in service.flags_on_disk()}
    require(len(holders) < 2, f"a fatal flag has reached {sorted(holders)}")


def after_good_turn(world, call, resumed):
    for service in call.machine.services.values():
        key, certificate = service.pair_on_disk()
        require(key == certificate, f"the key of {service} does not fit its certificate")
        require(FATAL not in service.flags_on_disk(), f"a turn has passed with a fatal flag for {service}")
        require(resumed or call.ended.count(service) < 2, f"{service} was restarted twice")
        require(service.is_current or not service.listens, f"{service} does not run what is on disk")


def after_undo(world, call, before):
    for service in call.machine.services.values():
        now = (service.flags_on_disk(), service.pair_on_disk())
        require(now == before[service], f"the turn says that it is undone, but the files of {service} differ")
        require(
            service.listens or not _is_undisturbed(world), f"the turn says that it is undone, but {service} is down"
        )


def at_rest(world, wanted):
    """`wanted` has, by component, its pair's number and the flags that someone has set."""
    for service in world.services:
        number, flags = wanted[service.name]
        require(not service.process.frozen, f"{service} is left frozen")
        require(service.machine.fenced_until <= world.time.now, f"{service.machine.name} is left fenced")
        require(service.listens and service.is_current, f"{service} does not run what is on disk")
        require(
            service.pair_on_disk() == [str(number).encode()] * 2, f"{service} has the pair {service.pair_on_disk()}"
        )
        lost = {name for name, value in flags.items() if service.flags_on_disk().get(name) != (value and [value])}
        require(not lost, f"{service} has the wrong {sorted(lost)}")
