import pytest

from fairsift._problem.build import build_problem
from fairsift._problem.synthetic import LENDING_ROLES, lending_table


@pytest.fixture(scope="module")
def problem():
    return build_problem(lending_table(300), LENDING_ROLES).problem
