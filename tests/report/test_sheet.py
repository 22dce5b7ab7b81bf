"""Each kind of result as a validator gets it: on paper, on a screen, and in the terminal."""

import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

import fairsift
from tests.report.known import ASKED, every_lever, population, selected
from tests.support.command import run_command
from tests.support.internals import (
    GROUP_MEASURES,
    Account,
    Candidate,
    Estimate,
    Failure,
    Figure,
    FrontierEntry,
    Notice,
    TradeOff,
    estimated_frontier_text,
    lending_table,
    listed,
    read_selection,
    selection_page,
)

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
COMMON = "--target repaid --favourable yes --seed 0 --population 8 --generations 3 --jobs 1"
ONE = "--sensitive group --exclude region --exclude sex"
IN_USE = "--current income --current area_score --require income --require area_score"
CASES = {
    "forest": f"{ONE} --exclude pd --trees 10 --accuracy-tolerance 0.05 --require income "
    "--require credit_score --require savings",
    "unchanged": f"{ONE} --exclude pd --learner logistic {IN_USE} --max-features 2",
    "20 groups": "--sensitive region --sensitive sex --sensitive group --keep-sensitive "
    "--require sex --exclude pd --learner logistic --max-features 3 --strategy random",
    "weights": f"{ONE} --exclude pd --learner logistic {IN_USE} --vary columns,weights "
    "--accuracy-tolerance 0.05",
    "scores": f"{ONE} --learner logistic --current-score pd --approval-rate 0.4",
}
ON_THE_FIRST_SHEET = {
    "forest": ["fairsift's own forest", "all 4 columns", "dropped", "area_score"],
    "unchanged": ["Logistic regression", "refitted on its 2 columns", "Nothing."],
    "20 groups": ["sensitive", "region, sex and group"],
    "weights": ["were used in training", "weighted the training rows", "Model in use"],
    "scores": ["scores in the column pd", "may have been trained on the held-out rows"],
}


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """Gives a case's document, its page and what the terminal showed."""
    folder, rng, rows = tmp_path_factory.mktemp("sheets"), np.random.default_rng(0), 6000
    columns = lending_table(rows, proxy_strength=1.5).columns
    loans = pl.DataFrame(
        {c.name: np.array(c.levels)[c.values] if c.levels else c.values for c in columns}
    )
    loans.select(
        *["income", "credit_score", "savings", "area_score", "group", "repaid"],
        region=rng.choice([f"Region {n}" for n in range(20)], rows, p=[0.055] * 18 + [0.005] * 2),
        sex=rng.choice(["female", "male"], rows),
        pd=pl.col("credit_score") + 3 * pl.col("area_score"),
    ).write_csv(folder / "loans.csv")

    @cache
    def make(name, more=""):
        out = folder / (name + "-more" * bool(more))
        arguments = [folder / "loans.csv", "--out", out, *f"{COMMON} {CASES[name]} {more}".split()]
        printed = run_command("select", *arguments).printed
        page = (out / "report.html").read_text("utf-8")
        return read_selection(out), page, printed

    return make


def sheets(page):
    """The text of each printed sheet."""
    if shutil.which("pdftotext") is None:
        pytest.skip("there is no pdftotext on PATH")
    text = subprocess.run(
        ["pdftotext", "-raw", "-", "-"],
        input=page.pdf(format="A4"),
        capture_output=True,
        check=True,
    ).stdout.decode()
    return [" ".join(sheet.split()) for sheet in text.split("\f")[:-1]]


def sheet_height(page):
    """As a share of an A4 sheet within its margins."""
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= 688
    return page.locator("#sheet").bounding_box()["height"] / 1016


@pytest.mark.parametrize("name", CASES)
def test_the_first_sheet_holds_what_is_signed(case, opened, name):
    document, text, _ = case(name)
    page = opened(text)
    assert sheet_height(page) <= 1
    assert page.locator("#sheet svg").count() == 2
    first, second, *_ = sheets(page)
    wanted = ["predicts repaid", "loans.csv", document.origin.date, document.verdict.headline]
    wanted += ["Demographic parity", "Equal opportunity", "Equalised odds", "Adverse impact ratio"]
    wanted += ["Bad rate", "can detect", "Reviewed by", "Signature", *ON_THE_FIRST_SHEET[name]]
    for table in document.evidence.holdout.headline.attributes:
        wanted += [f"{table.judged_gap(measure).selected.value:.3f}" for measure in table.gaps]
    assert [words for words in wanted if words not in first] == []
    assert second.startswith("Why do the groups")
    assert not re.search("--[a-z]", first)
    assert len(page.locator("#verdict").inner_text().split()) <= 81  # With the headline's sign.
    assert all(each in page.locator("#sheet").inner_text() for each in document.verdict.cautions)


