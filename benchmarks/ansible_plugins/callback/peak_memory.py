"""Print the peak memory of ansible-playbook and of its forks. Forks end too soon to be sampled from outside."""

import resource
from pathlib import Path

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "peak_memory"

    def v2_playbook_on_stats(self, stats):
        # This process's own ru_maxrss would count the program that started it.
        main = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
        fork = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        self._display.display(f"Peak memory in kB: main={main} fork={fork}")
