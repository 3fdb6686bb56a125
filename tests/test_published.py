"""What results/ publishes can be trusted to load, and a submission cannot pass for the project's own."""

from itertools import chain
from pathlib import Path

import pytest

from labelnoise.store.export_format import RunEntry, read_export
from labelnoise.store.runs import cell_key

RESULTS = Path(__file__).parents[1] / "results"
OURS, SUBMISSIONS = (sorted((RESULTS / folder).glob("*.jsonl.gz")) for folder in ("runs", "submissions"))


def runs_in(file):
    return [entry.run for entry in read_export(file) if isinstance(entry, RunEntry)]


def submitters(run):
    return tuple(caveat for caveat in run.caveats if caveat.startswith("self-reported by "))


@pytest.fixture(scope="module")
def published():
    return {file: runs_in(file) for file in OURS + SUBMISSIONS}


def test_our_runs_are_small_and_hold_no_predictions(published):
    assert 0 < sum(file.stat().st_size for file in OURS) < 10e6
    assert {(run.predictions, submitters(run)) for file in OURS for run in published[file]} == {(None, ())}


def test_each_submission_is_marked_as_self_reported_by_one_submitter(published):
    for file in SUBMISSIONS:
        marks = set(map(submitters, published[file]))
        assert [len(mark) for mark in marks] == [1], f"export {file.name} again, with --submitter"


def test_no_run_takes_the_place_of_another(published):
    """Two grids can share a cell, whose one run is then in both of their files."""
    runs = {}
    for run in chain(*published.values()):
        assert runs.setdefault(cell_key(run.cell), run) == run, run.cell.describe()
    assert len({run.cell.run_id for run in runs.values()}) == len(runs)


def test_all_methods_of_a_cell_saw_the_same_data_and_labels(published):
    """Two backbones may differ in whether they keep a dataset's train/test overlap. One backbone's runs may not."""
    runs = list(chain(*published.values()))
    without_overlap = {run.data_hash for run in runs if run.params.get("data", {}).get("overlap_rows") == 0}
    by_overlap, by_backbone = {}, {}
    for run in runs:
        scenario = run.cell.dataset, run.cell.noise, run.cell.rate, run.cell.trusted
        cell = scenario, run.cell.seed, run.params["recipe"]["validation"]
        hashes = run.data_hash, run.labels_hash
        assert by_overlap.setdefault((cell, run.data_hash in without_overlap), hashes) == hashes, run.cell.describe()
        assert by_backbone.setdefault((cell, run.cell.backbone), hashes) == hashes, run.cell.describe()


def test_a_method_has_one_version_on_each_backbone(published):
    versions = {}
    for run in chain(*published.values()):
        setup = run.cell.backbone, run.cell.method
        assert versions.setdefault(setup, run.method_version) == run.method_version, setup


def test_a_submission_does_not_outdate_the_runs_of_others(published):
    versions = {}
    for file in OURS:
        for run in published[file]:
            versions.setdefault(run.cell.method, set()).add(run.method_version)
    for file in SUBMISSIONS:
        for run in published[file]:
            assert run.method_version in versions.setdefault(run.cell.method, {run.method_version}), file.name
