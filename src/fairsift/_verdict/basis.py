"""What the figures stand on, where rows lack an outcome or groups are only estimated."""

from collections.abc import Iterator

from fairsift._documents.figures import Comparison
from fairsift._errors import quoted


def basis_notes(
    comparison: Comparison, rows: int, without_outcome: int, noun: str
) -> Iterator[str]:
    if without_outcome:
        yield (
            f"Approval rates, impact ratios and shortfalls stand on all {rows:,} {noun}. Accuracy, "
            f"error rates and the bad rate stand on the {rows - without_outcome:,} that have an "
            f"outcome; accuracy on the other {without_outcome:,} is unknown."
        )
    estimated = [table for table in comparison.attributes if table.linear]
    if estimated:
        yield (
            f"The groups of {quoted([table.attribute for table in estimated])} are known only as "
            "probabilities, and weighting by them can halve a true gap. The truth lies between the "
            "weighted and the linear estimate if the probabilities are calibrated, and if being in "
            "a group and being likely to be in it each move decisions the same way. These rows "
            "cannot check that."
        )
    if lacking := [
        t.attribute for t in estimated if t.linear and not t.linear.gap.selected.defined
    ]:
        yield (
            f"There is no linear estimate for {quoted(lacking)}: it has too many groups, or its "
            "probabilities vary too little to tell them apart."
        )
