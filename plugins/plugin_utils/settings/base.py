"""Settings: frozen records whose fields say which variable each comes from."""

from __future__ import annotations

import dataclasses
import functools
from dataclasses import dataclass, field
from typing import Any, Callable, TypeVar

from ...module_utils.config.secrets import Secrets
from ...module_utils.records import Json
from ..inventory import Inventory
from .variables import Variables
from .wanted import Wanted

S = TypeVar("S", bound="Settings")
_KUBESPRAY_MARKS = (
    "etcd_deployment_type",
    "kube_network_plugin",
    "container_manager",
    "kube_cert_dir",
    "etcd_extra_vars",
)


@dataclass
class Source:
    """All that one host's settings are read from."""

    host: str
    inventory: Inventory
    variables: Variables
    secrets: Secrets
    # These two are slow or may need facts, so they are asked for only when they are used: the addresses of the other
    # control-plane hosts, and a variable's value by the inventory's word alone.
    api_servers: Callable[[], list[str]]
    without_facts: Callable[[str], Any]
    # The folders that the play's module_defaults give to our modules.
    folders: dict[str, str] = field(default_factory=dict)
    # The settings that have been read before the present ones.
    earlier: dict[type, Settings] = field(default_factory=dict)
    # Grows by a warning for each variable, or entry of one, that is left out since it cannot be evaluated.
    skipped: list[str] = field(default_factory=list)

    @property
    def is_trusted(self) -> bool:
        return self.host in self.inventory.etcd_and_control_plane

    @functools.cached_property
    def is_kubespray(self) -> bool:
        return any(self.variables.source(name) is not None for name in _KUBESPRAY_MARKS)

    @functools.cached_property
    def wanted(self) -> Wanted:
        return Wanted(self.variables)

    def has_read(self, kind: type[S]) -> S | None:
        found = self.earlier.get(kind)
        return found if isinstance(found, kind) else None


@dataclass(frozen=True)
class Settings:
    """Declare each field with `variable` or `derived`, or else override `read`."""

    @classmethod
    def read(cls: type[S], source: Source) -> S | None:
        """Return the host's settings, or None if these do not concern it."""
        return cls.of(source)

    @classmethod
    def of(cls: type[S], source: Source) -> S:
        """Read each field as it is declared."""
        return cls(**{each.name: each.metadata["read"](source) for each in dataclasses.fields(cls)})

    def options(self, *names: str) -> Json:
        """Return these fields, or all of them, as a call's options."""
        return {name: getattr(self, name) for name in names or [each.name for each in dataclasses.fields(self)]}


def variable(name: str, read: Callable[..., Any] = Variables.text, *more: Any) -> Any:
    """Declare a field that one variable gives, through a method of `Variables`."""
    return derived(lambda source: read(source.variables, name, *more))


def derived(read: Callable[[Source], Any]) -> Any:
    """Declare a field that a function of the host's variables gives."""
    return field(metadata={"read": read})
