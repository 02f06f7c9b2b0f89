"""Say what a call is waiting for. The controller shows the latest of these while the call runs."""

from __future__ import annotations

import logging

log = logging.getLogger(__name__)


def waiting_for(what: str) -> None:
    """`what` ends the sentence "It is waiting for ...". A repeat costs nothing, so a loop may say it in every round."""
    log.info("waiting for %s", what)
