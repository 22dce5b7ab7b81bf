"""Whatever becomes of the default strategy, these give every figure that commit ebba242 gave."""

import pytest

from tests.released.second import cases

RELEASED = cases.stored("answers")


@pytest.mark.parametrize("name", cases.LASTING)
def test_a_job_gives_the_figures_that_it_did(name):
    cases.skip_if_the_learner_has_changed(cases.LASTING[name])
    assert cases.lasting_changes(name, RELEASED[name]) == {}


def test_a_change_is_found_and_an_addition_is_not():
    proxy, leak = {"code": "proxy", "message": "It is so."}, {"code": "leak", "message": "So too."}
    released = cases.pinned({"gaps": [0.1, 0.2], "kept": ["a"], "text": "Old", "warnings": [proxy]})
    added = {"gaps": [0.1, 0.2], "kept": ["a"], "text": "New", "warnings": [leak, proxy], "new": 1}
    assert cases.changes(added, released) == {}
    changed = {"gaps": [0.1, 0.200001], "kept": ["a", "b"], "warnings": [leak]}
    assert set(cases.changes(changed, released)) == {"/gaps/1", "/kept", "/text", "/warnings"}
