"""Wait on the controller for a host's next boot."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils import clock
from ...module_utils.records import Json
from ..driver.steps import Link


@dataclass(frozen=True)
class AwaitBoot:
    """Work that ends once the host answers with another boot id than `before`."""

    before: str
    seconds: float

    def __call__(self, link: Link) -> Json:
        deadline = clock.now() + self.seconds
        while True:
            boot_id = link.boot_id()
            if boot_id not in ("", self.before):
                return {"changed": False}
            if clock.now() > deadline:
                state = "it still runs the old boot" if boot_id else "it does not answer"
                text = (
                    f"It has not come back from its reboot: after {self.seconds:.0f}s (day2_reboot_timeout), {state}."
                )
                return {"failed": True, "msg": text}
            clock.sleep(1)
