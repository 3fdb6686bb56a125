import gzip
import json

import pytest

from labelnoise.errors import UserError
from labelnoise.store.exports import write_export
from labelnoise.store.merging import merge, open_source
from labelnoise.store.store import Store
from tests.store.records import make_failure, make_probes, make_run

PLAIN, PROBED = make_run(run_id="a"), make_run(run_id="a", probes=make_probes())


@pytest.fixture
def other(tmp_path):
    other = Store(tmp_path / "other.db", create=True)
    other.save([PROBED])
    return other


def exported(store, **options):
    write_export(store, file := store.path.with_suffix(".jsonl.gz"), **options)
    return file


def test_a_repeat_adds_its_probes_to_the_stored_run_and_changes_nothing_else(store):
    store.save([PLAIN])
    store.save([make_run(run_id="a", acc=0.1, seconds=9, probes=make_probes("traces"))])
    store.save([make_failure(run_id="a"), make_run(run_id="a", probes=make_probes("curves"))])
    store.save([make_run(run_id="a", probes=make_probes("curves", rows=7))])
    assert store.run("a") == PROBED


def test_a_rerun_keeps_the_probes_that_it_does_not_replace(other):
    again = make_probes("curves", rows=7)
    other.save([make_run(run_id="a", seconds=9, probes=again)], replace=True)
    run = other.run("a")
    assert (run.seconds, run.probes.curves, run.probes.traces) == (9, again.curves, PROBED.probes.traces)


def test_probes_go_with_their_run(bench, store):
    store.save([PROBED])
    assert ["curves", "6", "checks"] in [line.split() for line in bench("show", "a").out.splitlines()]
    bench("forget", "a", "--yes")
    assert store.probe_names(["a"]) == {}


def test_the_views_have_a_row_for_each_check_and_each_traced_row(store):
    store.save([make_run(run_id="old", probes=make_probes()), make_run(seed=1)])
    store.save([make_run(run_id="a", probes=make_probes(val_acc=None))])
    curves, traces = store.frame("probe_curves"), store.frame("probe_traces")
    assert set(curves.run_id) == set(traces.run_id) == {"a"}
    assert curves.epoch.tolist() == [0.5, 1, 1.5, 2, 2.5, 3]
    assert curves.fit_wrong.tolist() == [0.2, 0.1, 0.1, 0.2, 0.3, 0.5]
    assert (curves.val_acc.dtype, curves.val_acc.count()) == (float, 0)
    assert json.loads(curves.purity[0])[-2:] == [0.8025, 0.8]
    assert traces[["train_row", "wrong", "outputs"]].to_numpy().tolist() == [[3, 1, "ottgtg"], [7, 0, "oggggg"]]


@pytest.mark.parametrize("source", [exported, lambda store: store.path], ids=["export", "database"])
def test_an_import_gives_a_stored_run_its_probes(store, other, source):
    store.save([PLAIN])
    imported = merge(store, open_source(source(other)), "file")
    assert (imported.known, imported.differences, store.run("a")) == (1, [], PROBED)


def test_an_export_without_probes_is_that_of_unprobed_runs(bench, store, other):
    store.save([PLAIN])
    bench("export", "bare.jsonl.gz", "--no-probes", "--db", other.path)
    assert store.path.with_name("bare.jsonl.gz").read_bytes() == exported(store).read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (b'"ratio":[0.44,', b'"ratio":[', "one value for each check"),
        (b",0.8]]", b"]]", "one value for each check"),
        (b"ottgtg", b"ottgt", "one letter for each check"),
        (b"ottgtg", b"ottgtx", "outputs"),
    ],
)
def test_probes_that_could_not_be_drawn_are_not_imported(store, other, old, new, complaint):
    file = exported(other)
    file.write_bytes(gzip.compress(gzip.decompress(file.read_bytes()).replace(old, new)))
    with pytest.raises(UserError, match=complaint):
        merge(store, open_source(file), "file")
