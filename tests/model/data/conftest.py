import logging

import pandas as pd
import pytest


@pytest.fixture
def notices(caplog, monkeypatch):
    """What the user is told, even after a command has taken over the log."""
    log = logging.getLogger("eigenliquid")
    monkeypatch.setattr(log, "propagate", True)
    monkeypatch.setattr(log, "handlers", [])
    caplog.set_level(logging.INFO, "eigenliquid")
    return caplog


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes or a frame to a file, and gives its path."""

    def write(content, name="data.csv", **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(**{"index": False} | options)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
