"""The order of runs, and what `--dry-run` says of their time."""

# ruff: noqa: F811 (tests take the imported fixtures as arguments)
import pytest

from labelnoise.bench import forecast, grid_run, trial
from labelnoise.bench.config import load_config
from labelnoise.bench.grid_run import GridRun
from labelnoise.bench.run_options import RunOptions
from labelnoise.bench.schedule import find_backlog
from labelnoise.methods.catalogue import BUILT_IN as METHODS
from labelnoise.processor import processor_name
from labelnoise.store.store import Store
from labelnoise.training.evaluation import Judge
from tests.bench.workers.project import project  # noqa: F401
from tests.store.records import make_run

HERE = {"processor": processor_name(), "threads": "1"}


def plan(workers=2, **keys):
    return GridRun(load_config(), "tiny", keys, RunOptions(workers=workers, device="cpu"))


def store_times(project, seconds, **changes):
    with Store(project.database, create=True) as store:
        for run, took in seconds.items():
            facts = {"data_hash": run.setup.dataset.data_hash, "device": "cpu", "environment": HERE} | changes
            params = {"recipe": {"epochs": run.setup.backbone.recipe.epochs}}
            store.save([make_run(cell=run.cell, seconds=took, params=params, **facts)])


def backlog(project, grid):
    with Store(project.database, create=True) as store:
        return find_backlog(grid.runs, store, rerun=False, retry_failed=False)


def test_long_runs_start_first_and_runs_on_one_dataset_stay_together(project):
    runs = backlog(project, plan(datasets=["tickets", "demo"], methods=["ce"], epochs=[1, 1000], seeds=[0])).runs
    order = [(run.cell.dataset, run.setup.backbone.recipe.epochs) for run in runs]
    assert order == [("demo", 1000), ("demo", 1), ("tickets", 1000), ("tickets", 1)]


def test_stored_times_replace_the_guesses_in_the_order_and_the_forecast(project):
    grid = plan(methods=["co-teaching", "ce"], seeds=[0, 1, 2, 3, 4])
    store_times(project, {grid.runs[0]: 60, grid.runs[5]: 600})
    assert [run.cell.method for run in backlog(project, grid).runs] == ["ce"] * 4 + ["co-teaching"] * 4
    assert "10 runs: 2 stored, 0 failed, 8 to train. Roughly 22 min with 2 workers" in grid.forecast()


def test_imported_times_do_not_replace_the_guesses(project):
    grid = plan(methods=["ce"], seeds=[0, 1])
    store_times(project, {grid.runs[0]: 600})
    project.bench("export", project.folder / "theirs.jsonl.gz")
    project.bench("import", "--db", project.folder / "mine.db", project.folder / "theirs.jsonl.gz")
    with Store(project.folder / "mine.db") as store:
        [seconds] = find_backlog(grid.runs, store, rerun=False, retry_failed=False).seconds.values()
    assert seconds < 1


def test_fine_tuning_is_guessed_to_take_three_times_as_long_without_bf16(project, monkeypatch):
    def guess(backbone, has_bf16):
        monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: has_bf16)
        return sum(backlog(project, plan(methods=["ce"], backbones=[backbone], seeds=[0])).seconds.values())

    assert guess("bert", has_bf16=False) == pytest.approx(3 * guess("bert", has_bf16=True))
    assert guess("lstm", has_bf16=False) == guess("lstm", has_bf16=True)


WARMING = """
from labelnoise import LossMethod

class Warming(LossMethod):
    name = "warming"
    warmup_epochs: int = 1

    def loss(self, logits, batch):
        return logits.sum(1)
"""


def test_a_stored_time_scales_with_the_epochs_and_with_no_parameter_that_is_named_like_them(project):
    with (project.folder / "scripted.py").open("a", encoding="utf-8") as plugin:
        plugin.write(WARMING)
    store_times(project, {plan(methods=["warming"], epochs=10).runs[0]: 600})

    def seconds(**keys):
        return list(backlog(project, plan(methods=["warming"], seeds=[1], **keys)).seconds.values())

    assert seconds(epochs=10, **{"warming.warmup_epochs": 2}) == [600]
    assert seconds(epochs=5, lr=0.1) == [300]
    assert seconds(epochs=10, batch_size=2)[0] < 1  # a guess, as the stored epochs had other batches


