import pytest
from threadpoolctl import threadpool_limits

from tests.support.internals import resampling


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1, user_api="blas"):
        yield


@pytest.fixture
def coarse(monkeypatch):
    """Fewer draws and blocks, for tests that repeat a comparison many times."""
    monkeypatch.setattr(resampling, "MOST_GROUP_DRAWS", 0)
    monkeypatch.setattr(resampling, "MOST_BLOCKS", 300)
