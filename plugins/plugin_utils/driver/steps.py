"""The steps that an operation can ask for, and what their work may use."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any, Callable, Dict, Iterable, Mapping, Protocol, Sequence

from ...module_utils.records import Json
from ..inventory import Inventory
from ..run_state import RunState
from ..settings.variables import Variables

# By host, what a step's work has returned. A report with `failed` or `unreachable` has the error in `msg`.
Reports = Dict[str, Json]


class Controller(Protocol):
    """The fork that decides on the next step. An action plugin provides it, and so does the simulation."""

    state: RunState
    # The play's id, the host whose task this is, and that host's variables as Ansible gives them.
    play: str
    host: str
    vars: Json
    check_mode: bool
    # The start of the progress lines. None suppresses them, while another host is active.
    activity: str | None

    @property
    def inventory(self) -> Inventory: ...

    def say(self, lines: Iterable[str]) -> None: ...

    def warn(self, message: str, verbatim: str = "") -> None: ...


class Link(Controller, Protocol):
    """The fork that does one host's work in a step, with its connection."""

    @property
    def target(self) -> str:
        """The host that the connection leads to. In an `AskPeers` step, that is the peer."""

    @property
    def variables(self) -> Variables: ...

    def call(self, call: Call) -> Json:
        """Return the host's answer, with its secrets hidden. A failure or a lost connection is an answer too."""

    def boot_id(self) -> str:
        """Connect anew, and return the host's boot id. Return "" if it does not answer."""

    def note_secrets(self, values: Iterable[str]) -> None: ...

    def remote_folder(self) -> str:
        """Return a folder on the host that is removed when the step ends."""

    def send(self, paths: Sequence[str]) -> None:
        """Copy large files into `remote_folder`."""

    def fetch(self, remote: str, local: str) -> None: ...


# What one host does in a step. It is stored between tasks, so it must be a record, a function, or a partial of one.
Work = Callable[[Link], Json]


@dataclass(frozen=True)
class Call:
    """The usual work: one call on the host."""

    # A public module, or else the `STEP` of a file in module_utils.
    module: str
    options: Json = field(default_factory=dict)
    # Run in check mode, whatever the run's mode is. The answer then has `would_change` in place of `changed`.
    preview: bool = False
    # Print the answer's `msg`, and repeat it in the summary.
    prints: bool = False
    # Whether --diff shows the answer's diff.
    has_diff: bool = True
    # What the answer must hold, as `records.fits` takes it. A worker may answer anything.
    shape: Any = None

    def __call__(self, link: Link) -> Json:
        return link.call(self)


@dataclass(frozen=True)
class Calls:
    """Several calls of one module on the host. The report has their `answers`."""

    calls: Sequence[Call]

    @property
    def module(self) -> str:
        return self.calls[0].module

    def __call__(self, link: Link) -> Json:
        answers = []
        for call in self.calls:
            answers.append(link.call(call))
            if answers[-1].get("unreachable"):
                break
        report = {
            "changed": any(each.get("changed") for each in answers),
            "answers": answers,
            "diff": [diff for each in answers for diff in each.pop("diff", [])],
        }
        errors = dict.fromkeys(str(each.get("msg")) for each in answers if has_failed(each))
        if not errors:
            return report
        return {**report, "unreachable" if answers[-1].get("unreachable") else "failed": True, "msg": "\n".join(errors)}


@dataclass(frozen=True)
class OnHosts:
    """Each host does its work, beside the others."""

    title: str
    work: Mapping[str, Work]
    # How many hosts work at a time. With 0, as many as Ansible has forks.
    throttle: int = 0
    # Whether a failure keeps the hosts that have not begun from beginning.
    stops_on_failure: bool = False


@dataclass(frozen=True)
class Question:
    """What one host wants of its peers. They need not be in the play."""

    peers: Sequence[str]
    # Given the answers so far, return the work for the next peer, or None once they are enough.
    work: Callable[[Reports], Work | None]


@dataclass(frozen=True)
class AskPeers:
    """Each host asks one peer after another. Its report has their `answers`, without those who cannot be asked."""

    title: str
    questions: Mapping[str, Question]


@dataclass(frozen=True)
class UserTasks:
    """Each host runs one of the user's task files, and then its work."""

    title: str
    files: Mapping[str, str]
    variables: Mapping[str, Json]
    work: Mapping[str, Work]


@dataclass(frozen=True)
class Branch:
    """Steps that only some hosts take, so that they cost the others nothing."""

    name: str
    hosts: Sequence[str]
    # It gets a `Run` for these hosts alone. It is stored, like `Work`.
    steps: Callable[[Any], Any]
    # Whether its place in the order is fixed. Other branches follow the play's order of hosts, after all fixed ones.
    is_ordered: bool = True


@dataclass(frozen=True)
class Branches:
    """The branches run one after another, and none begins after one has stopped."""

    title: str
    branches: Sequence[Branch]


def first_answer(peers: Sequence[str], work: Work) -> Question:
    """Return a question that the first peer who can be asked answers."""
    return Question(peers, functools.partial(_unless_answered, work))


def _unless_answered(work: Work, answers: Reports) -> Work | None:
    return None if answers else work


def has_failed(report: Json) -> bool:
    return bool(report.get("failed") or report.get("unreachable"))
