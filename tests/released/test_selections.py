"""With the same seed, a strategy selects what it did, and scores it as it did."""

import pytest

from tests.released import cases

RELEASED = cases.stored("selections.json")


def check(found, name):
    released = {key: value for key, value in RELEASED[name].items() if key != "holdout"}
    assert cases.differences(found, released) == {}


@pytest.mark.parametrize("name", [n for n in cases.SEARCHES if not n.startswith("surrogate")])
def test_a_strategy_selects_what_it_did(name):
    check(cases.answer(cases.document(cases.SEARCHES[name])), name)


def test_the_selector_tries_and_selects_what_it_did():
    check(cases.selector_answer(cases.selector()), "selector")


@pytest.mark.parametrize("name", [n for n in cases.SEARCHES if n.startswith("surrogate")])
def test_surrogate_may_choose_otherwise_but_searches_the_same_rows_and_columns(name):
    found, released = cases.answer(cases.document(cases.SEARCHES[name])), RELEASED[name]
    assert {*found["selected"], *found["dropped"]} == {*released["selected"], *released["dropped"]}
    assert (found["rows"], found["excluded"]) == (released["rows"], released["excluded"])
