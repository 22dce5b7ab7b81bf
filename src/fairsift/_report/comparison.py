"""The page and the terminal view of `compare`.

The first sheet is about the alternative with the best verdict.
"""

from typing import Any

from rich.console import Console

from fairsift._documents.amounts import AmountComparisonDocument
from fairsift._documents.audit import ComparisonDocument
from fairsift._report.amount_pair import AmountPair, show_amount_pair
from fairsift._report.labels import listed
from fairsift._report.pages import render
from fairsift._report.pair import ModelPair, show_pair, show_verdict
from fairsift._report.sheet import ROOM_FOR_NAMES, alerts, amount_facts, data_facts
from fairsift._report.terminal import say

CAVEAT = (
    "The models are known only by their scores. If one was trained or chosen on these rows, its "
    "figures are too good."
)


def pairs_of(document: ComparisonDocument | AmountComparisonDocument) -> list[Any]:
    """Pair each alternative with the model in use, the best verdict first."""
    pair: Any = AmountPair if isinstance(document, AmountComparisonDocument) else ModelPair
    return [
        pair(each.evidence, each.verdict, document.current_score, each.alternative, rows="rows")
        for each in document.best_first
    ]


def comparison_page(document: ComparisonDocument | AmountComparisonDocument) -> str:
    first, *others = pairs = pairs_of(document)
    verdicts = [f"{each.selected} ({each.verdict.headline.lower()})" for each in others]
    also = (
        f"{listed(verdicts, ROOM_FOR_NAMES)}. Every test and interval allows for the "
        f"{len(pairs)} alternatives."
    )
    if isinstance(document, AmountComparisonDocument):
        template, facts, tables, detectable = (
            "amount_compare.html",
            amount_facts,
            first.by_concern,
            {},
        )
    else:
        template, facts, tables = "compare.html", data_facts, first.attributes
        detectable = {each.attribute: each.said_of("rows") for each in document.detectable}
    return render(
        template,
        run=document,
        pairs=pairs,
        title=f"{listed([first.selected], 40)} against {listed([first.baseline], 40)}",
        facts=[
            ("In use", f"The scores in {first.baseline}."),
            ("Alternative", f"The scores in {first.selected}."),
            ("Also tried", also if others else ""),
            *facts(document.origin, document.rows, [table.attribute for table in tables]),
        ],
        alerts=alerts(document.warnings),
        caveats=[CAVEAT],
        detectable=detectable,
    )


def show_comparison(
    console: Console, document: ComparisonDocument | AmountComparisonDocument
) -> None:
    pairs = pairs_of(document)
    say(console, f"{document.current_score}, on {document.rows:,} rows.", "In use: ")
    say(console, document.origin.decisions)
    say(console, CAVEAT, "Note: ")
    for pair in pairs:
        if isinstance(pair, AmountPair):
            show_amount_pair(console, pair)
        else:
            console.print()
            show_pair(console, pair)
        console.print()
        show_verdict(console, pair.verdict, f"{pair.selected}: ")
    if len(pairs) > 1:
        console.print()
        verdicts = "; ".join(f"{p.selected}, {p.verdict.headline.lower()}" for p in pairs)
        say(console, f"{verdicts}.", f"Allowing for {len(pairs)} alternatives: ")
