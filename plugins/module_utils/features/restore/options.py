"""The options of a restore's steps, and the phases that record how far a host has got."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Mapping, Sequence

from ...config.components import APISERVER, ETCDS, LEASE_HOLDERS
from ...engine.rollout_options import RolloutOptions
from ...records import Json, record

PROGRESS = "restore.json"
# From MARKED on, a restore has begun and only goes forward.
PHASES = REHEARSED, MARKED, SWAPPING, SWAPPED, STARTED, DONE = (
    "rehearsed", "marked", "swapping", "swapped", "started", "done",
)  # fmt: skip


@dataclass(frozen=True)
class RestorePlan:
    """The controller's decision. It is the same for all hosts, and for every run that resumes it."""

    # The restore's id, which names the new etcd clusters and the folders.
    id: str = ""
    archive: str = ""
    # By etcd cluster: its `members` as for --initial-cluster, the snapshot's `size` and `revision`, and the `bump` that
    # is added to that revision.
    clusters: Mapping[str, Json] = field(default_factory=dict)
    # The members that keep the old data, each with its `cluster`, `name` and `peer_urls`.
    left_out: Sequence[Json] = ()
    # Set by a run that finds the restored cluster serving. Hosts that had no part in the restore then do nothing.
    only_checks: bool = False


@dataclass(frozen=True)
class Options(RolloutOptions):
    # The name of a function in steps.py, observe.py or inspection.py.
    step: str = ""
    # The fields of a RestorePlan.
    plan: Json = field(default_factory=dict)
    # The archive's keys, and the keys of the uploaded snapshots, encrypted for this host.
    sealed: str = ""
    # Where the encrypted snapshots have been uploaded to, or where programs are put for the controller.
    folder: str = ""
    # What to do with the archive's tokens if the service-account key has been replaced since: keep or void.
    old_tokens: str = ""
    # For inspect: the fields of `archive_copy.Source`, and whether the cluster can be read, to compare with it.
    source: Json = field(default_factory=dict)
    compares: bool = False
    # Whether etcd is down and this is no drill. The restore may then fill a disk so far that the kubelet evicts pods.
    is_urgent: bool = False
    # The hosts whose rehearsal has failed.
    refused_by: Sequence[str] = ()

    @functools.cached_property
    def restore_plan(self) -> RestorePlan:
        return record(RestorePlan, self.plan)

    @property
    def members(self) -> list[str]:
        return [name for name in ETCDS if name in self.host.components and name in self.restore_plan.clusters]

    @property
    def control_plane(self) -> list[str]:
        return [name for name in (APISERVER, *LEASE_HOLDERS) if name in self.host.components]


def has_reached(progress: Mapping[str, object], phase: str) -> bool:
    return progress.get("phase") in PHASES[PHASES.index(phase) :]
