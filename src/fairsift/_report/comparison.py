"""The page and the terminal view of `compare`.

The first sheet is about the alternative with the best verdict.
"""

from rich.console import Console

from fairsift._documents.audit import ComparisonDocument
from fairsift._report.labels import listed
from fairsift._report.pages import render
from fairsift._report.pair import ModelPair, show_pair, show_verdict
from fairsift._report.sheet import ROOM_FOR_NAMES, alerts, data_facts
from fairsift._report.terminal import say

CAVEAT = (
    "The models are known only by their scores. If one was trained or chosen on these rows, its "
    "figures are too good."
)


def pairs_of(document: ComparisonDocument) -> list[ModelPair]:
    """Pair each alternative with the model in use, the best verdict first."""
    return [
        ModelPair(
            each.evidence, each.verdict, document.current_score, each.alternative, rows="rows"
        )
        for each in document.best_first
    ]


def comparison_page(document: ComparisonDocument) -> str:
    first, *others = pairs = pairs_of(document)
    attributes = [table.attribute for table in first.attributes]
    verdicts = [f"{each.selected} ({each.verdict.headline.lower()})" for each in others]
    also = (
        f"{listed(verdicts, ROOM_FOR_NAMES)}. Every test and interval allows for the "
        f"{len(pairs)} alternatives."
    )
    detectable = {each.attribute: each.said_of("rows") for each in document.detectable}
    return render(
        "compare.html",
        run=document,
        pairs=pairs,
        title=f"{listed([first.selected], 40)} against {listed([first.baseline], 40)}",
        facts=[
            ("In use", f"The scores in {first.baseline}."),
            ("Alternative", f"The scores in {first.selected}."),
            ("Also tried", also if others else ""),
            *data_facts(document.origin, document.rows, attributes),
        ],
        alerts=alerts(document.warnings),
        caveats=[CAVEAT],
        detectable=detectable,
    )


def show_comparison(console: Console, document: ComparisonDocument) -> None:
    pairs = pairs_of(document)
    say(console, f"{document.current_score}, on {document.rows:,} rows.", "In use: ")
    say(console, document.origin.decisions)
    say(console, CAVEAT, "Note: ")
    for pair in pairs:
        console.print()
        show_pair(console, pair)
        console.print()
        show_verdict(console, pair.verdict, f"{pair.selected}: ")
    if len(pairs) > 1:
        console.print()
        verdicts = "; ".join(f"{p.selected}, {p.verdict.headline.lower()}" for p in pairs)
        say(console, f"{verdicts}.", f"Allowing for {len(pairs)} alternatives: ")