@pytest.mark.parametrize("name", CASES)
def test_the_one_tested_figure_is_marked_and_no_tag_contradicts_its_cell(case, opened, name):
    document, text, printed = case(name)
    page, tested = opened(text), None if name == "unchanged" else document.verdict.tested
    marked = page.locator("td.tested")
    assert marked.count() == len(re.findall(r"^\* ", printed, re.MULTILINE)) == bool(tested)
    if tested:
        assert marked.get_attribute("data-label") == GROUP_MEASURES[tested.measure].title
        assert marked.locator("..").locator("th").inner_text() == tested.attribute
        assert f"to {tested.figure.selected.value:.3f}" in page.locator("#tested").inner_text()
    for cell in page.locator(".overview td:has(.tag)").all():
        change = re.search(r"\n(.)[\d.]+ \[", cell.inner_text()).group(1)
        tag = cell.locator(".tag").inner_text()
        has_risen = tag in ("widened", "rose", "held")
        assert change in ("+0" if has_risen else "\N{MINUS SIGN}0")


@pytest.mark.parametrize("name", CASES)
def test_nothing_overflows_on_a_phone_or_a_wide_screen(case, opened, name):
    page = opened(case(name)[1])
    page.eval_on_selector_all("details", "all => all.forEach(one => one.open = true)")
    for width in 360, 1280:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        spilt = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).length"
        assert page.eval_on_selector_all("td, th", spilt) == 0


def test_a_crowded_sheet_still_fits_and_loses_no_note(case, opened):
    document = case("20 groups")[0]
    names = tuple(f"a_rather_long_name_of_column_{n}" for n in range(300))
    notes = tuple(f"Note {n} is long. {'It goes on and on. ' * 8}".strip() for n in range(12))
    crowded = replace(
        document,
        stopped="time_limit",
        settings=document.settings | {"learner": "forest"},
        warnings=tuple(
            Notice("leak", name, f"{name} gives it away. " * 4 + "Use --exclude.")
            for name in names[:9]
        ),
        verdict=replace(document.verdict, notes=notes),
        model=replace(document.model, added=names, removed=names),
    )
    page = opened(selection_page(crowded))
    assert sheet_height(page) <= 1
    first, *others = sheets(page)
    assert all(words in first for words in ("leak first", "Signature"))
    assert "--exclude" not in first
    assert [note for note in notes if note not in " ".join(others)] == []


def test_the_main_part_of_four_attributes_and_every_lever_fits_four_pages(opened):
    rng = np.random.default_rng(0)
    sizes = {"race": 9, "region": 6, "age band": 4}
    more = {name: rng.choice([f"{name} {n}" for n in range(k)], 900) for name, k in sizes.items()}
    result = selected(
        population(900)[0].with_columns(**more), every_lever, sensitive=["group", *more]
    )
    document = result._document
    entry = FrontierEntry(document.model, document.holdout, document.evidence.holdout.summary)
    document = replace(document, evidence=replace(document.evidence, frontier=(entry,) * 5))
    page = opened(selection_page(document))
    *main, appendix = sheets(page)[:5]
    if not appendix.startswith("Appendix"):
        assert main.pop().startswith("Appendix")
    main = " ".join(main)
    wanted = [
        "Whole difference",
        "Influence undone",
        "equally weighted",
        "Newly approved",
        "proxy 50%",
    ]
    wanted += ["Estimated reach", "no proof", "Number 4", "probabilities hold", "is handed over"]
    assert [words for words in wanted if words not in main] == []
    assert [words for words in ("Intersection", "search try", "max_iter") if words in main] == []
    for swap in document.evidence.swaps:
        row = page.locator(
            "tr:has([data-label^=Newly])", has=page.get_by_text(swap.group, exact=True)
        )
        counts = row.locator("[data-label^=Newly] b").all_text_contents()
        assert counts == [str(swap.gained), str(swap.lost)]


