"""What can go wrong during a run. Each fault returns its own repair."""

from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import ETCD


def lost_host(world, machine):
    world.had_silence = True
    machine.lose()
    for call in world.calls:
        call.dead |= call.machine is machine
    return machine.boot


def partition(world, machine):
    world.had_silence = True
    for service in machine.services.values():
        service.hit_at = world.time.now
    return _set(machine, "cut_off", True, False)


def broken_member(world, machine):
    service = (machine if ETCD in machine.services else world.members[0]).services[ETCD]
    service.broken = True
    service.fail()

    def repair():
        service.broken = False
        service.start()

    return repair


def member_that_cannot_be_asked(world, machine):
    return _set(machine, "distrusted", True, False)


def slow_start(world, machine):
    return _set(machine, "start_takes", 12, 0.5)


def slow_stop(world, machine):
    return _set(machine, "stop_takes", 20, 0.2)


def full_disk(world, machine):
    return _set(machine, "full", True, False)


def leader_change(world, machine):
    world.network.leader = machine if ETCD in machine.services else world.members[-1]
    return lambda: None


def lost_lock(world, machine):
    world.network.leases = dict.fromkeys(world.network.leases, 0)
    return lambda: None


def _set(machine, name, value, normal):
    setattr(machine, name, value)
    return lambda: setattr(machine, name, normal)


FAULTS = (
    lost_host,
    partition,
    broken_member,
    member_that_cannot_be_asked,
    slow_start,
    slow_stop,
    full_disk,
    leader_change,
    lost_lock,
)
