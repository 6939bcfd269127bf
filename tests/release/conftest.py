import pytest

from tests.release.bank import running_bank


@pytest.fixture(scope="module")
def _bank():
    with running_bank() as bank:
        yield bank


@pytest.fixture
def bank(_bank):
    _bank.paid.clear()
    _bank.model.script()
    return _bank
