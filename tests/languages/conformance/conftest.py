import pytest

from tests.languages.conformance.samples import SAMPLES
from tests.support.toolchains import lend_node_modules, new_bench, require


@pytest.fixture(scope="session")
def benches():
    """One repository for each language, so that its build cache is filled once."""
    return {}


@pytest.fixture
def sample(language):
    return SAMPLES[language]


@pytest.fixture
def bench(language, sample, benches, tmp_path_factory, python):
    require(*sample.tools)
    if language not in benches:
        benches[language] = new_bench(tmp_path_factory, python=str(python), **sample.settings)
        if "node_modules" in sample.tools:
            lend_node_modules(benches[language].project)
    return benches[language].start_over(sample.files)
