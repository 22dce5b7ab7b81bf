import pytest

from benchmarks.loopback import LoopbackCluster
from fairsift._data.roles import build_problem
from fairsift._data.synthetic import LENDING_ROLES, lending_table
from fairsift._search.run import search
from tests.cluster.spying import SETTINGS, answer

WITHOUT_FAIRSIFT = """
import sys

class Uninstalled:
    def find_spec(self, name, *_):
        if name == "fairsift":
            raise ModuleNotFoundError("No module named 'fairsift'", name=name)

sys.meta_path.insert(0, Uninstalled())
"""


@pytest.fixture(scope="session")
def without_fairsift():
    return WITHOUT_FAIRSIFT


@pytest.fixture(scope="session")
def problem():
    return build_problem(lending_table(300), LENDING_ROLES).problem


@pytest.fixture(scope="session")
def expected(problem):
    """Also leaves the compiled forest in the cache, for the workers."""
    return answer(search(problem, SETTINGS))


@pytest.fixture(scope="module")
def loopback(tmp_path_factory):
    """Its scheduler has no fairsift, and needs none."""
    with LoopbackCluster(tmp_path_factory.mktemp("cluster"), WITHOUT_FAIRSIFT) as cluster:
        yield cluster
