"""Numbers as a page writes them."""

import math


def number(value: float | None, decimals: int = 3) -> str:
    if value is None or not math.isfinite(value):
        return "undefined"
    return f"{value:z,.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def signed(value: float | None, decimals: int = 3) -> str:
    return ("+" if round(value or 0, decimals) > 0 else "") + number(value, decimals)