@pytest.mark.parametrize(
    ("objective", "heading"),
    [("impact-ratio", "Lowest impact ratio"), ("reference-ratio", "Lowest reference ratio")],
)
def test_plots_use_the_accuracy_and_the_objective_that_were_chosen(opened, objective, heading):
    options = {"objective": objective, "accuracy": "auc", "reference": {"group": "a"}}
    result = fairsift.select(
        population(900)[0], **ASKED | options | {"require": [], "vary": "influence"}
    )
    page, evidence = opened(result.to_html()), result._document.evidence
    for section in "frontier", "subsets", "effects":
        texts = " ".join(page.locator(f"#{section} svg text").all_text_contents())
        assert ("AUC" in texts, heading.lower() in texts.lower()) == (True, True)
        assert [word for word in ("G-mean", "ean gap") if word in texts] == []
    assert "ratio" in page.locator("#sheet svg").first.get_attribute("aria-label").lower()
    assert "ratio" in page.locator("td.tested").get_attribute("data-label").lower()
    searched, held_out = evidence.trials.by_goal.baseline, evidence.holdout.summary
    assert searched.accuracy == pytest.approx(held_out.auc.baseline.value, abs=0.06)
    assert 1 - searched.gap == pytest.approx(held_out.impact_ratio.baseline.value, abs=0.15)


@pytest.mark.parametrize(
    ("accuracy", "share", "reading"),
    [
        (0, 1, "beats the estimate"),
        (0, 0.75, "found most"),
        (0, 0, "more to find"),
        (-0.2, 0, "less accurate than the baseline"),
    ],
)
def test_the_reach_is_read_against_both_models(case, accuracy, share, reading):
    document = case("weights")[0]
    summary = document.evidence.holdout.summary
    gap = Figure(Estimate(0.15, 0.1, 0.2), Estimate(0.2, 0.15, 0.25))
    compared = replace(document.evidence.holdout, summary=replace(summary, mean_gap=gap))
    point = TradeOff(summary.gmean.baseline.value + accuracy, share * 0.2)
    evidence = replace(document.evidence, holdout=compared, reach=(point,), frontier=())
    assert reading in estimated_frontier_text(Account(replace(document, evidence=evidence)))


def test_a_gain_is_tagged_and_a_shared_test_table_stops_the_signature(opened):
    frame = population(1500)[0]
    options = {"test": frame[:1000], "accuracy_tolerance": 0.2}
    result = selected(frame[900:], lambda _: Candidate(("merit",)), **options)
    page = opened(result.to_html())
    assert result.outcome == "improved"
    assert page.locator("td.tested .tag").inner_text() == "narrowed"
    (shared,) = [each for each in result._document.warnings if each.code == "shared_rows"]
    assert shared.message.partition(". ")[0] in page.locator("#sheet .alert").inner_text()
    assert "from the test table held out" in page.locator("#sheet").inner_text()


def test_a_kept_sensitive_column_is_said_first(case, opened):
    document, text, printed = case("20 groups")
    said = Account(document).sensitive_input
    assert "sex" in said
    assert opened(text).locator("header + *").inner_text() == said == printed.splitlines()[0]


def test_tiny_groups_give_no_gap_a_second_value(case):
    document, page, printed = case("20 groups")
    table = document.evidence.holdout.headline.tables[0]
    gap, with_tiny = table.judged_gap("fnr_balance"), table.gaps["fnr_balance"]
    assert gap.selected.value != with_tiny.selected.value
    sheet = page.split("<nav")[0]
    for shown in sheet, printed:
        assert f"{gap.selected.value:.3f}" in shown
        assert f"{with_tiny.selected.value:.3f}" not in shown


def test_a_page_with_no_change_is_short_and_compares_nothing(case, opened):
    _, text, printed = case("unchanged")
    page = opened(text)
    shown = page.locator("main").inner_text()
    assert [sign for sign in ("→", "Alternative", "All columns") if sign in shown + printed] == []
    assert any(sheet.startswith("Appendix") for sheet in sheets(page)[:4])


