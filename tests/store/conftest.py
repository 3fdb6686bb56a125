import sqlite3
from contextlib import closing

import pytest

from labelnoise.store import database
from labelnoise.store.store import Store


@pytest.fixture
def store(tmp_path):
    """An empty database, where the `bench` fixture looks for it."""
    with Store(tmp_path / "results.db", create=True) as store:
        yield store


@pytest.fixture
def notebook(store, monkeypatch):
    """Another program's connection, with a read transaction open. The store gives up waiting for it at once."""
    monkeypatch.setattr(database, "WRITE_WAIT", 0)
    monkeypatch.setattr(database, "READ_WAIT", 0)
    with closing(sqlite3.connect(store.path, isolation_level=None)) as connection:
        connection.execute("BEGIN")
        connection.execute("SELECT * FROM results").fetchall()
        yield connection
