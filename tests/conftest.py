import sys

import pytest


@pytest.fixture(autouse=True)
def own_main_module(monkeypatch):
    """Streamlit leaves the last page as `__main__`, which a spawned process would run again."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
