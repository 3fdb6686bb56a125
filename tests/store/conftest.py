import pytest

from labelnoise.store.store import Store


@pytest.fixture
def store(tmp_path):
    """An empty database, where the `bench` fixture looks for it."""
    with Store(tmp_path / "results.db", create=True) as store:
        yield store
