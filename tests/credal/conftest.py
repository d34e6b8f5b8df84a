import pytest

from tests.credal.strategies import STRATEGIES, follow


@pytest.fixture(params=STRATEGIES)
def strategy(request, monkeypatch):
    follow(request.param, monkeypatch)
    return request.param
