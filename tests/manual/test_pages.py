"""The manual's links lead somewhere, and what it names and lists agrees with the code."""

import re
import runpy
import subprocess
import sys
import tomllib

import pytest
from typer.main import get_command

from labelnoise.bench.config import Config
from labelnoise.cli import make_app
from labelnoise.noise.catalogue import BUILT_IN as NOISES
from tests.manual.pages import PAGES, ROOT, SITE, blocks, text


def anchors(path):
    titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_on_a_git_host(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def test_the_readme_and_the_start_page_lead_to_every_page():
    assert set(re.findall(r"\((docs/[\w/-]+\.md)", text("README.md"))) == set(SITE)
    linked = re.findall(r"\(([\w/-]+\.md)", text("docs/index.md"))
    assert {f"docs/{page}" for page in [*linked, "index.md"]} == set(SITE)


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_the_prose_have_real_flags_and_grids(page):
    for mention in re.findall(r"`(?:\w+=\S+ )?bench ([^`]+)`", text(page)):
        command, words = get_command(make_app()), mention.split()
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= flags | {"--help"}, mention
        config = words[words.index("--config") + 1] if "--config" in words[:-1] else "bench.toml"
        grids = {*Config().all_grids(), *tomllib.loads(text(config)).get("grids", ())}
        assert set(re.findall(r"--grid\s+([a-z][\w-]*)", mention)) <= grids, mention


@pytest.mark.parametrize("page", PAGES)
def test_the_make_targets_and_files_that_it_names_exist(page):
    targets = re.findall(r"^([\w-]+):", text("Makefile"), re.MULTILINE)
    assert set(re.findall(r"(?:`|^)make ([\w-]+)(?=`|$|  )", text(page), re.MULTILINE)) <= set(targets)
    files = re.findall(r"\b(?:benchmarks|examples|tests|src/labelnoise)/[\w/.]*[\w/]", text(page))
    assert [file for file in files if not (ROOT / file).exists()] == []


def test_the_architecture_page_names_real_files_and_every_folder():
    package = ROOT / "src/labelnoise"
    named = set(re.findall(r"`(?!src/|tests/)([\w/]+(?:/|\.py|\.toml|\.bib))`", text("docs/concepts/architecture.md")))
    assert [path for path in named if not (package / path).exists()] == []
    assert {f"{path.parent.name}/" for path in package.glob("*/__init__.py")} <= named


def test_the_pages_that_the_code_names_exist():
    sources = [ROOT / "bench.toml"]
    for folder in ("src", "benchmarks", "examples"):
        sources += [path for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".toml", ".html", ".sh")]
    for source in sources:
        named = re.findall(r"\bdocs/[\w/-]+\.md", source.read_text(encoding="utf-8"))
        assert set(named) <= set(SITE), source


@pytest.mark.parametrize("block", [block for page in PAGES for block in blocks(page, "toml")], ids=lambda b: b[:24])
def test_the_settings_are_valid(block):
    values = tomllib.loads(block)
    values.pop("project", None)  # a plug-in's pyproject.toml
    assert Config.model_validate(values).model_fields_set == values.keys()


def test_every_noise_is_explained():
    assert [name for name in NOISES if f"`{name}`" not in text("docs/concepts/noise.md")] == []


def test_the_generated_reference_is_current():
    regenerated = runpy.run_path(str(ROOT / "docs/generate.py"))["regenerated"]
    for page in SITE:
        assert regenerated(text(page)) == text(page), f"{page} is out of date: run `make reference`"


@pytest.mark.slow
def test_the_site_builds_strictly_and_loads_nothing_from_another_host(tmp_path):
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--strict", "-q", "-d", tmp_path], cwd=ROOT, check=True)
    assert (tmp_path / "how-to/own-data.html").exists()
    for page in tmp_path.rglob("*.html"):
        loaded = re.findall(r"<(?:script|link|img)\b[^>]*\b(?:src|href)=\"([^\"]+)", page.read_text(encoding="utf-8"))
        assert [address for address in loaded if "//" in address] == [], page
