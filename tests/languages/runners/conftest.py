import pytest

from tests.support.toolchains import new_bench


@pytest.fixture
def bench(tmp_path_factory):
    return new_bench(tmp_path_factory)
