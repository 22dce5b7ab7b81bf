"""The guides' examples run, and the docs name what exists."""

import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

import fairsift
from tests.support.internals import app, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Each guide, with the files that its examples must leave behind.
GUIDES = {
    "search.md": ["kept.csv", "run/report.html"],
    "fitted-model.md": ["challenger.txt", "review/report.html"],
    "own-model.md": ["alternative.joblib", "review/report.html"],
    "levers.md": ["levers/report.html"],
    "production.md": ["decisions.csv", "service/score.py", "review/report.html"],
    "amounts.md": ["premiums/report.html", "quotes.csv", "rater/score.py", "renewal/report.html"],
    "audit.md": ["audit/report.html"],
    "validation.md": ["review/report.html"],
    "importance.md": ["why.png", "importance.png"],
    "long-runs.md": ["long/result.json"],
    "study.md": ["mine-study/study.html"],
}
# A block of code, and the name that the line before it may give it: "Save this as `NAME`:".
EXAMPLE = re.compile(r"(?:Save this as `([^`]+)`:\s+)?```(\w*)\n(.*?)```", re.DOTALL)
DEMO = "fairsift demo --rows 2000 --out demo"


def run_command(command):
    program, *arguments = shlex.split(command)
    assert (program, run(arguments)) == ("fairsift", 0), command


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The folder in which every guide starts."""
    folder = tmp_path_factory.mktemp("guides")
    with chdir(folder):
        run_command(DEMO)
    return folder


@pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
@pytest.mark.parametrize("page", GUIDES)
def test_a_guide_runs(page, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "guide"))
    examples = EXAMPLE.findall((ROOT / "docs" / page).read_text(encoding="utf-8"))
    assert examples
    names = {}
    for file, language, code in examples:
        if file:
            Path(file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            for command in code.replace("\\\n", "").splitlines():
                if command != DEMO:
                    run_command(command)
    for file in GUIDES[page]:
        assert Path(file).stat().st_size > 0
    if page == "search.md":
        assert "income" in Path("kept.csv").read_text().splitlines()[0]
        result = names["result"]
        assert "area_score" not in result.selected or "area_score" in result.model.influence_


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_reference_has_every_public_name_command_and_sample():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    commands = [command.callback.__name__ for command in app.registered_commands]
    samples = [path.name for path in (ROOT / "tests" / "samples").glob("*-v*.*")]
    assert [n for n in (*fairsift.__all__, *commands, *samples) if f"`{n}`" not in reference] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
