import pytest

from tests.support.internals import LENDING_ROLES, build_problem, lending_table


@pytest.fixture(scope="module")
def problem():
    return build_problem(lending_table(300), LENDING_ROLES).problem
