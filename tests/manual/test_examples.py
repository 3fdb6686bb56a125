"""A reader types each page's commands, in order.

The commands are the manual's own. What they name is shrunk: 60 rows stand in for each real dataset, a tiny random BERT
for each model, and a few runs for each large grid.
"""

import glob
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from openpyxl import load_workbook

from labelnoise.backbones import pretrained
from tests.audit.tickets import HEADER, save, tickets
from tests.manual.pages import PAGES, ROOT, blocks

pytestmark = pytest.mark.slow

STAND_INS = """
[datasets]
trec.train = "small.csv"
demo.train = "small.csv"
chnsenticorp-hotel.train = "large.csv"
"""
LARGE_GRIDS = {"demo": "demo", "ci": "demo", "quick": "trec", "full": "trec", "real": "trec"}
"""Each with the dataset of its stand-in."""
SMALL_GRID = """
[grids.{}]
datasets = ["{}"]
backbones = ["frozen"]
methods = ["ce", "elr"]
noise = ["pairflip"]
rates = [0.4]
seeds = [0, 1, 2]
epochs = 2
"""
INSTALLING = ("make", "pip", "python3")
"""Left to CI, which calls the Makefile, and to the test of the wheel."""
DONE_BEFORE = {
    "reports.md": ["bench run --grid demo"],
    "database.md": ["bench run --grid quick --shard 1/2 --db shard-1.db", "bench run --grid quick --method mine"],
    "published-runs.md": [
        "bench run --grid real --db theirs.db",
        "bench export results/runs/real.jsonl.gz --db theirs.db",
    ],
    "README.md": ["bench check --accept"],
}
"""What a page takes for granted."""


def lines(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines()]


@pytest.fixture
def folder(bench, tiny_bert, monkeypatch):
    for models in (pretrained.MINILM, pretrained.BERT):
        for language in models:
            monkeypatch.setitem(models, language, tiny_bert)
    save("tickets.csv", [HEADER, *tickets()])
    save("new.csv", [["text"], ["I was charged twice"]])
    for name, rows in {"small.csv": 60, "large.csv": 700}.items():
        save(name, [["text", "label"], *(row[1:3] for row in tickets(rows))])
    Path("votes.csv").write_text(blocks("golden-sets.md", "csv")[0], encoding="utf-8")
    Path("src/labelnoise/datasets/panels").mkdir(parents=True)
    plug_in = blocks("plugins.md", "python")[0]
    Path("my_loss.py").write_text(plug_in, encoding="utf-8")
    Path("mine.py").write_text(plug_in.replace('"clipped"', '"mine"'), encoding="utf-8")
    grids = "".join(SMALL_GRID.format(*names) for names in LARGE_GRIDS.items())
    Path("bench.toml").write_text(f'plugins = ["my_loss.py", "mine.py"]\n{STAND_INS}{grids}', encoding="utf-8")


def type_in(bench, line):
    """Does what a shell would, but runs `bench` in this process."""
    words = [match for word in shlex.split(line, comments=True) for match in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
    match words:
        case ["bench", *arguments, ">", file]:
            Path(file).write_text(succeed(bench, *arguments), encoding="utf-8")
        case ["bench", *arguments, "--reviewed", sheet]:
            confirm_first_row(sheet)
            succeed(bench, *arguments, "--reviewed", sheet)
        case ["bench", *arguments]:
            succeed(bench, *arguments)
        case [address, "bench", *arguments] if address.startswith("RAY_ADDRESS="):
            succeed(bench, *arguments, "--dry-run")  # the cluster is the reader's
        case ["sbatch", "slurm.sh", *arguments]:
            succeed(bench, "run", *arguments, "--shard", "1/8")
            succeed(bench, "export", "results.shard-1-of-8.jsonl.gz", "--db", "results.shard-1-of-8.db")
        case ["python", script, *arguments]:
            subprocess.run([sys.executable, ROOT / script, *arguments], check=True)
        case [program, *_]:
            assert program in INSTALLING, f"nothing runs `{line}`"


def confirm_first_row(sheet):
    book = load_workbook(sheet)
    header = [cell.value for cell in book.active[1]]
    book.active.cell(2, header.index("corrected_label") + 1, "ok")
    book.save(sheet)


def succeed(bench, *arguments):
    in_process = arguments[0] in ("run", "check") and "--dry-run" not in arguments
    outcome = bench(*arguments, *["--debug"] * in_process)
    assert outcome.status == 0, f"bench {shlex.join(arguments)}\n{outcome.err}"
    return outcome.out


@pytest.mark.parametrize("page", [page for page in PAGES if lines(page)])
def test_the_commands_succeed(bench, folder, page):
    for line in [*DONE_BEFORE.get(page, []), *lines(page)]:
        type_in(bench, line)


def test_the_example_settings_make_a_plan(bench):
    Path("bench.toml").write_text(blocks("configuration.md", "toml")[0], encoding="utf-8")
    # Clean, and two noises at two rates; four rows, and two more in the second block; three seeds.
    assert bench("run", "--grid", "--dry-run").out.startswith(f"{(1 + 2 * 2) * (4 + 2) * 3} runs")


def test_the_python_example_runs(bench):
    exec(blocks("configuration.md", "python")[0], names := {})
    assert (len(names["runs"]), len(names["curves"])) == (4, 12)


def test_every_other_example_has_a_test_beside_its_feature():
    counts = {page: len(blocks(page, "python")) for page in PAGES if blocks(page, "python")}
    assert counts == dict.fromkeys(["audit.md", "configuration.md", "models.md", "noise.md", "plugins.md"], 1)
    assert [page for page in PAGES if blocks(page, "sql")] == ["database.md"]
