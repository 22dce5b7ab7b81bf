"""A study's document, arranged as the tables that the terminal and the page both show."""

from itertools import groupby

from fairsift._study.summary import Entry


def comparison_tables(document: Entry, basis: str) -> dict[tuple[str, str], list[Entry]]:
    """A row for each measure, by the two methods. Those that share no pair are left out."""
    rows = (row for row in document["comparisons"] if row["basis"] == basis)
    tables = {names: list(own) for names, own in groupby(rows, _methods)}
    return {names: own for names, own in tables.items() if any(row["pairs"] for row in own)}


def correlation_table(document: Entry, basis: str) -> dict[tuple[str, str], dict[str, Entry]]:
    """By the two measures, and then by method. Empty while no correlation is defined."""
    rows = [row for row in document["correlations"] if row["basis"] == basis]
    table: dict[tuple[str, str], dict[str, Entry]] = {}
    if any(row["r"] is not None for row in rows):
        for row in rows:
            table.setdefault((row["first"], row["second"]), {})[row["method"]] = row
    return table


def p_in_words(p: float | None) -> str:
    return "n/a" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def _methods(row: Entry) -> tuple[str, str]:
    return row["method"], row["against"]