@pytest.fixture
def clock(monkeypatch):
    """The trials train for real, but by this clock an epoch of a method takes `clock[name]` seconds for each row."""
    per_row, now, current = {}, [0.0], [None]
    real_train, real_epoch = trial.train, Judge.epoch

    def train(method, *arguments, **options):
        current[0] = method.name
        return real_train(method, *arguments, **options)

    def epoch(judge, *arguments):
        now[0] += per_row[current[0]] * len(judge.train.texts)
        return real_epoch(judge, *arguments)

    monkeypatch.setattr(trial, "train", train)
    monkeypatch.setattr(trial, "perf_counter", lambda: now[0])
    monkeypatch.setattr(Judge, "epoch", epoch)
    monkeypatch.setattr(grid_run, "WORTH_MEASURING", 0)
    return per_row


@pytest.mark.parametrize("elsewhere", [{"environment": HERE | {"processor": "another"}}, {"precision": "bf16"}])
def test_a_sample_of_each_method_is_timed_and_another_machines_times_are_not_used(project, clock, elsewhere):
    grid = plan(workers=1, methods=["ce", "elr"], epochs=2, batch_size=8, validation=0)
    store_times(project, {grid.runs[0]: 9000}, **elsewhere)
    clock.update({"ce": 1, "elr": 3})
    # 32 rows for 2 epochs: 5 runs of 64 s and 6 of 192 s.
    assert "Roughly 25 min with 1 worker" in grid.forecast()
    assert "Device: cpu" in grid.forecast()


@pytest.mark.parametrize(("kind", "seconds"), [("finetune", 64 * METHODS["co-teaching"].cost), ("frozen", 64 * 5)])
def test_a_pretrained_model_is_timed_without_filling_the_cache(project, clock, tiny_bert, monkeypatch, kind, seconds):
    monkeypatch.setenv("BENCH_CACHE", str(project.script_folder))
    with (project.folder / "bench.toml").open("a", encoding="utf-8") as settings:
        settings.write(f"[backbones.mine]\nkind = '{kind}'\nmodel = '{tiny_bert}'\n")
    grid = plan(methods=["co-teaching"], backbones=["mine"], seeds=[0], epochs=2, batch_size=8, validation=0)
    clock.update({"ce": 1, "co-teaching": 5})
    result = forecast.forecast_seconds(grid.runs, [], grid.device, threads=1, workers=2)
    assert list(result.seconds.values()) == [pytest.approx(seconds)]
    assert not list(project.script_folder.rglob("*.safetensors"))


def test_a_kernel_model_adds_its_own_time_to_a_large_backbones_and_does_not_multiply_it(project, clock, tiny_bert):
    with (project.folder / "bench.toml").open("a", encoding="utf-8") as settings:
        settings.write(f"[backbones.mine]\nkind = 'finetune'\nmodel = '{tiny_bert}'\n")
    grid = plan(methods=["auto"], backbones=["mine"], seeds=[0], epochs=2, batch_size=8, validation=0)
    clock["ce"] = 1
    result = forecast.forecast_seconds(grid.runs, [], grid.device, threads=1, workers=1)
    assert list(result.seconds.values()) == [pytest.approx(64 + 32 * METHODS["auto"].fixed_cost / 1e6)]


def test_a_dry_run_runs_no_plug_in(project, clock):
    clock["ce"] = 1
    assert "Roughly 3 min" in plan(epochs=2, validation=0).forecast()  # 6 runs of 64 s on 2 workers
    assert not project.starts()


def test_a_dry_run_downloads_no_model_and_says_that_its_time_is_not_measured(project, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(project.script_folder))
    monkeypatch.setattr("socket.socket.connect", lambda *arguments: pytest.fail("reached for the network"))
    grid = plan(methods=["ce"], backbones=["bert"], seeds=[0], epochs=60)
    assert "The time of bert is not measured" in grid.forecast()
    store_times(project, {grid.runs[0]: 60})
    flags = ["--method", "ce", "--backbone", "bert", "--seed", 0, "--set", "epochs=60"]
    outcome = project.bench("run", "--grid", *flags, "--dry-run")
    assert outcome.out == "1 run: 1 stored, 0 failed, 0 to train.\n"
