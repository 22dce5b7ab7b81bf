"""Every section of the page, in a real browser, on a table whose names look like markup."""

import csv
import json

import numpy as np
import polars as pl
import pytest

from tests.support.command import run_command
from tests.support.tables import lending_frame

NAMES = ["<script>alert(1)</script>", "{{x}}", "[red]", "$a$", "=1+1", '"><img src=x>', "w" * 150]
GROUPS = ["<b>bold</b>", "{{7*7}}", "[/red]", "$b$", "=2+2"]
TARGET, FAVOURABLE, SENSITIVE = "</title><i>y", "<u>yes", "</svg><s>g"


@pytest.fixture(scope="module")
def hostile_run(tmp_path_factory):
    """Every section of the page, on a table in which every name and label looks like markup."""
    folder = tmp_path_factory.mktemp("report")
    loans = lending_frame(900)
    groups = np.random.default_rng(0).choice(GROUPS, 900, p=[0.4, 0.3, 0.19, 0.1, 0.01])
    loans = loans.with_columns(
        pl.Series(SENSITIVE, groups), pl.col("repaid").replace("yes", FAVOURABLE)
    )
    loans = loans.rename(dict(zip(loans.columns, NAMES, strict=False)) | {"repaid": TARGET})
    loans.write_csv(folder / "loans.csv")
    arguments = ["select", folder / "loans.csv", "--target", TARGET, "--favourable", FAVOURABLE]
    arguments += ["--sensitive", SENSITIVE, "--sensitive", "group", "--out", folder / "run"]
    quick = "--strategy lgaffs --seed 0 --population 8 --generations 3 --trees 10 "
    quick += "--outer-folds 2 --placebos 1 --approval-rate 0.6"
    return folder, run_command(*arguments, *quick.split()).printed


@pytest.fixture
def page(opened, hostile_run):
    return opened((hostile_run[0] / "run" / "report.html").read_text("utf-8"))


def test_it_opens_with_the_verdict_and_has_every_section(page, hostile_run):
    document = json.loads((hostile_run[0] / "run" / "result.json").read_text())
    verdict = page.locator("#verdict")
    for sentence in document["verdict"]["sentences"]:
        place = page.locator("#model" if sentence["kind"] == "advice" else "#sheet")
        assert sentence["text"].split(": ", 1)[-1][1:] in place.inner_text()
    assert verdict.bounding_box()["y"] < 450
    assert page.locator(".chips.kept li").all_inner_texts() == document["selected"]
    gmean = document["holdout"]["selected"]["gmean"]
    assert f"{gmean:.3f}" in page.locator("#sheet").text_content()
    links = page.eval_on_selector_all("nav a", "links => links.map(link => link.hash)")
    assert {"#drivers", "#frontier", "#tenths", "#appendix"} <= set(links)
    assert {"#groups", "#model", "#effects", "#proxies", "#outer", "#placebo"} <= set(links)
    assert all(page.locator(link).count() == 1 for link in links)


def test_users_text_stays_text_in_the_page(page):
    text = page.locator("main").text_content()
    for given in *NAMES, *GROUPS, TARGET, FAVOURABLE, SENSITIVE:
        assert given in text
    assert TARGET in page.title()
    assert page.locator("script, img, u, s, b:text-is('bold')").count() == 0


def test_users_text_stays_text_in_the_terminal_and_the_csv(hostile_run):
    folder, printed = hostile_run
    assert all(name in printed for name in NAMES)
    inspected = run_command("inspect", folder / "loans.csv").printed
    assert all(name in inspected for name in NAMES[1:5])
    rows = list(csv.reader((folder / "run" / "subsets.csv").read_text().splitlines()))
    assert not any(cell.startswith(("=", "+", "@")) for row in rows for cell in row)
    assert {name for row in rows[1:] for name in json.loads(row[rows[0].index("columns")])} >= set(
        NAMES
    )


@pytest.mark.parametrize("width", [360, 720])
def test_it_is_legible_at_any_width(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.eval_on_selector_all("details", "all => all.forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    heights = page.eval_on_selector_all(
        "svg text, small", "all => all.map(one => one.getBoundingClientRect().height)"
    )
    assert min(height for height in heights if height) >= 12


def test_colour_is_never_the_only_sign(page):
    shapes = page.locator(".main .chart").first.evaluate(
        "chart => [...chart.querySelectorAll('use')].map(use => [use.style.stroke,"
        " document.querySelector(use.href.baseVal).getAttribute('d').includes('C')])"
    )
    assert sorted(is_round for _, is_round in set(map(tuple, shapes))) == [False, True]
    toned = page.locator(".good, .bad, .mixed, .neutral").all_inner_texts()
    assert toned
    assert all(any(character.isalpha() for character in text) for text in toned)


def test_each_chart_is_described_and_holds_its_text(page):
    page.set_viewport_size({"width": 360, "height": 800})
    descriptions = page.eval_on_selector_all("svg", "all => all.map(one => one.ariaLabel)")
    assert len(descriptions) > 3
    assert all(len(description) > 20 for description in descriptions)
    assert GROUPS[1] in page.locator("#groups svg text").all_text_contents()
    boxes = page.eval_on_selector_all("svg text", "all => all.map(t => t.getBoundingClientRect())")
    assert all(box["left"] >= 0 and box["right"] <= 360 for box in boxes)
