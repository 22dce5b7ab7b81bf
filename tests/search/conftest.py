from dataclasses import replace

import pytest

from tests.support.internals import LENDING_ROLES, build_problem, lending_table


@pytest.fixture(scope="module")
def problem():
    """One group has the lower incomes, so that even these few rows show a gap to close."""
    problem = build_problem(lending_table(300), LENDING_ROLES).problem
    (income,), (attribute,) = problem.features.select(["income"]).columns, problem.attributes
    codes = (income.values > 42_000).astype(attribute.codes.dtype)
    return replace(problem, attributes=(replace(attribute, codes=codes),))
