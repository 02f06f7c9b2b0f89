"""Kubernetes' quantities, such as 500m, 1.5Gi and 1e3."""

from __future__ import annotations

import re
from fractions import Fraction

from ..errors import FormatError

_UNITS = {
    **{unit: Fraction(1000) ** power for power, unit in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)},
    **{f"{unit}i": Fraction(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
}
_NUMBER = r"\+?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})"


def quantity(value: object) -> Fraction:
    """Return a quantity's exact amount. Negative ones are refused, as the kubelet refuses them."""
    found = re.fullmatch(rf"({_NUMBER}(?:[eE][-+]?[0-9]{{1,2}})?)([a-zA-Z]{{0,2}})", str(value))
    if not found or found[2] not in _UNITS:
        raise FormatError("it is not a quantity such as 500m, 300Mi or 1G")
    return Fraction(found[1]) * _UNITS[found[2]]


def share(value: str, whole: Fraction | int) -> Fraction:
    """Return the amount that a quantity, or a percentage of `whole`, stands for."""
    if not value.endswith("%"):
        return quantity(value)
    if not re.fullmatch(_NUMBER, value[:-1]) or Fraction(value[:-1]) > 100:
        raise FormatError("it is not a percentage from 0% to 100%")
    return Fraction(value[:-1]) * whole / 100


def as_bytes(amount: Fraction | int) -> str:
    return f"{int(amount / 2**20)}Mi"
