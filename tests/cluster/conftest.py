import pytest

from tests.cluster.spying import Spy, answer
from tests.support.loopback import LoopbackCluster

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
def expected(tmp_path_factory):
    return answer(Spy(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="module")
def loopback(tmp_path_factory):
    """Its scheduler has no fairsift, and needs none."""
    one_retry = "import dask; dask.config.set({'distributed.scheduler.allowed-failures': 1})"
    with LoopbackCluster(
        tmp_path_factory.mktemp("cluster"), WITHOUT_FAIRSIFT + one_retry
    ) as cluster:
        yield cluster
