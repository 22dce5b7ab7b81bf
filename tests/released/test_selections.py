"""With the same seed, a strategy selects what it did, and scores it as it did."""

import pytest

from tests.released import cases

RELEASED = cases.stored("selections.json")


def check(found, name):
    assert cases.differences(found, RELEASED[name]) == {}


@pytest.mark.parametrize("name", [n for n in cases.SEARCHES if not n.startswith("surrogate")])
def test_a_strategy_selects_what_it_did(name):
    check(cases.answer(cases.document(cases.SEARCHES[name])), name)


def test_the_selector_tries_and_selects_what_it_did():
    check(cases.selector_answer(cases.selector()), "selector")


# Unlike those above, these two may be retired by a deliberate change to the default search.
@pytest.mark.parametrize("name", [n for n in cases.SEARCHES if n.startswith("surrogate")])
def test_surrogate_selects_what_it_did(name):
    check(cases.answer(cases.document(cases.SEARCHES[name])), name)


def test_the_default_search_selects_what_it_did():
    check(cases.answer(cases.document(cases.DEFAULT_SEARCH)), "default")
