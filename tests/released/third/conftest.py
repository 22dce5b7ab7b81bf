import pytest

from tests.released.second import cases


@pytest.fixture(autouse=True)
def _beside_the_tables(_beside_copies_of_the_tables):
    cases.unpack_tables()
