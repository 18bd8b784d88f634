import pytest

from harness.comparing.plan import Plan


@pytest.fixture
def few_contenders(monkeypatch):
    """Only the essential models run, whatever the budget, so a test is quick on any machine."""
    join = Plan.join
    monkeypatch.setattr(Plan, "join", lambda *arguments: join(*arguments[:4], False))
