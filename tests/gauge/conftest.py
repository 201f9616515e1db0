import pytest

import mtgauge


@pytest.fixture(scope="package")
def gauge():
    """The shipped model, loaded once."""
    return mtgauge.Evaluator(cache=False)


@pytest.fixture
def case(cases):
    def read(name, translation="hyp.en"):
        return mtgauge.read(source=cases / name / "src.de", translation=cases / name / translation)

    return read
