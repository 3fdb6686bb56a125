import csv
import io
import re
import shutil
import subprocess
from contextlib import redirect_stdout

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from labelnoise.reports.by_noise import noise_section, scores_by_noise
from labelnoise.reports.measures import ACCURACY, LAST
from labelnoise.reports.render.csv import to_csv
from labelnoise.reports.render.latex import sections_to_latex
from labelnoise.reports.render.markdown import sections_to_markdown
from labelnoise.reports.render.terminal import print_sections
from labelnoise.reports.sheets import means_sheet
from tests.reports.studies import AWKWARD, METHODS, seeds, study, unpadded
from tests.store.records import asked, make_failure, make_run

WIDE = [("none", 0), *((noise, rate) for noise in ("symmetric", "0.5*idn+0.5*white") for rate in (0.1, 0.2, 0.3, 0.4))]


@pytest.fixture
def tables(results):
    return lambda *items, measures=(LAST,): scores_by_noise(results(*items), measures)


@pytest.fixture
def example(tables):
    """Paired with elr, gce is within the noise (p = 0.67) and ce is not (p = 0.003)."""
    return tables(
        *seeds("ce", [0.70, 0.72, 0.74], caveats=["subset"]),
        *seeds("elr", [0.80, 0.83, 0.86], oracle=["noise rate"]),
        *seeds("gce", [0.83, 0.82, 0.82]),
        *seeds("peer", [0.99, 0.99]),
        make_failure(method="peer", seed=2),
        *seeds("ce", [0.1, 0.2, 0.3], rate=0.9, identifiable=False, caveats=["subset"]),
        *seeds("gce", [0.4, 0.4, 0.4], rate=0.9, identifiable=False),
    )


def terminal(tables, width=200):
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as out:
        patch.setenv("COLUMNS", str(width))
        print_sections(list(map(noise_section, tables)))
    return out.getvalue()


def to_markdown(tables):
    return unpadded(sections_to_markdown(list(map(noise_section, tables))))


def to_latex(tables):
    return sections_to_latex(list(map(noise_section, tables)))


def cells_csv(tables):
    return to_csv(means_sheet(tables))


def test_the_markdown_table_shows_spread_seeds_and_every_mark(example):
    assert to_markdown(example).splitlines()[:10] == [
        "### trec on frozen",
        "",
        "In %, mean ± standard deviation over 3 seeds. Caveats: subset (ce).",
        "",
        "| Measure | Method | symmetric 20% | symmetric 90%‡ |",
        "| :-- | :-- | --: | --: |",
        "| Last | ce | 72.0 ± 2.0 | 20.0 ± 10.0 |",
        "| Last | elr† | **83.0 ± 3.0** | - |",
        "| Last | gce | *82.3 ± 0.6* | 40.0 ± 0.0 |",
        "| Last | peer | 99.0 ± 0.0 (2/3) | - |",
    ]


@pytest.mark.parametrize("write", [terminal, to_markdown, to_latex])
def test_every_format_explains_its_marks(example, write):
    text = write(example)
    for words in (
        "3 seeds",
        "subset",
        "last epoch",
        "Oracle (noise rate): elr",
        "Unidentifiable",
        "incomplete",
        "a tie",
    ):
        assert words in text


def test_marks_survive_a_pipe(example):
    assert re.findall(r"[\d.]+ ± [\d.]+[*~]", terminal(example)) == ["83.0 ± 3.0*", "82.3 ± 0.6~"]


def test_csv_has_fractions_and_a_column_for_each_mark(example):
    rows = list(csv.DictReader(io.StringIO(cells_csv(example))))
    fields = ("method", "mean", "sd", "seeds", "status", "mark", "identifiable", "oracle", "caveats")
    assert [[row[field] for field in fields] for row in (rows[1], rows[3], rows[4])] == [
        ["elr", "0.83", "0.03", "3", "complete", "best", "1", "noise rate", ""],
        ["peer", "0.99", "0.0", "2", "failed", "", "1", "", ""],
        ["ce", "0.2", "0.1", "3", "complete", "", "0", "", "subset"],
    ]


def test_a_caveat_names_the_methods_unless_it_holds_for_all(tables):
    (table,) = tables(make_run(caveats=["subset"]), make_run(method="jocor", caveats=["subset", "rate estimated"]))
    assert table.caveats == ["subset", "rate estimated (jocor)"]


