"""Migrate the results, and the manifests of models, that earlier releases stored."""

from collections.abc import Callable, Iterator
from typing import Any

from fairsift._documents.production import LARGE_SHIFT, MODERATE_SHIFT
from fairsift._documents.storage import run_digest
from fairsift._measures import ACCURACIES

Stored = dict[str, Any]


def upgraded_selection(stored: Stored) -> Stored:
    """Migrate a result of `select`. One without a `run` name gets the digest of what was stored."""
    upgraded = upgraded_comparison(_each_dict(stored, _with_baseline))
    return upgraded if "run" in stored else upgraded | {"run": run_digest(stored)}


def upgraded_comparison(stored: Stored) -> Stored:
    """Migrate format 1, which held a test that is no longer run and verdicts by other rules."""
    if stored.get("format_version") != 1:
        return stored
    upgraded: Stored = _each_dict(_each_dict(stored, _without_tests), _with_rule_in_words)
    return upgraded | {"as_stored": stored}


def upgraded_check(stored: Stored) -> Stored:
    """Migrate format 1, which graded drift by the usual PSI thresholds at any batch size."""
    if stored.get("format_version") != 1:
        return stored

    def shift(psi: float | None) -> str:
        return (
            "large"
            if (psi or 0) > LARGE_SHIFT
            else "moderate"
            if (psi or 0) > MODERATE_SHIFT
            else "none"
        )

    drift = [each | {"shift": shift(each["psi"])} for each in stored["drift"]]
    return upgraded_comparison(stored) | {"drift": drift, "score_shift": shift(stored["score_psi"])}


def upgraded_manifest(stored: Stored) -> Stored:
    """Migrate format 1, in which `count_unlabelled` was false unless the user had set it."""
    if stored["format_version"] != 1:
        return stored
    setup, roles = stored["setup"], stored["setup"]["roles"]
    roles = roles | {"count_unlabelled": roles.get("count_unlabelled") or None}
    return stored | {"setup": setup | {"roles": roles}, "row_hashes": {}}


def _each_dict(stored: Any, change: Callable[[Stored], Stored]) -> Any:
    """Apply `change` to every dict in a JSON document, from the innermost outward."""
    if isinstance(stored, list):
        return [_each_dict(item, change) for item in stored]
    if not isinstance(stored, dict):
        return stored
    return change({key: _each_dict(item, change) for key, item in stored.items()})


def _with_baseline(stored: Stored) -> Stored:
    """Add a missing `baseline`, which in the oldest results was the model of all features."""
    if isinstance(stored.get("all_features"), dict):
        return {"baseline": stored["all_features"], **stored}
    return stored


def _without_tests(table: Stored) -> Stored:
    """Copy each gap, and the groups that set it, from a table's `tests` to their current keys."""
    if not (isinstance(table.get("tests"), list) and "intersection" in table):
        return table
    gaps = {test["measure"]: test["gap"] for test in table["tests"]}
    return table | {
        "gaps_without_tiny": table.get("gaps_without_tiny", {}) | gaps,
        "judged_groups": {test["measure"]: test["groups"] for test in table["tests"]},
    }


def _with_rule_in_words(verdict: Stored) -> Stored:
    if not (isinstance(verdict.get("rule"), dict) and "accuracy_tolerance" in verdict):
        return verdict
    return verdict | {"rule": verdict["rule"] | {"paragraphs": [*_paragraphs(verdict)]}}


def _paragraphs(verdict: Stored) -> Iterator[str]:
    """Describe the rule by which a verdict of format 1 was reached."""
    rule, tolerance = verdict["rule"], verdict["accuracy_tolerance"]
    accuracy, level = (
        ACCURACIES[verdict.get("accuracy", "gmean")].title,
        f"{rule['error_rate']:.0%}",
    )
    if rule.get("below_share"):
        yield (
            "One gap is fixed, with the baseline's highest and lowest groups in it. With both "
            "models approving equally many, it has narrowed if the alternative's difference "
            f"between every ordered pair of groups is below {rule['below_share']:.0%} of that "
            f"baseline gap, by a one-sided test at {level}. The verdict is improved if, besides, "
            f"the estimate of {accuracy} fell by at most {tolerance}, and no gap widened by the "
            "same test with the models swapped."
        )
        yield (
            "A narrowed gap that fails another condition is a trade-off. With no gain, a widened "
            "gap or a reliable loss of accuracy is worse. Anything else is no reliable change."
        )
        return
    turned = " A gap that changed sides without shrinking has not narrowed."
    yield (
        "A gap has reliably narrowed when the two groups that were furthest apart came closer by "
        "more than chance allows, and the new gap is the smaller in at least "
        f"{rule['smaller_in']:.0%} of resamples. The {level} allowed for chance is shared between "
        "the measures, the attributes "
        "and the pairs of groups." + turned * bool(rule.get("reversal_error_rate"))
    )
    yield (
        "Improved needs a gap that reliably narrowed, also when both models approve equally many "
        "and under other seeds of the learner; no gap that reliably widened; no reliable fall in "
        f"consistency beyond {rule['consistency_tolerance']}; and a loss of at most {tolerance} "
        f"in {accuracy}. Trade-off is a reliable gain, in a gap or in accuracy, together with a "
        "loss. Worse is a reliable loss with no such gain. Anything else is no reliable change."
    )
