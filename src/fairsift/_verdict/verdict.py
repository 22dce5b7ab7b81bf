"""One of four outcomes, and what a reader must know with it. docs/verdict.md states the rule."""

from fairsift._config.settings import Goal
from fairsift._documents.figures import (
    HEADLINES,
    Comparisons,
    Figure,
    Outcome,
    Sentence,
    Verdict,
)
from fairsift._measures import GROUP_MEASURES, IMPACT_RATIO
from fairsift._verdict import wording
from fairsift._verdict.circumstances import NO_SEARCH, Circumstances, advice, cautions
from fairsift._verdict.notes import notes_on
from fairsift._verdict.rule import (
    CONSISTENCY_TOLERANCE,
    RULE,
    Changes,
    changes_in,
    reliably_fell,
)

# How far accuracy may fall and still be said to hold, unless the user says.
ACCURACY_TOLERANCE = 0.02

UNJUDGED = Verdict(
    "no_reliable_change",
    "No reliable change: the run was interrupted before the held-out rows could show one.",
    ACCURACY_TOLERANCE,
)


def judge(
    comparisons: Comparisons,
    goal: Goal,
    circumstances: Circumstances = NO_SEARCH,
    *,
    unchanged: bool = False,
) -> Verdict:
    accuracy, objective = goal.accuracy, goal.objective
    tolerance = ACCURACY_TOLERANCE if goal.accuracy_tolerance is None else goal.accuracy_tolerance
    tested, beside = changes_in(comparisons, GROUP_MEASURES), Changes()
    if objective == "impact-ratio":
        tested, beside = changes_in(comparisons, [IMPACT_RATIO]), tested
    held = comparisons.accuracy(accuracy)
    consistency = comparisons.headline.scores["consistency"]
    outcome = _outcome(tested, held, tolerance, consistency)

    clauses = [
        *wording.tested_clauses(tested, objective),
        *(wording.beside_clauses(beside) if objective == "impact-ratio" else ()),
        *wording.consistency_clauses(consistency),
        wording.accuracy_clause(held, accuracy, tolerance),
    ]
    found = f"on {comparisons.rows:,} {circumstances.rows}, {'; '.join(clauses)}"
    if unchanged:
        found = "the search changed nothing, so the model is the same"
    sentences = (
        *(Sentence("sensitive", text) for text in circumstances.sensitive_sentences()),
        Sentence("outcome", f"{HEADLINES[outcome]}: {found}."),
        *(Sentence("remaining", text) for text in wording.remaining(comparisons.headline)),
        *(Sentence("caution", text) for text in cautions(comparisons, tested, circumstances)),
        Sentence("advice", advice(comparisons, outcome, tested, circumstances)),
    )
    return Verdict(
        outcome=outcome,
        text=" ".join(sentence.text for sentence in sentences),
        accuracy_tolerance=tolerance,
        notes=tuple(notes_on(comparisons, tested, accuracy, tolerance, circumstances)),
        gains=tuple(tested.gains),
        losses=tuple(tested.losses),
        rule=RULE,
        accuracy=accuracy,
        objective=objective,
        also_narrowed=tuple(beside.gains),
        also_widened=tuple(beside.losses),
        sentences=sentences,
    )


def _outcome(tested: Changes, accuracy: Figure, tolerance: float, consistency: Figure) -> Outcome:
    harmed = bool(tested.losses) or reliably_fell(consistency, CONSISTENCY_TOLERANCE)
    if tested.gains:
        return "improved" if accuracy.change.value >= -tolerance and not harmed else "trade_off"
    if harmed and accuracy.change.low > 0:
        return "trade_off"
    return "worse" if harmed or reliably_fell(accuracy, tolerance) else "no_reliable_change"
