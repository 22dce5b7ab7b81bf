"""The default strategy chooses what it did at commit ebba242, with the same evidence.

These hold for one revision of the strategy. The pins in test_figures.py hold for good.
"""

import pytest

from tests.released.cases import document
from tests.released.second import cases

RELEASED = cases.stored("answers")
# Forests of ten trees differ enough from their folds' forests that a cut-off missed its rate.
MISSED_ITS_RATE = {
    *("forest", "current", "current score", "test file", "outer folds and placebos", "screened"),
    *("vary columns", "vary weights", "vary settings", "vary everything", "impact ratio"),
}


@pytest.mark.parametrize("name", cases.DEFAULT_STRATEGY)
def test_the_default_strategy_answers_as_it_did(name):
    cases.skip_if_the_learner_has_changed(cases.DEFAULT_STRATEGY[name])
    changed = cases.changes(cases.answer(name), RELEASED[name])
    assert (cases.apart_from_the_cutoffs(changed) if name in MISSED_ITS_RATE else changed) == {}


def test_a_finished_run_is_carried_on_to_its_answer_with_no_new_score(copied):
    folder = copied("second/runs/select")
    released = cases.folder_answer(folder)
    document(f"{cases.RUNS['select']} --out old --time-limit 0")
    changed = cases.changes(cases.folder_answer(folder), cases.pinned(released))
    assert cases.apart_from_the_cutoffs(changed) == {}
