import pytest

from tests.languages.conformance.samples import go, javascript, python, rust

SAMPLES = {
    "python": python.SAMPLE,
    "node": javascript.NODE,
    "vitest": javascript.VITEST,
    "jest": javascript.JEST,
    "mocha": javascript.MOCHA,
    "go": go.SAMPLE,
    "rust": rust.SAMPLE,
}


def case(language, *values, further=()):
    """The languages in `further` take a path here that another one shows in CI."""
    marks = [] if language == "python" else [pytest.mark.slow]
    marks += [pytest.mark.exhaustive] if language in further else []
    return pytest.param(language, *values, marks=marks, id="-".join([language, *values]))


every_language = pytest.mark.parametrize("language", [case(language) for language in SAMPLES])
