"""Every use of Ansible's private names, and of what differs between its releases or under Mitogen.

Other files use only the three objects that Ansible hands to each action plugin (`_task`, `_templar` and `_connection`),
and only their public names. What hides secrets fails closed: see `ActionCompat.why_secrets_would_show`.
"""

from __future__ import annotations

import copy
import logging
import os
import shlex
from typing import Any, Iterable, NamedTuple

from ansible import template
from ansible.errors import AnsibleError
from ansible.parsing import vault
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.action import ActionBase
from ansible.release import __version__
from ansible.utils.display import Display

from ..module_utils.records import Json

try:
    from ansible._internal._datatag._tags import Origin
except ImportError:  # Before 2.19, values have `ansible_pos`. `finds_places` tells if neither works.
    Origin = None

as_template = getattr(template, "trust_as_template", str)  # since 2.19

_PROBE_PATH = "/probe.yml"
_PROBE_CIPHERTEXT = "$ANSIBLE_VAULT;1.1;AES256"


class Place(NamedTuple):
    path: str
    line: int
    column: int


def place_of(value: Any) -> Place | None:
    """Return where in a file Ansible has read this value."""
    try:
        tag = Origin.get_tag(value) if Origin else None
        path, line, column = (tag.path, tag.line_num, tag.col_num) if tag else value.ansible_pos
    except AttributeError:
        return None
    return Place(str(path), line or 0, column or 0) if path else None


def ciphertext_of(value: Any) -> str | None:
    """Return the ciphertext of an inline !vault value."""
    try:
        if hasattr(vault, "VaultHelper"):
            return vault.VaultHelper.get_ciphertext(value, with_tags=False)
        return value._ciphertext.decode() if value.__ENCRYPTED__ else None
    except AttributeError:
        return None


def finds_places() -> bool:
    """Try `place_of` on a value whose place is known."""
    place = place_of(DataLoader().load("name: text", file_name=_PROBE_PATH)["name"])
    return place is not None and place.path == _PROBE_PATH


def _finds_inline_vaults() -> bool:
    value = DataLoader().load(f"name: !vault {_PROBE_CIPHERTEXT}", file_name=_PROBE_PATH)["name"]
    return ciphertext_of(value) == _PROBE_CIPHERTEXT


class ActionCompat(ActionBase):
    """Gives plain names to the private parts of Ansible's action plugin."""

    @property
    def task_id(self) -> str:
        return str(self._task._uuid)

    @property
    def play_id(self) -> str:
        return str(self._task.get_play()._uuid)

    @property
    def has_vault_password(self) -> bool:
        """True also if that cannot be found out."""
        try:
            return bool(self._loader._vault.secrets)
        except AttributeError:
            return True

    @property
    def is_under_mitogen(self) -> bool:
        return any(each.__module__.startswith("ansible_mitogen") for each in type(self).__mro__)

    def json_files(self) -> Json:
        """Map each JSON file that Ansible has loaded to its data, where `place_of` cannot tell: before 2.19."""
        loaded = {} if Origin else self._loader._FILE_CACHE
        return {path: data for path, data in loaded.items() if type(data) is dict}

    def decrypt(self, data: bytes) -> bytes:
        """Open a vault in memory. Ansible's public way leaves a copy in clear on the disk."""
        return bytes(self._loader._vault.decrypt(data))

    def why_secrets_would_show(self) -> str | None:
        """Return the reason, with the next step, if this run's output cannot be kept free of secrets."""
        if self.has_vault_password and not (finds_places() and _finds_inline_vaults()):
            return (
                f"With ansible-core {__version__}, this collection cannot tell which values come from a vault, and"
                " would print them in clear. Nothing was changed. Use an ansible-core that docs/versions.md lists, or"
                " run without a vault password."
            )
        if self.is_under_mitogen and any(
            logging.getLogger(name).isEnabledFor(logging.DEBUG) for name in ("mitogen", "ansible_mitogen")
        ):
            return (
                "Mitogen's debug log would print the secrets in modules' options and answers. Nothing was changed."
                " Unset MITOGEN_LOG_LEVEL, and run again."
            )
        return None

    def search_folders(self) -> list[str]:
        """Return the folders below which `copy` would look: the roles, the task files that led here, the playbook's."""
        folders, task = list(self._task.get_search_path()), self._task
        while task:
            folders += [os.path.dirname(task.get_path())] if hasattr(task, "action") else []
            task = task._parent
        return list(dict.fromkeys(filter(None, [*folders, self._loader.get_basedir()])))

    def run_module(self, name: str, args: Json, variables: Json) -> Json:
        """Run a module in a process of its own, with its options and its raw answer kept out of the logs."""
        # Mitogen would use one interpreter for all calls, with what earlier ones have cached, imported and set.
        variables = {**variables, "ansible_no_target_syslog": True, "mitogen_task_isolation": "fork"}
        context = self._connection._play_context
        # From -vvv, the connection prints a module's raw answer.
        was, context.no_log = context.no_log, context.no_log or Display().verbosity >= 3
        try:
            return dict(self._execute_module(name, args, task_vars=variables))
        finally:
            context.no_log = was

    def run_command(self, command: str) -> tuple[int, str]:
        """Run a shell command on the host, with the task's `become`. Return its status and output."""
        done = self._low_level_execute_command(command, sudoable=True)
        return done["rc"], done["stderr"] + done["stdout"]

    def read_while_busy(self, path: str) -> str:
        """Return a small file of the host from another thread, while a module runs there. Empty if that cannot be done.

        ssh and local start a process for each command, so a copy of the connection disturbs nothing. Others may not.
        """
        if self._connection.transport not in ("ssh", "local") or self.is_under_mitogen:
            return ""
        other = copy.copy(self)
        other._connection = copy.copy(self._connection)
        other._connection.become = copy.copy(self._connection.become)
        try:
            done = other._low_level_execute_command(f"cat {shlex.quote(path)}", sudoable=True)
        except AnsibleError:
            return ""
        return "" if done["rc"] else str(done["stdout"])

    def remote_folder(self) -> str:
        """Return the task's own folder on the host, which goes with the task."""
        return str(self._connection._shell.tmpdir or self._make_tmp_path())

    def remove_remote_folder(self) -> None:
        self._remove_tmp_path(self._connection._shell.tmpdir)

    def forget_remote_folder(self) -> None:
        """Do not try to remove the task's folder from a host that is gone."""
        self._connection._shell.tmpdir = None

    def upload(self, sources: Iterable[str]) -> list[str]:
        """Copy files into the task's folder on the host, and return their paths there."""
        folder, paths = self.remote_folder(), []
        for source in sources:
            paths.append(os.path.join(folder, os.path.basename(source)))
            self._transfer_file(source, paths[-1])
        self._fixup_perms2([folder, *paths])
        return paths
