"""All that cert_check says of a host."""

from __future__ import annotations

from .features.certificates import check
from .features.diagnosis import diagnose
from .records import Json

Options = check.Options


def run(options: Options) -> Json:
    return {**check.run(options), **(diagnose.run(options) if options.paths is None else {"findings": [], "etcd": {}})}
