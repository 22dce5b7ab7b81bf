"""The guides' examples run, and the docs name what exists."""

import re
import shlex
from pathlib import Path

import pytest

import fairsift
from fairsift._cli.main import app, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
def test_the_guides_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in examples("command-line.md", "sh"):
        program, *arguments = shlex.split(command.replace("\\\n", ""))
        assert (program, run(arguments)) == ("fairsift", 0), command
    assert "income" in Path("kept.csv").read_text().splitlines()[0]
    names = {}
    for code in examples("python.md", "python"):
        exec(code, names)
    assert "area_score" not in names["result"].selected
    assert Path("importance.png").stat().st_size > 0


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
