"""What a run has done so far, and how it has ended."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class HostError:
    message: str
    is_unreachable: bool = False


@dataclass
class Outcome:
    # Each host's first error.
    errors: dict[str, HostError] = field(default_factory=dict)
    # Why the operation has refused to go on, if no single host is at fault.
    refusal: str = ""
    # Whether it has ended before its last step.
    has_stopped: bool = False
    # Whether any host has reported a change. That may be no more than a staged file.
    changed: bool = False
    # What was done, by host or by the name of something that the cluster shares.
    done: dict[str, list[str]] = field(default_factory=dict)
    # The hosts with certificates that wait for an outside CA.
    left_due: list[str] = field(default_factory=list)

    # These are about rolls: the facts that roles publish, the hosts that leave their turn to the handler, whether a
    # turn was due, whether one has written a file, and the runs that are being undone.
    renewed: dict[str, list[str]] = field(default_factory=dict)
    restarted: dict[str, list[str]] = field(default_factory=dict)
    deferred: list[str] = field(default_factory=list)
    has_turns: bool = False
    wrote: bool = False
    undone_runs: list[str] = field(default_factory=list)

    # These are for the summary: whether the plan has been shown, the stages that have begun, the closing lines after
    # a success, the way back, and the next step after a failure.
    has_plan: bool = False
    stages: list[str] = field(default_factory=list)
    conclusion: list[str] = field(default_factory=list)
    undo: str = ""
    next_step: str = ""

    @property
    def has_failed(self) -> bool:
        return bool(self.errors or self.has_stopped)

    def note_done(self, subject: str, text: str) -> None:
        self.done.setdefault(subject, []).append(text)

    def add(self, other: Outcome) -> None:
        """Take in the outcome of a branch, or of another batch of hosts."""
        self.errors = {**self.errors, **{host: each for host, each in other.errors.items() if host not in self.errors}}
        for own, theirs in ((self.done, other.done), (self.renewed, other.renewed), (self.restarted, other.restarted)):
            for subject, entries in theirs.items():
                own.setdefault(subject, []).extend(entries)
        for name in ("has_stopped", "changed", "has_turns", "wrote", "has_plan"):
            setattr(self, name, getattr(self, name) or getattr(other, name))
        for name in ("refusal", "stages", "undo", "next_step"):
            setattr(self, name, getattr(other, name) or getattr(self, name))
        self.conclusion += other.conclusion
        self.left_due += other.left_due
        self.deferred += other.deferred
        self.undone_runs += other.undone_runs
