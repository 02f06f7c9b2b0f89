"""What Kubespray's next run would undo, unless its inventory says the same as ours."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils.config.components import APISERVER, ETCD, ETCDS
from .base import Settings, Source
from .certificates import EtcdRenewal, Renewal
from .flags import CONTROL_PLANE, ControlPlaneFlags, EtcdFlags
from .inventory_lines import inventory_lines


@dataclass(frozen=True)
class KubesprayAdvice(Settings):
    """List it after the settings of certificates and flags, which it is about."""

    is_kubespray: bool
    refreshes_etcd_certs: bool
    # The variables that the inventory lacks, as YAML, and the components or SANs that they are about.
    text: str = ""
    about: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, source: Source) -> KubesprayAdvice:
        has = source.has_read
        with_sans = (APISERVER, ETCD) if has(Renewal) else (ETCD,) if has(EtcdRenewal) else ()
        refreshes = bool(with_sans) and source.variables.flag("force_etcd_cert_refresh", True)
        if not source.is_kubespray or not source.is_trusted:
            return cls(source.is_kubespray, refreshes)
        with_flags = [*(ETCDS if has(EtcdFlags) else ()), *(CONTROL_PLANE if has(ControlPlaneFlags) else ())]
        return cls(True, refreshes, **inventory_lines(source.wanted, with_flags, with_sans, source.secrets.mask))


@dataclass(frozen=True)
class EtcdRefresh(KubesprayAdvice):
    """Only the warning about etcd's certificates. It reads no SAN or flag, so a fault in those stops no repair."""

    @classmethod
    def read(cls, source: Source) -> EtcdRefresh:
        return cls(source.is_kubespray, source.variables.flag("force_etcd_cert_refresh", True))
