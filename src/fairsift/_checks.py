"""Checks on settings, whose messages name the setting."""

import math
from numbers import Integral, Real

from fairsift._errors import InputError


def check_count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, but it is {value!r}.")
    return int(value)


def check_number(name: str, value: object, most: float = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= most:
        span = "of at least 0" if math.isinf(most) else f"from 0 to {most}"
        raise InputError(f"{name} must be a number {span}, but it is {value!r}.")
