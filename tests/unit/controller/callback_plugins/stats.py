"""A callback that a program reads, as AWX's is. It prints the failures, and what set_stats has published."""

import json

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "stdout", "stats"

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._display.display(f"FAILED {result._host.name} {json.dumps(result._result['msg'])}")

    def v2_playbook_on_stats(self, stats):
        self._display.display(f"STATS {json.dumps(stats.custom)}")
