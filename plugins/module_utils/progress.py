"""Tell the debug log what a call is waiting for, and when it changes something."""

from __future__ import annotations

import logging

log = logging.getLogger(__name__)

# Pass this as a log line's `extra`, just before the change that the line describes. The log is kept from then on.
CHANGE = {"is_change": True}


def waiting_for(what: str) -> None:
    """Report a wait, which the controller shows while the call runs. A loop may call this in every round.

    `what` ends the sentence "It is waiting for ...".
    """
    log.info("waiting for %s", what, extra={"is_wait": True})
