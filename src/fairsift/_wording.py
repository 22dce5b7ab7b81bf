"""Pieces of sentences."""

from collections.abc import Sequence


def with_and(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
