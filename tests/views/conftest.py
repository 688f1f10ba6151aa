import pytest

from taskflow_lab.trace.secrets import known_secrets


@pytest.fixture(autouse=True)
def no_secrets_from_other_tests():
    known_secrets.clear()
    yield
    known_secrets.clear()
