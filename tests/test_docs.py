"""The manual's examples run, its links lead somewhere, and its tables agree with the code."""

import re
import shlex
from pathlib import Path

import pytest

from labelnoise.backbones.catalogue import BUILT_IN as BACKBONES
from labelnoise.methods.catalogue import BUILT_IN as METHODS

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / "docs" / page], re.DOTALL)


def commands(page):
    return [shlex.split(line, comments=True)[1:] for block in blocks(page, "sh") for line in block.splitlines()]


def anchors(path):
    titles = re.findall(r"^#+ (.*)", PAGES[path], re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


@pytest.mark.parametrize("page", ["configuration.md", "methods.md"])
def test_the_commands_make_a_plan(bench, page):
    Path("bench.toml").write_text(blocks("configuration.md", "toml")[0], encoding="utf-8")
    assert {bench(*command, "--dry-run").status for command in commands(page)} == {0}


def test_the_first_plug_in_conforms_and_makes_a_plan(bench):
    Path("my_loss.py").write_text(blocks("plugins.md", "python")[0], encoding="utf-8")
    Path("bench.toml").write_text(blocks("plugins.md", "toml")[0], encoding="utf-8")
    check, run = commands("plugins.md")
    assert bench(*check).status == 0
    assert bench(*run, "--dry-run").out.startswith("27 runs")


@pytest.mark.slow
def test_the_python_example_runs(bench):
    names = {}
    exec(blocks("configuration.md", "python")[0], names)
    assert (len(names["runs"]), len(names["curves"])) == (4, 12)


def test_the_tables_list_every_backbone_with_its_recipe_and_every_method():
    for name, backbone in BACKBONES.items():
        recipe = backbone.recipe
        row = rf"\| `{name}` \|.*\| `{backbone.family}` \| {recipe.epochs} \| {recipe.lr:g} \| {recipe.batch_size} \|"
        assert re.search(row, PAGES[ROOT / "docs/backbones.md"]), name
    assert [name for name in METHODS if f"`{name}`" not in PAGES[ROOT / "docs/methods.md"]] == []
