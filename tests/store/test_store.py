import json
from datetime import timedelta, timezone

import pytest
from pydantic import ValidationError

from labelnoise.errors import UserError
from labelnoise.records import Settings
from labelnoise.store.timings import load_timings
from labelnoise.store.views import VIEWS
from tests.store.records import NOON, asked, make_cell, make_epoch, make_failure, make_probes, make_run, make_subject


def column(store, view, name):
    return store.frame(view)[name].tolist()


def ids(*outcomes):
    return [outcome.cell.run_id for outcome in outcomes]


def test_a_run_comes_back_as_it_was_saved(store):
    run = make_run(
        dataset="评论 '; --",
        seed=2**63 - 1,
        oracle=["rate; exact", "transition"],
        curve=[make_epoch(1, 1 / 3, diagnostics={"probe": [0.1, None], "fallback": "all clean"})],
        finished_at=NOON.astimezone(timezone(timedelta(hours=8))),
    )
    bare = make_run(predictions=None, confusion=None, selected_acc=None, actual_rate=None)
    store.save([run, bare])
    assert store.run(run.cell.run_id) == run
    assert store.run(bare.cell.run_id) == bare


def test_results_has_the_promised_columns(store):
    promised = """run_id dataset backbone method variant noise rate seed best_acc last_acc selected_acc best_f1 last_f1
        selected_f1 detection_ap detection_auroc actual_rate labels_hash identifiable oracle config_id data_hash
        method_version model params caveats seconds device precision finished_at confusion epochs"""
    for view in ("results", "all_results", "grid_results"):
        assert set(promised.split()) <= set(store.frame(view).columns)


def test_views_show_lists_as_text_and_absent_scores_as_nan(store):
    store.save([make_run(caveats=["subset", "synthetic"], selected_acc=None)])
    frame = store.frame("results")
    row = frame.iloc[0]
    assert (row.caveats, row.oracle, row.epochs) == ("subset; synthetic", "", 3)
    assert json.loads(row.confusion)[0] == [40, 5, 5]
    assert frame.selected_acc.dtype == float
    assert frame.selected_acc.isna().all()


def test_a_stored_run_is_kept_unless_it_is_replaced(store):
    store.save([make_run(acc=0.5), make_run(acc=0.55)])
    store.save([make_run(acc=0.6)])
    assert column(store, "all_results", "last_acc") == [0.5]
    store.save([make_run(acc=0.7, curve=[make_epoch(1, 0.7)])], replace=True)
    assert column(store, "results", "last_acc") == [0.7]
    assert column(store, "all_curves", "test_acc") == [0.7]


def test_a_newer_run_of_a_cell_supersedes_the_older(store):
    old, new = make_run(data_hash="old"), make_run(data_hash="new")
    store.save([old, make_run(seed=1, data_hash="old")])
    store.save([new])
    store.save([old])
    assert column(store, "results", "data_hash") == ["new", "old"]
    assert len(store.frame("all_results")) == 3
    assert old.cell.run_id not in column(store, "curves", "run_id")
    assert old.cell.run_id in column(store, "all_curves", "run_id")


def test_going_back_to_older_data_makes_its_run_current_again(store):
    old = make_run(data_hash="old")
    store.save([old, make_run(data_hash="new")])
    store.record_plan("g", [asked(old)], [], whole=True)
    assert column(store, "results", "data_hash") == ["old"]


def epochs(number):
    return Settings(recipe={"epochs": number})


def test_runs_and_failures_take_the_plans_settings_after_a_default_changed(store):
    store.save(
        [make_run(run_id="ten"), make_run(run_id="twenty", settings=epochs(20)), make_failure(run_id="f", seed=1)]
    )
    cells = [make_cell(run_id="ten", settings=epochs(10)), make_cell(run_id="twenty")]
    cells.append(make_cell(run_id="f", seed=1, settings=epochs(10)))
    store.record_plan("g", [asked(cell) for cell in cells], [], whole=True)
    assert store.frame("results").set_index("run_id").variant.to_dict() == {"ten": "epochs=10", "twenty": ""}
    assert [store.run("ten").cell, store.run("twenty").cell, store.failures(["f"])["f"].cell] == cells


@pytest.mark.parametrize("whole", [True, False])
def test_a_cell_that_is_spelt_anew_for_the_same_run_is_not_listed_twice(store, whole):
    store.record_plan("g", [asked(make_cell(run_id="a", settings=Settings(recipe={"lr": 0.5})))], [], whole=False)
    store.record_plan("g", [asked(make_cell(run_id="a", settings=Settings(method={"lr": 0.5})))], [], whole=whole)
    assert column(store, "grid_results", "variant") == ["method.lr=0.5"]


def test_a_parameter_named_like_a_recipe_key_is_an_experiment_of_its_own(store):
    different = [Settings(recipe={"lr": 0.5}), Settings(method={"lr": 0.5}), Settings(method={"lr": "0.5"})]
    runs = [make_run(settings=settings, probes=make_probes()) for settings in different]
    store.save(runs)
    store.record_plan("g", [asked(run) for run in runs], [], whole=True)
    assert [store.run(run_id) for run_id in ids(*runs)] == runs
    for view in VIEWS:
        assert {Settings.model_validate_json(text) for text in column(store, view, "settings")} == set(different)


