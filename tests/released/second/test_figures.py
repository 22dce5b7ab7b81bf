"""Whatever becomes of the default strategy, these give every figure that commit ebba242 gave."""

import re
from functools import cache

import pytest

from tests.released.second import cases

RELEASED = cases.stored("answers")
JUDGED = [name for name in cases.LASTING if name.startswith(("lgaffs", "compare"))]
FINDINGS = r"/verdict/(outcome|gains|losses|also_narrowed|also_widened|sentences|notes)(/|$)"
# Its model of one column has few different scores, and approved 52% where 57% was asked for.
MISSED_ITS_RATE = {"lgaffs, current score"}


@cache
def changes(name):
    cases.skip_if_the_learner_has_changed(cases.LASTING[name])
    changed = cases.changes(cases.lasting_answer(name), RELEASED[name])
    return cases.apart_from_the_cutoffs(changed) if name in MISSED_ITS_RATE else changed


@pytest.mark.parametrize("name", cases.LASTING)
def test_a_job_gives_the_figures_that_it_did(name):
    assert {path: pair for path, pair in changes(name).items() if "/verdict/" not in path} == {}


@pytest.mark.parametrize("name", JUDGED)
def test_the_verdict_keeps_its_keys_and_its_thresholds(name):
    """Its rule has changed on purpose, so its findings may differ."""
    changed = {path: now for path, (_, now) in changes(name).items() if "/verdict/" in path}
    assert "missing" not in changed.values()
    assert all(re.search(FINDINGS, path) for path in changed)


def test_a_change_is_found_and_an_addition_is_not():
    proxy, leak = {"code": "proxy", "message": "It is so."}, {"code": "leak", "message": "So too."}
    released = cases.pinned({"gaps": [0.1, 0.2], "kept": ["a"], "text": "Old", "warnings": [proxy]})
    added = {"gaps": [0.1, 0.2], "kept": ["a"], "text": "New", "warnings": [leak, proxy], "new": 1}
    assert cases.changes(added, released) == {}
    changed = {"gaps": [0.1, 0.200001], "kept": ["a", "b"], "warnings": [leak]}
    assert set(cases.changes(changed, released)) == {"/gaps/1", "/kept", "/text", "/warnings"}