def test_weights_come_with_their_table_and_each_groups_calibration(case, opened):
    document, text, _ = case("weights")
    page = opened(text)
    table = page.locator("#weights").inner_text()
    for each in document.model.training_weights:
        assert f"{each.group} {each.favourable:.3f} / {each.unfavourable:.3f}" in table
    shown, calibration = page.locator("#calibration"), document.evidence.holdout.calibration
    assert len(calibration) == 2
    for each in calibration:
        before, after = each.predicted.baseline.value, each.predicted.selected.value
        assert f"{before:.3f} → {after:.3f}" in shown.inner_text()
    assert shown.locator(".tag").count() == sum(each.worse for each in calibration)
    added = replace(document, model=replace(document.model, added=("savings",)))
    assert "added column got no" in selection_page(added)
    assert f"above {document.model.cutoff:.6g}" in page.locator("#model").inner_text()


def test_the_frontier_is_numbered_as_the_flag_counts_it(case, opened):
    document, text, printed = case("weights")
    section = opened(text).locator("#frontier")
    assert document.evidence.frontier
    for number, entry in enumerate(document.evidence.frontier):
        gmean = entry.figures.gmean.selected
        row = section.locator("tr", has_text=f"Number {number}").inner_text()
        assert f"{gmean.value:.3f}\n[{gmean.low:.3f}, {gmean.high:.3f}]" in row
        assert re.search(rf"^  {number} .*{gmean.value:.3f}", printed, re.MULTILINE)
    assert (section.locator("svg").count(), section.locator(".tag").count()) == (1, 0)


def test_the_refit_stands_beside_the_scores_with_no_verdict(case, opened):
    document, text, _ = case("scores")
    refit = opened(text).locator("#refit")
    auc = document.evidence.refit.holdout.auc
    assert f"{auc.baseline.value:.3f} → {auc.selected.value:.3f}" in refit.inner_text()
    assert refit.locator(".tag, .banner").count() == 0


def test_the_rule_names_training_rows_only_where_they_took_part(case):
    words = "cross-validated rates"
    assert (words in case("forest")[1], words in case("scores")[1]) == (True, False)
    assert "below what such blurring would leave" in case("scores")[1]


def test_failures_samples_and_screening_are_stated_only_where_they_happened(case):
    document, page, _ = case("forest")
    evidence = replace(
        document.evidence,
        failures=(Failure(("income",), "It <broke>."), Failure(("savings",), "It <broke>.")),
        sampled_rows={"proxies": 15_000},
    )
    origin = replace(document.origin, screening_rows=4000)
    other = selection_page(replace(document, evidence=evidence, origin=origin))
    for words in "It &lt;broke&gt;.", "sample of 15,000 rows", "samples of about 4,000 rows":
        assert (page.count(words), other.count(words)) == (0, 1)


@pytest.mark.parametrize("name", CASES)
def test_the_terminal_says_what_was_compared_and_ends_with_the_verdict(case, name):
    document, _, printed = case(name)
    account, lines = Account(document), printed.splitlines()
    assert f"Baseline: {account.baseline}" in lines
    assert all(printed.replace("'", "").lower().count(c.lower()) for c in account.changes())
    assert name != "forest" or printed.count("ropped 'area_score'") + printed.count("Changed:") == 1
    assert ("own forest" in printed) == (name == "forest")
    last = [line for line in lines if not line.startswith("  ")][-1]
    assert last.startswith(f"{document.verdict.headline}: ")


def test_the_sheet_says_which_rows_were_used(case):
    document = case("forest")[0]
    origin = replace(document.origin, where=("state=TX",), split_by="opened")
    assert Account(replace(document, origin=origin)).data == (
        "loans.csv, where state=TX: 4,200 rows to search and train on, and 1,800 of the latest by "
        "opened held out to judge on."
    )


def test_a_reference_that_was_overtaken_shows_its_shortfall(case, opened):
    document = case("forest")[0]
    compared = document.evidence.holdout
    (table,) = compared.headline.tables
    short = Figure(Estimate(4321, 4000, 5000), Estimate(0, 0, 0))
    groups = [
        replace(g, shortfall=short) if g.group == table.reference else g for g in table.groups
    ]
    view = replace(compared.headline, tables=(replace(table, groups=tuple(groups)),))
    evidence = replace(document.evidence, holdout=replace(compared, own_cutoffs=view))
    page = opened(selection_page(replace(document, evidence=evidence)))
    assert "0 → 4,321" in page.locator("#groups").inner_text()


def test_a_list_is_cut_to_its_room():
    assert listed(["a", "b", "c"]) == "a, b and c"
    assert listed(["one", "two", "three"], 8) == "one, two and 1 more"
    assert listed(["w" * 20, "x"], 4) == "wwww… and 1 more"
