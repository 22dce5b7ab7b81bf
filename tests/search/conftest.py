import pytest

from fairsift._data.roles import build_problem
from fairsift._data.synthetic import LENDING_ROLES, lending_table


@pytest.fixture(scope="module")
def problem():
    return build_problem(lending_table(300), LENDING_ROLES).problem
