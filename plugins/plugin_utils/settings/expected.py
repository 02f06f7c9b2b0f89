"""What `check` compares a host with: the settings that `reconcile` and `encryption` would apply."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from .base import Settings, Source
from .encryption import Encryption
from .flags import ControlPlaneFlags, EtcdFlags
from .kubelet import AbsentFiles, Kubelet, KubeletFields


@dataclass(frozen=True)
class Expected(Settings):
    """A fault in the variables is among the `errors`, and stops nothing. The settings that it spoils are left out."""

    settings: Sequence[Settings]
    errors: Sequence[str]

    @classmethod
    def read(cls, source: Source) -> Expected:
        settings, errors = [], []
        kinds: list[type[Settings]] = [EtcdFlags, ControlPlaneFlags, Kubelet, KubeletFields, AbsentFiles]
        if source.variables.source("day2_encryption"):
            kinds.append(Encryption)
        for kind in kinds:
            skipped_before = len(source.skipped)
            try:
                found = kind.read(source)
            except Day2Error as error:
                errors.append(str(error))
                continue
            skipped = source.skipped[skipped_before:]
            errors += skipped
            settings += [found] if found and not skipped else []
        return cls(settings, list(dict.fromkeys(errors)))

    def asked(self) -> Json:
        """Return the options of the step inventory_drift. They are empty if the inventory asks for nothing."""
        options: Json = {"flags": {}}
        for each in self.settings:
            if isinstance(each, (EtcdFlags, ControlPlaneFlags)):
                options["flags"].update({name: wanted for name, wanted in each.flags.items() if wanted["asked"]})
            elif isinstance(each, Kubelet):
                options["settings"] = each.desired
            elif isinstance(each, AbsentFiles):
                options["absent_files"] = each.paths
            elif isinstance(each, Encryption):
                options["encryption"] = each.options("goal", "resources")
        return {key: value for key, value in options.items() if value}
