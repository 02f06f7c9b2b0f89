"""Run Ansible as a user would, and read what it printed."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from .hosts import eventually


class Run:
    def __init__(self, inventory, playbook, *arguments, env=None, **variables):
        self._scratch = tempfile.TemporaryDirectory(prefix="day2-run-")
        folder = Path(self._scratch.name)
        # The controller has no sudo: a task that needs it fails.
        (folder / "sudo").write_text("#!/bin/sh\necho no sudo on the controller >&2\nexit 1\n")
        (folder / "sudo").chmod(0o755)
        if "\n" in playbook:
            (folder / "play.yml").write_text(playbook)
        environment = {
            **{
                key: value
                for key, value in os.environ.items()
                if not key.startswith("ANSIBLE_") or "COLLECTIONS" in key
            },
            "PATH": ":".join(filter(None, (str(folder), os.environ.get("DAY2_ANSIBLE"), os.environ["PATH"]))),
            "ANSIBLE_BECOME_ALLOW_SAME_USER": "1",
            "ANSIBLE_NOCOLOR": "1",
            # Quicker. At -vvv, where leaks are looked for, Ansible's default is used.
            "ANSIBLE_PIPELINING": str(not any(each.startswith("-vvv") for each in arguments)),
            "ANSIBLE_FORKS": "8",
            "PYTHONUNBUFFERED": "1",
            **(env or {}),
        }
        target = str(folder / "play.yml") if "\n" in playbook else f"day2.kubeadm.{playbook}"
        self._log, self._began = folder / "log", time.monotonic()
        with open(self._log, "wb") as log:
            command = ["ansible-playbook", "-i", str(inventory), target, "-e", json.dumps(variables), *arguments]
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, start_new_session=True
            )
        # The longest time in which it printed nothing.
        self.silence = 0.0
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with contextlib.suppress(FileNotFoundError):
            while self.process.returncode is None:
                self.silence = max(self.silence, time.time() - self._log.stat().st_mtime)
                time.sleep(0.2)

    def __repr__(self):
        return "".join(line for line in self.raw.splitlines(keepends=True) if not line.startswith(("skipping", "\n")))[
            -9000:
        ]

    @property
    def raw(self):
        return self._log.read_text()

    @property
    def text(self):
        """The output on one line, since Ansible wraps its warnings."""
        return " ".join(self.raw.split())

    @property
    def changed(self):
        return {
            host: int(count)
            for host, count in re.findall(r"(?m)^(\S+) +: ok=\d+ +changed=(\d+)", self.raw)
            if int(count)
        }

    def wait(self):
        self.status = self.process.wait()
        self.seconds = time.monotonic() - self._began
        assert "Traceback" not in self.raw and "met an unexpected" not in self.raw, repr(self)
        assert "PRIVATE KEY" not in self.raw
        return self

    def succeeds(self):
        assert self.wait().status == 0, repr(self)
        return self

    def fails(self, *phrases):
        assert self.wait().status != 0, repr(self)
        return self.says(*phrases)

    def says(self, *phrases):
        for phrase in phrases:
            assert phrase in self.text, f"{phrase!r} is not in:\n{self!r}"
        return self

    def hides(self, secret):
        places = re.findall(f"(?s).{{0,300}}{re.escape(secret)}", self.raw)
        assert not places, "\n---\n".join(places)
        return self

    def until(self, phrase, times=1):
        """Wait until the output has this phrase. Polling is fast, since a task starts just after its name shows."""
        eventually(lambda: self.raw.count(phrase) >= times or self.process.poll() is not None, phrase, 600, pause=0.02)
        return self.says(phrase)

    def kill(self):
        """Kill ansible-playbook and every process that it started, ssh included."""
        pids, found = [self.process.pid], 0
        while found < len(pids):
            os.kill(pids[found], signal.SIGSTOP)
            pids += [
                int(pid)
                for task in Path(f"/proc/{pids[found]}/task").glob("*/children")
                for pid in task.read_text().split()
            ]
            found += 1
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        self.process.wait()
