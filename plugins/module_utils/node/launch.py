"""Start a component in a sandbox as the kubelet or systemd would start it, with copies of its files."""

from __future__ import annotations

import contextlib
import logging
import os
import re
from typing import Iterator, Sequence

from ..config import documents, file_rules
from ..config.args import Flags, env_name, parse_argv
from ..config.components import ETCDS
from ..config.durations import go_duration
from ..config.flag_changes import differences
from ..config.flag_rules import OUTPUTS, possible_paths
from ..config.secrets import MASK
from ..errors import FormatError, log_and_ignore
from . import files
from .component import Component
from .files import Write
from .host import Host
from .processes import ROOT_USER, Process
from .programs import program_of
from .references import follow
from .sandbox import Command, Sandbox, Started, Unavailable
from .static_pod import StaticPod
from .units import EtcdUnit

log = logging.getLogger(__name__)

# Without these, an etcd with an empty data folder founds a cluster of its own, and looks for no peer.
_MEMBERSHIP = re.compile("(ETCD_)?(initial.cluster|discovery).*", re.IGNORECASE)


@contextlib.contextmanager
def in_sandbox(
    host: Host, view: Host, writes: Sequence[Write], name: str, memory: int, args: Sequence[str] | None = None
) -> Iterator[Started]:
    """Start the component with the settings and files of `view`, which is `host` after `writes`.

    `args` replace its flags.
    """
    component, process = view.components[name], host.components[name].process()
    flags, env = _settings(component, process)
    if name in ETCDS:
        flags = {flag: values for flag, values in flags.items() if not _MEMBERSHIP.fullmatch(flag)}
        env = {key: value for key, value in env.items() if not _MEMBERSHIP.fullmatch(key)}
    if args is None:
        args = [f"--{flag}={value}" for flag, values in flags.items() for value in values]
    is_new = component.has_new_program(host.components[name])
    with program_of(component, is_new) as (program, root), Sandbox(process.user if process else ROOT_USER) as sandbox:
        for flag, path in possible_paths(component.flags):
            if flag in OUTPUTS:
                sandbox.make_folder(os.path.dirname(path))
        for path, source in _inputs(view, component, root).items():
            _copy(sandbox, view, writes, source, path)
        yield sandbox.start(Command(name, program, args, env, memory))


def without_secrets(view: Host, name: str, text: str) -> str:
    """Mask what a program quotes from a file that may hold secrets. Some errors quote a whole file."""
    for reference in view.components[name].references():
        content = reference.data.decode(errors="replace")
        if not file_rules.is_public(content):
            # A key or token is the word after a telling name, or else a long word with a digit in it.
            words = re.findall(r"(?i:token|password|secret|key-?data)[\"']?: *[\"']?([^\s\"',}]+)", content)
            words += re.findall(r"(?=[\w+/=-]*[0-9])[\w+/=-]{20,}", content)
            for word in sorted((each for each in words if not each.startswith("/")), key=len, reverse=True):
                text = text.replace(word, MASK)
    return text


def _settings(component: Component, process: Process | None) -> tuple[Flags, dict[str, str]]:
    """Return the flags and the environment that the component would get."""
    if component.problem:
        raise Unavailable(f"{component.source} cannot be read")
    running, environ = (parse_argv(process.argv), process.environ) if process else ({}, {})
    if isinstance(component, StaticPod) and component.manifest:
        flags = component.manifest.flags
        # Only the kubelet or a shell can fill in some variables, so those flags keep the values that they have now.
        marker = "$" if component.manifest.through_shell else "$("
        for flag in [flag for flag, values in flags.items() if any(marker in value for value in values)]:
            if flag not in running:
                raise Unavailable(f"--{flag} has a variable that only the kubelet can fill in")
            flags[flag] = running[flag]
        return flags, {**environ, **{key: value for key, value in component.manifest.env.items() if "$(" not in value}}
    if isinstance(component, EtcdUnit):
        # etcd ignores a variable that it does not know, and refuses such a flag. So new settings are given as flags.
        changed = differences(component.running_flags(process), component.flags) if process else {}
        new = {flag: values for flag, values in changed.items() if values}
        env = {key: value for key, value in component.environment.items() if key not in map(env_name, new)}
        return {**(running or parse_argv(component.argv)), **new}, env
    return component.flags_at_next_start, environ


def _inputs(view: Host, component: Component, root: str) -> dict[str, str]:
    """Map each path that the component's settings lead to, to where this host has it. `root` is that of its image."""
    manifest = component.manifest if isinstance(component, StaticPod) else None
    found = {} if manifest else {path: path for path in component.loads()}

    def note(path: str) -> str:
        found[path] = root + path if manifest and not manifest.mount_of(path) else component.host_path(path)
        return found[path]

    follow(component.inputs(), note, view.read)
    return found


def _copy(sandbox: Sandbox, view: Host, writes: Sequence[Write], source: str, path: str) -> None:
    """Copy a file with the owner and mode that it will have. A folder stays empty, and a socket is left out."""
    if path.startswith(("/proc/", "/sys/", "/dev/")):
        return
    if os.path.isdir(source):
        sandbox.make_folder(path)
        return
    with log_and_ignore(log, f"the sandbox gets no copy of {source}", FormatError):
        # An image's files are read directly, since resolving /proc/PID/root would lead to the host's.
        data = files.read(source) if source.startswith("/proc/") else view.read(source)
        write = next((each for each in reversed(writes) if each.path == os.path.realpath(source)), Write(source, data))
        if data is not None:
            data = _without_kms_waits(data) if b"EncryptionConfiguration" in data else data
            mode = write.mode if write.force_mode else files.mode_of(source) or write.mode
            sandbox.put(path, data, mode, files.owner_of(source) or write.owner or (0, 0))


def _without_kms_waits(data: bytes) -> bytes:
    """Shorten each KMS's timeout. The API server would sit that out before it reads its other files, and seem done."""
    with log_and_ignore(log, "the encryption file is tried as it is", FormatError):
        document = documents.load(data, "an encryption configuration")
        rules = documents.mappings(document.get("resources"), "resources")
        providers = [each for rule in rules for each in documents.mappings(rule.get("providers"), "providers")]
        services = [documents.mapping(each["kms"], "kms") for each in providers if "kms" in each]
        for service in services:
            # A timeout that is no duration stays, for the API server to refuse.
            if go_duration(str(service.get("timeout", "3s"))):
                service["timeout"] = "10ms"
        return documents.dump(document).encode() if services else data
    return data
