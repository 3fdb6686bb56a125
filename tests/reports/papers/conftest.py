import csv
import io

import pytest


@pytest.fixture
def sheet(bench):
    """The rows of a paper's table, as its CSV gives them."""

    def read(table, *flags):
        outcome = bench("report", "--paper", table, "--format", "csv", *flags)
        assert outcome.status == 0, outcome.err
        return list(csv.DictReader(io.StringIO(outcome.out)))

    return read
