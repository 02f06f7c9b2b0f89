"""The options of a rotation's steps. The module _ca_stage describes them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping

from ...engine.host_options import HostOptions
from ...records import Json


@dataclass(frozen=True)
class Options(HostOptions):
    step: str = ""
    family: str = ""
    receive: bool = False
    receivers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    under_way: bool = False
    cert_file: str = ""
    key_file: str = ""
    validity: str = ""
    target: Json = field(default_factory=dict)
    sealed: str = ""
    extending: bool = False
    timeout: str = "300s"
