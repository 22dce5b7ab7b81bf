"""The default strategy chooses what it did at commit ebba242, with the same evidence.

That holds for searches of columns and settings, but for the frontier, which now has more entries.
Weights are now foreseen. The pins in test_figures.py hold for good.
"""

import pytest

from tests.released.cases import document
from tests.released.second import cases

RELEASED = cases.stored("answers")
# Forests of ten trees differ enough from their folds' forests that a cut-off missed its rate.
MISSED_ITS_RATE = {
    *("forest", "current", "current score", "test file", "outer folds and placebos", "screened"),
    *("vary columns", "vary settings", "impact ratio"),
}
WITH_WEIGHTS = [name for name, line in cases.DEFAULT_STRATEGY.items() if "weights" in line]


def _may_differ(path):
    """The verdict's rule has changed on purpose."""
    return "/frontier" in path or "/verdict/" in path


@pytest.mark.parametrize("name", [n for n in cases.DEFAULT_STRATEGY if n not in WITH_WEIGHTS])
def test_the_default_strategy_answers_as_it_did(name):
    cases.skip_if_the_learner_has_changed(cases.DEFAULT_STRATEGY[name])
    changed = cases.changes(cases.answer(name), RELEASED[name])
    changed = {path: pair for path, pair in changed.items() if not _may_differ(path)}
    assert (cases.apart_from_the_cutoffs(changed) if name in MISSED_ITS_RATE else changed) == {}


@pytest.mark.parametrize("name", WITH_WEIGHTS)
def test_a_search_with_weights_is_against_the_same_baseline(name):
    now, then = (each["document"] for each in (cases.answer(name), RELEASED[name]))
    assert cases.changes(now["holdout"]["baseline"], then["holdout"]["baseline"]) == {}
    assert now["rows"] == then["rows"]


def test_a_finished_run_is_searched_again_and_its_answer_is_kept(copied):
    folder = copied("second/runs/select")
    released = cases.folder_answer(folder)
    document(f"{cases.RUNS['select']} --out old")
    assert cases.folder_answer(folder / "earlier" / "1") == released
