"""How a model came about, the cautions that follow from that, and what to try next."""

from collections.abc import Iterator
from dataclasses import dataclass

from fairsift._documents.figures import Comparisons, Outcome
from fairsift._errors import quoted, with_and
from fairsift._verdict.rule import Changes, linear_disagreements, lost_at_own_cutoffs
from fairsift._verdict.wording import MOST_NAMED, gap_clause


@dataclass(frozen=True)
class KeptProxy:
    column: str
    attribute: str
    auc: float


@dataclass(frozen=True)
class Circumstances:
    """What the figures do not show. `levers` are those that a search could vary, if there was one.

    `weighted` names the attributes whose groups were weighted in training. `refit` has the learner
    with nothing changed, against a model in use that is known only by its scores.
    """

    rows: str = "rows"
    levers: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    proxies: tuple[KeptProxy, ...] = ()
    weighted: tuple[str, ...] = ()
    refit: Comparisons | None = None

    def sensitive_sentences(self) -> Iterator[str]:
        if self.sensitive:
            columns = "column" if len(self.sensitive) == 1 else "columns"
            yield (
                f"This model is given the sensitive {columns} {quoted(self.sensitive)}, so a "
                "person's group can change their decision."
            )


NO_SEARCH = Circumstances()


def cautions(comparisons: Comparisons, tested: Changes, known: Circumstances) -> Iterator[str]:
    # A model that is known by its scores has no cut-off but the requested one.
    if tested.gains and comparisons.requested_rate and known.refit is None:
        widened, gone = lost_at_own_cutoffs(comparisons, tested.gains)
        if widened or gone:
            rate = comparisons.requested_rate.approval_rate.baseline.value
            there = gap_clause(widened, "widened") or gap_clause(gone, "changed")
            yield (
                f"This gain belongs to the approval rate of {100 * rate:.4g}%: at the models' own "
                f"cut-offs, {there}."
            )
    if others := linear_disagreements(comparisons, tested):
        yield (
            "The verdict uses the weighted estimate, and the linear one disagrees: by that, "
            f"{gap_clause(others, 'changed')}."
        )
    if known.proxies:
        proxies = [
            f"{each.column!r} for {each.attribute!r} (AUC {each.auc:.2f})"
            for each in known.proxies[:MOST_NAMED]
        ]
        noun = "a strong proxy" if len(proxies) == 1 else "strong proxies"
        yield f"The model keeps {noun}: {with_and(proxies)}."


def advice(
    comparisons: Comparisons, outcome: Outcome, tested: Changes, known: Circumstances
) -> str:
    tests = [test for table in comparisons.headline.tables for test in table.tests]
    if not tests:
        return "Next, merge groups or bring more rows, since no gap could be tested."
    if outcome == "improved":
        return f"Next, confirm the gain on newer rows{' with --test' if known.levers else ''}."
    if outcome == "trade_off" and tested.gains:
        other = ", or look at the other alternatives" if known.levers else ""
        return f"Next, weigh the gain against the loss{other}."
    keep = "Next, keep the baseline, and" if outcome == "worse" else "Next,"
    if tested.overshot or not any(test.gap.selected.low > 0 for test in tests):
        return f"{keep} bring more rows, which would show smaller gaps and changes than these can."
    if not known.levers:
        return f"{keep} search for another alternative with select."
    steps = [f"leaving out {each.column!r} (--exclude)" for each in known.proxies[:1]]
    if "influence" not in known.levers:
        steps.append("letting columns count for less (--vary columns,influence)")
    elif "weights" not in known.levers:
        steps.append(
            "training weights (--vary columns,influence,weights) if you may use groups in training"
        )
    steps.append("a larger --accuracy-tolerance")
    return f"{keep} try {', or '.join(steps)}."