def test_a_finished_run_clears_its_failure_and_no_failure_hides_it(store):
    run, failure = make_run(), make_failure(failed_at=NOON + timedelta(days=1))
    store.save([failure])
    assert store.failures(ids(run)) == {run.cell.run_id: failure}
    store.save([run])
    store.save([failure], replace=True)
    assert store.failures(ids(run)) == {}
    assert store.finished(ids(run)) == set(ids(run))


def test_mended_code_clears_the_failure_of_the_old_code(store):
    broken, other_seed = make_failure(run_id="broken"), make_failure(seed=1)
    store.save([broken, other_seed])
    store.save([make_run(run_id="mended")])
    assert list(store.failures(ids(broken, other_seed))) == ids(other_seed)


def test_the_latest_failure_is_kept_in_whatever_order_they_arrive(store):
    late = make_failure(message="late", failed_at=NOON + timedelta(hours=1))
    store.save([make_failure(message="early")])
    store.save([late])
    store.save([make_failure(message="early")])
    assert list(store.failures(ids(late)).values()) == [late]


def test_a_failure_about_a_file_name_that_is_not_utf8_is_stored(store):
    failure = make_failure(message="no file caf\udce9.csv")
    store.save([failure])
    assert store.failures(ids(failure))[failure.cell.run_id].message == r"no file caf\udce9.csv"


@pytest.mark.parametrize(
    "fields",
    [
        {"last_acc": float("nan")},
        {"seed": 2**63},
        {"curve": [make_epoch(1, 0.5)] * 2},
        {"params": {"method": {"q": float("inf")}}},
    ],
)
def test_values_that_sqlite_would_mangle_are_refused(fields):
    with pytest.raises(ValidationError):
        make_run(**fields)


def test_a_grid_shows_a_shared_run_under_each_noise_that_asked_for_it(store):
    clean, failed = make_run(noise="none", rate=0.0), make_failure(seed=1)
    cells = [asked(clean, noise="symmetric"), asked(clean, noise="pairflip"), asked(failed), asked(make_cell(seed=2))]
    store.record_plan("g", cells, [], whole=True)
    store.save([clean, failed])
    frame = store.frame("grid_results")
    assert frame.position.tolist() == [0, 1, 2, 3]
    assert frame.status.tolist() == ["done", "done", "failed", "missing"]
    assert frame.noise.tolist()[:2] == ["symmetric", "pairflip"]
    assert frame.canonical_noise.tolist()[:2] == ["none", "none"]
    assert frame.message[2] == failed.message
    assert frame.last_acc.isna().tolist() == [False, False, True, True]
    assert len(store.frame("results")) == 1


def plan(store, methods, *, whole, grid="g", version=()):
    store.record_plan(grid, [asked(make_cell(method=method, version=version)) for method in methods], [], whole=whole)


def test_a_whole_plan_replaces_the_declared_cells_and_keeps_the_added(store):
    plan(store, ["other"], whole=True, grid="h")
    plan(store, ["elr", "ce"], whole=True)
    plan(store, ["mine", "elr"], whole=False)
    assert column(store, "grid_results", "method") == ["elr", "ce", "mine", "other"]
    plan(store, ["ce", "gce", "sce"], whole=True)
    assert column(store, "grid_results", "method") == ["ce", "gce", "sce", "mine", "other"]
    assert store.grids() == ["g", "h"]


def test_a_cell_that_is_asked_again_points_at_the_newer_run(store):
    plan(store, ["ce"], whole=True)
    plan(store, ["ce"], whole=False, version=[2])
    assert column(store, "grid_results", "run_id") == [make_cell(version=[2]).run_id]


def test_lookups_take_more_ids_than_sqlite_takes_parameters(store):
    store.save([make_run(run_id="7"), make_failure(run_id="8", seed=1)])
    many = [str(number) for number in range(300_000)]
    assert store.finished(many) == {"7"}
    assert list(store.failures(many)) == ["8"]


def test_the_first_teacher_stays(store):
    assert store.teacher("data") is None
    assert store.save_teacher("data", b"\x00first") == b"\x00first"
    assert store.save_teacher("data", b"second") == b"\x00first"
    assert store.teacher("data") == b"\x00first"


def test_a_plan_brings_its_subjects_up_to_date(store):
    store.record_plan("g", [], [make_subject(description="old"), make_subject("dataset", "trec")], whole=True)
    store.record_plan("g", [], [make_subject(description="new")], whole=True)
    assert store.subjects() == [make_subject("dataset", "trec"), make_subject(description="new")]


@pytest.mark.parametrize(
    ("prefix", "complaint"), [("ab", "Several"), ("a%", "No finished"), ("", "No finished"), ("f", "failed, so")]
)
def test_a_prefix_must_name_one_finished_run(store, prefix, complaint):
    store.save([make_run(run_id="abc"), make_run(run_id="abd", seed=1), make_failure(run_id="f00", seed=2)])
    assert store.run("abd").cell.seed == 1
    with pytest.raises(UserError, match=complaint):
        store.run(prefix)


def test_timings_average_an_epoch_over_noise_and_seeds(store):
    other = make_run(settings=epochs(6), seconds=3, params={"recipe": {"epochs": 6}}, environment={"threads": "2"})
    store.save([make_run(seconds=3), make_run(seed=1, rate=0.4, seconds=12), other])
    found = {timing.settings: timing[5:] for timing in load_timings(store)}
    assert found == {Settings(): ("fp32", None, None, 2, 2.5), epochs(6): ("fp32", None, "2", 1, 0.5)}