def test_one_seed_has_no_spread_and_no_ties(tables):
    text = terminal(tables(make_run(acc=0.8), make_run(method="elr", acc=0.801)))
    assert "80.1*" in text
    assert "one seed" in text
    assert not {"±", "~"} & set(text)


def test_a_cell_with_more_seeds_than_the_caption_says_so(tables):
    text = to_markdown(tables(*seeds("a", [0.5, 0.5, 0.5]), *seeds("b", [0.4, 0.4]), *seeds("c", [0.3, 0.3])))
    assert "over 2 seeds" in text
    assert "(n=3)" in text
    assert "± is the standard deviation over them" in text


@pytest.mark.parametrize("score_of_three_seeds", [0.2, 0.9])
def test_no_test_for_ties_is_claimed_where_only_one_row_has_enough_seeds(tables, score_of_three_seeds):
    text = to_markdown(tables(*seeds("a", [score_of_three_seeds] * 3), *seeds("b", [0.4]), *seeds("c", [0.3])))
    assert "Too few seeds to test for ties" in text
    assert "paired t test" not in text


def test_selected_is_shown_only_where_there_is_validation(tables):
    found = tables(make_run(), make_run(backbone="bert", selected_acc=None), measures=ACCURACY)
    assert [[m.title for m in table.measures] for table in found] == [["Selected", "Last", "Best"], ["Last", "Best"]]


def test_clean_is_one_column_and_other_equal_cells_keep_their_names(tables):
    clean, noisy = make_run(noise="none", rate=0), make_run()
    given = make_run(noise="given", rate=0, actual_rate=0.317)
    text = to_markdown(tables(noisy, asked(noisy, noise="pairflip"), clean, asked(clean, noise="pairflip"), given))
    assert "| clean | symmetric 20% | pairflip 20% | given 31.7% |" in text
    assert "Here pairflip equals symmetric" in text


def test_a_grid_in_which_everything_failed_still_has_a_table(tables):
    assert re.search(r"ce +failed", terminal(tables(make_failure(), measures=ACCURACY)))


@pytest.mark.parametrize("width", [20, 80, 120])
def test_a_narrow_terminal_folds_the_table_and_cuts_no_number(tables, width):
    made = tables(*study(["trec"], ["ce", "confident-learning"], WIDE, n_seeds=3))
    text = terminal(made, width)
    wanted = [
        f"{mean.mean * 100:.1f}±{mean.sd * 100:.1f}" for column in made[0].columns for mean in column.means.values()
    ]
    assert sorted(re.findall(r"\d+\.\d±\d+\.\d", text.replace(" ± ", "±"))) == sorted(wanted)
    assert "…" not in text
    assert max(map(cell_len, text.splitlines())) <= max(width, 40)


def test_a_folded_table_keeps_each_kind_of_noise_together_where_it_fits(tables):
    text = terminal(tables(*study(["trec"], ["ce"], WIDE, n_seeds=2, epochs=1)), width=80)
    assert [text.count(kind) for kind in ("symmetric", "0.5*idn")] == [1, 1]


def test_names_stay_text_in_the_terminal(tables):
    text = terminal(tables(make_run(method="[bold]x[/bold] :smile:", dataset="a\x1b[2Jb")))
    assert "[bold]x[/bold] :smile:" in text
    assert "\x1b" not in text


def test_names_stay_text_in_markdown(tables):
    text = to_markdown(tables(*(make_run(method=name, dataset=AWKWARD[0]) for name in AWKWARD)))
    inlines = [token.children for token in MarkdownIt("commonmark").enable("table").parse(text) if token.children]
    plain = [children[0].content for children in inlines if len(children) == 1]
    assert {*AWKWARD, f"{AWKWARD[0]} on frozen"} <= set(plain)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1"])
def test_names_are_not_formulas_in_csv(tables, name):
    row = next(csv.DictReader(io.StringIO(cells_csv(tables(make_run(method=name))))))
    assert row["method"] == "'" + name


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page_with_awkward_names_and_many_tables(tables, tmp_path):
    made = tables(
        *study(["trec"], METHODS, WIDE, n_seeds=2, epochs=1),
        *(make_run(method=name, dataset=AWKWARD[1]) for name in AWKWARD),
        *(make_run(dataset=" ".join(map(chr, range(start, start + 8)))) for start in range(0x21, 0x250, 8)),
        measures=ACCURACY,
    )
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + to_latex(made) + r"\end{document}"
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    call = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(call, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout
    assert "Float too large" not in done.stdout
