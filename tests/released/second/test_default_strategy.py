"""The default strategy may choose otherwise than at commit ebba242, against the same baseline.

The pins in test_figures.py hold for good.
"""

import pytest

from tests.released.cases import RETIRED, document
from tests.released.second import cases

RELEASED = cases.stored("answers")
SEARCHES = [name for name, line in cases.DEFAULT_STRATEGY.items() if line.startswith("select")]


def _keys(value, path=""):
    """Of dicts within dicts. What a list or `changed_settings` holds depends on the answer."""
    if RETIRED.search(path):
        return set()
    if not isinstance(value, dict) or path.endswith("/changed_settings"):
        return {path}
    return {path}.union(*(_keys(item, f"{path}/{key}") for key, item in value.items()))


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_has_the_same_rows_baseline_and_keys(name):
    cases.skip_if_the_learner_has_changed(cases.DEFAULT_STRATEGY[name])
    now, then = (each["document"] for each in (cases.answer(name), RELEASED[name]))
    assert cases.changes(now["holdout"]["baseline"], then["holdout"]["baseline"]) == {}
    assert (now["rows"], now["excluded"]) == (then["rows"], then["excluded"])
    assert _keys(then) - _keys(now) == set()


def test_a_study_has_the_same_keys():
    now, then = cases.answer("study of surrogate"), RELEASED["study of surrogate"]
    assert _keys(then) - _keys(now) == set()


def test_a_finished_run_is_searched_again_and_its_answer_is_kept(copied):
    folder = copied("second/runs/select")
    released = cases.folder_answer(folder)
    document(f"{cases.RUNS['select']} --out old")
    assert cases.folder_answer(folder / "earlier" / "1") == released
