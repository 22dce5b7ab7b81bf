"""What commit 7342a38 answered is answered again."""

import pytest

from tests.released.second import cases as second
from tests.released.third import cases

RELEASED = cases.stored("answers")


@pytest.mark.parametrize("name", cases.LASTING)
def test_a_job_gives_the_figures_that_it_did(name):
    second.skip_if_the_learner_has_changed(second.LASTING[name])
    assert second.lasting_changes(name, RELEASED[name]) == {}
