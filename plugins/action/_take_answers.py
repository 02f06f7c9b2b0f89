"""Checks that day2_sign_tasks has answered every request, and for long enough. The host checks the rest."""

from __future__ import annotations

from typing import Mapping

from ..module_utils.config.durations import duration, span, utc_now
from ..module_utils.errors import Day2Error, FormatError
from ..module_utils.pki.certificates import bundle, leaf_first, load_certificates
from ..module_utils.records import Json
from ..plugin_utils.actions import Action


class ActionModule(Action):
    _requires_connection = False
    prepares = True

    def act(self, args: Json) -> Json:
        given, taken = args["signed"], {}
        for name in (each["name"] for each in args["requests"]):
            try:
                if not isinstance(given, Mapping) or not isinstance(given.get(name), str):
                    raise FormatError("day2_signed has no text under that name")
                chain = leaf_first(load_certificates(given[name]))
            except FormatError as error:
                raise Day2Error(
                    f"day2_sign_tasks has given no certificate for {name}: {error}. Nothing was changed."
                ) from None
            left = chain[0].not_after - utc_now()
            if left <= duration(args["renew_before"], "day2_renew_before"):
                raise Day2Error(
                    f"The answer for {name} lasts only {span(left)}, so the next run would renew it again. Nothing was"
                    " changed. Raise the signer's longest lifetime, or lower day2_renew_before."
                )
            taken[name] = bundle(chain).decode()
        with self.ledger() as own:
            own.refused = False
        return {"certificates": taken}
